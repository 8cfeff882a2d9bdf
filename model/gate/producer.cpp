#include <derail/assert.hpp>
#include <derail/model/gate/producer.hpp>

#include <algorithm>
#include <limits>

namespace derail::gate {
namespace {

template <class Number>
bool is_highest(Number number) {
  return number == std::numeric_limits<Number>::max();
}

}  // namespace

std::optional<HybridClock> HybridClock::next(std::uint64_t reading) const {
  if (reading > physical) return HybridClock{reading, 0};
  if (!is_highest(logical)) return HybridClock{physical, static_cast<std::uint16_t>(logical + 1)};
  if (!is_highest(physical)) return HybridClock{physical + 1, 0};
  return std::nullopt;
}

Result<Producer, InvalidStationId> Producer::create(StationId station, VersionVector knowledge,
                                                    HybridClock clock) {
  if (station == StationId{0}) return fail(InvalidStationId{});
  return Producer(station, std::move(knowledge), clock);
}

bool Producer::step(std::uint64_t reading) {
  const std::optional<HybridClock> next = clock_.next(reading);
  const std::uint64_t count = knowledge_[station_];
  if (!next || is_highest(count)) return false;
  DERAIL_ASSERT(*next > clock_ && next->physical >= reading);
  clock_ = *next;
  knowledge_.raise(station_, count + 1);
  return true;
}

void Producer::observe(std::uint64_t reading, const Stamp& stamp, const VersionVector& dep) {
  knowledge_.merge(dep);
  const HybridClock latest = std::max(clock_, HybridClock{stamp.physical, stamp.logical});
  clock_ = latest.next(reading).value_or(latest);
}

Result<void, SkewExceeded> Producer::try_observe(std::uint64_t reading, const Stamp& stamp,
                                                 const VersionVector& dep, std::uint64_t bound) {
  if (stamp.physical > reading && stamp.physical - reading > bound) {
    return fail(SkewExceeded{stamp.physical - reading, bound});
  }
  observe(reading, stamp, dep);
  return {};
}

}  // namespace derail::gate
