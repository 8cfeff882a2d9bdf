#pragma once

#include <derail/model/gate/event.hpp>
#include <derail/model/gate/version_vector.hpp>
#include <derail/model/result.hpp>

#include <compare>
#include <cstdint>
#include <optional>
#include <utility>

namespace derail::gate {

/// This hybrid logical clock reads no clock itself: each step is given the local `reading`, in the
/// unit of `Stamp::physical`.
struct HybridClock {
  std::uint64_t physical = 0;
  std::uint16_t logical = 0;

  /// Returns the least value above this one that is not behind `reading`, or nothing if this is the
  /// highest value.
  [[nodiscard]] std::optional<HybridClock> next(std::uint64_t reading) const;

  auto operator<=>(const HybridClock&) const = default;
};

struct InvalidStationId {};

/// A remote stamp led the local reading by more than the bound.
struct SkewExceeded {
  std::uint64_t lead = 0;
  std::uint64_t bound = 0;

  bool operator==(const SkewExceeded&) const = default;
};

/// The clock or the station's own count is at its highest value, so no later event can be made.
/// In practice only observing a corrupt event leads here.
struct Exhausted {};

/// Makes one station's events, each stamped above and dependent on all that the station has seen.
class Producer {
 public:
  /// Refuses station 0. After a restart, pass the saved `knowledge()` and `clock()`.
  [[nodiscard]] static Result<Producer, InvalidStationId> create(StationId station,
                                                                 VersionVector knowledge = {},
                                                                 HybridClock clock = {});

  /// Returns the station's next event. Its number, which is Fifo's dep, is `dep[station()]`. After
  /// a failure nothing has changed.
  template <class Payload>
  [[nodiscard]] Result<Event<VersionVector, Payload>, Exhausted> produce(std::uint64_t reading,
                                                                         std::uint16_t tag,
                                                                         Payload payload) {
    if (!step(reading)) return fail(Exhausted{});
    return Event<VersionVector, Payload>{
        {clock_.physical, clock_.logical, tag, station_}, knowledge_, std::move(payload)};
  }

  /// Makes all later events follow the one with this stamp and dep.
  void observe(std::uint64_t reading, const Stamp& stamp, const VersionVector& dep);

  template <class Payload>
  void observe(std::uint64_t reading, const Event<VersionVector, Payload>& event) {
    observe(reading, event.stamp, event.dep);
  }

  /// Acts as `observe` does, but fails and changes nothing if the stamp leads `reading` by more
  /// than `bound`.
  [[nodiscard]] Result<void, SkewExceeded> try_observe(std::uint64_t reading, const Stamp& stamp,
                                                       const VersionVector& dep,
                                                       std::uint64_t bound);

  template <class Payload>
  [[nodiscard]] Result<void, SkewExceeded> try_observe(std::uint64_t reading,
                                                       const Event<VersionVector, Payload>& event,
                                                       std::uint64_t bound) {
    return try_observe(reading, event.stamp, event.dep, bound);
  }

  [[nodiscard]] StationId station() const { return station_; }
  [[nodiscard]] const VersionVector& knowledge() const { return knowledge_; }
  [[nodiscard]] HybridClock clock() const { return clock_; }

  bool operator==(const Producer&) const = default;

 private:
  Producer(StationId station, VersionVector knowledge, HybridClock clock)
      : station_(station), knowledge_(std::move(knowledge)), clock_(clock) {}

  /// Raises the clock and the own count, or neither.
  [[nodiscard]] bool step(std::uint64_t reading);

  StationId station_;
  VersionVector knowledge_;
  HybridClock clock_;
};

}  // namespace derail::gate
