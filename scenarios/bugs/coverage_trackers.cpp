// Faulty trackers and scrubbers among sound workers and stores.

#include <derail/scenarios/sinks/scrubber.hpp>
#include <derail/scenarios/sinks/sinks.hpp>
#include <derail/scenarios/sinks/tracker.hpp>

#include <algorithm>
#include <list>

namespace derail::scenarios {
namespace {

using namespace sinking;

struct ConfirmsRepeatsAtOnce : Tracker {
  using Tracker::Tracker;

  void record(Span span, Address from) override {
    const std::pair request(span, from);
    if (std::ranges::count(under_way, request) > 0) return port_.confirm(from, span);
    const auto entry = under_way.insert(under_way.end(), request);
    Tracker::record(span, from);
    under_way.erase(entry);
  }

  std::list<std::pair<Span, Address>> under_way;
};

DERAIL_BUG(sinks, repeat_confirmed_early, world,
           "the repeat of a record is confirmed at once, while the first has not committed") {
  sinks(world, {.add_tracker = SinksParts::add_as<ConfirmsRepeatsAtOnce>});
}

struct ReplaysAllIfUnsure : Tracker {
  using Tracker::Tracker;

  void recover(LaneRef lane) override {
    const std::optional<Offset> end = deployment_.options.source->end(lane->partition);
    if (!end) return;
    const std::optional<Ranges> gaps = read_gaps(lane, *end);
    port_.assign(holders_[lane->index], gaps ? Assign{lane, *gaps, *end} : Assign{lane});
  }
};

DERAIL_BUG(sinks, failed_read_replays_all, world,
           "a lane whose gaps cannot be read is copied again from its start") {
  sinks(world, {.add_tracker = SinksParts::add_as<ReplaysAllIfUnsure>});
}

struct TimesSilenceByWallClock : Tracker {
  using Tracker::Tracker;

  void hear(const Report& report, std::size_t worker) override {
    heard_at[worker] = self_.clock();
    Tracker::hear(report, worker);
  }

  [[nodiscard]] bool is_silent(std::size_t worker) const override {
    return self_.clock() - heard_at[worker] > deployment_.options.patience;
  }

  std::vector<ClockReading> heard_at{deployment_.workers.size(), self_.clock()};
};

DERAIL_BUG(sinks, silence_by_wall_clock, world,
           "a worker's silence is read from a clock that can jump") {
  sinks(world, {.add_tracker = SinksParts::add_as<TimesSilenceByWallClock>});
}

struct TakesEveryErrorAsPassing : Tracker {
  using Tracker::Tracker;

  void report(const coverage::Error& /*error*/) override {}
};

DERAIL_BUG(sinks, damage_retried_in_silence, world,
           "the tracker tries a damaged store again for ever, and tells nobody") {
  sinks(world, {.add_tracker = SinksParts::add_as<TakesEveryErrorAsPassing>});
}

struct ComparesUpToLastObject : Scrubber {
  using Scrubber::Scrubber;

  void compare(const Covered& recorded, const std::vector<Object>& objects) override {
    Offset last = 0;
    for (const Object& object : objects) {
      if (object.partition == recorded.lane->partition) last = std::max(last, object.range.end);
    }
    Covered checked = recorded;
    std::erase_if(checked.ranges, [&](sinking::Range range) { return range.start >= last; });
    if (!checked.ranges.empty())
      checked.ranges.back().end = std::min(checked.ranges.back().end, last);
    Scrubber::compare(checked, objects);
  }
};

DERAIL_BUG(sinks, scrub_misses_lost_tail, world,
           "the scrubber looks only for holes between objects, so it misses the loss of the last") {
  sinks(world, {.add_scrubber = SinksParts::add_as<ComparesUpToLastObject>});
}

}  // namespace
}  // namespace derail::scenarios
