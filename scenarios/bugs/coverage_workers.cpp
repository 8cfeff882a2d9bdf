// Faulty workers and sinks around a sound coverage store.

#include <derail/scenarios/sinks/sinks.hpp>
#include <derail/scenarios/sinks/worker.hpp>

#include <algorithm>
#include <map>

namespace derail::scenarios {
namespace {

using namespace sinking;

template <class Faulty>
void sinks_with(World& world) {
  SinksParts parts;
  parts.work_with<Faulty>();
  sinks(world, parts);
}

// After confluentinc/kafka-connect-storage-cloud/issues/253.
DERAIL_BUG(sinks, object_named_by_start, world,
           "an object is named by its first offset alone, so a shorter one can replace it") {
  sinks(world, {.name_object = [](Span span) {
          return name_by_range({span.lane, {span.range.start, 0}});
        }});
}

DERAIL_BUG(sinks, rename_not_synced, world,
           "a span is recorded before its file's new name is durable") {
  sinks(world, {.write_file = [](Disk disk, const std::string& path, const std::string& scratch,
                                 std::string_view bytes) {
          const DiskResult<File> file = disk.create(scratch);
          return file && file->write(0, bytes) && file->sync() && disk.rename(scratch, path);
        }});
}

struct IgnoresFailedPut : Worker {
  using Worker::Worker;

  bool copy(Span span) override {
    const auto records = deployment_.options.source->fetch(span);
    if (!records) return false;
    put(span, *records);
    record(span);
    return true;
  }
};

// After snowflakedb/snowflake-kafka-connector/pull/338.
DERAIL_BUG(sinks, failed_write_recorded, world,
           "a span is recorded whether or not its write worked") {
  sinks_with<IgnoresFailedPut>(world);
}

struct TakesEndAsDone : Worker {
  using Worker::Worker;

  void take(const Assign& assignment) override {
    Worker::take(assignment);
    const Ranges& gaps = assignment.gaps;
    if (!gaps.empty() && gaps.back().end < assignment.up_to) ++next_[assignment.lane];
  }
};

// After confluentinc/parallel-consumer/pull/893.
DERAIL_BUG(sinks, end_taken_as_done, world,
           "with holes left at a handover, the end of coverage is taken for its last offset") {
  sinks_with<TakesEndAsDone>(world);
}

struct ForgetsRetriesAtHandover : Worker {
  using Worker::Worker;

  bool copy(Span span) override {
    const auto entry = in_flight.insert(in_flight.end(), span);
    const bool done = Worker::copy(span);
    in_flight.erase(entry);
    return done;
  }

  void release(LaneRef lane) override {
    Offset safe = next_[lane];
    const auto hold_back = [&](Span span) {
      if (span.lane == lane) safe = std::min(safe, span.range.start);
    };
    std::ranges::for_each(in_flight, hold_back);
    std::ranges::for_each(queue_, hold_back);
    self_.send(deployment_.tracker, Record{{lane, {0, safe}}});
    Worker::release(lane);
  }

  std::list<Span> in_flight;
};

// After kurrent-io/KurrentDB/issues/1301.
DERAIL_BUG(sinks, safe_point_skips_retries, world,
           "the safe point saved at a handover overlooks spans that wait for a retry") {
  sinks_with<ForgetsRetriesAtHandover>(world);
}

struct SkipsUnreadableSpan : Worker {
  using Worker::Worker;

  bool copy(Span span) override {
    constexpr int tries = 3;
    for (int attempt = 0; attempt < tries; ++attempt) {
      if (const auto records = deployment_.options.source->fetch(span)) {
        if (!put(span, *records)) return false;
        record(span);
        break;
      }
    }
    return true;
  }
};

// After apache/pulsar/pull/18620.
DERAIL_BUG(sinks, skipped_span_stays_open, world,
           "a span that cannot be read is given up as lost, and its gap stays open") {
  sinks_with<SkipsUnreadableSpan>(world);
}

struct TrustsOwnPastPosition : Worker {
  using Worker::Worker;

  void release(LaneRef lane) override {
    read_up_to[lane] = next_[lane];
    Worker::release(lane);
  }

  void take(const Assign& assignment) override {
    Assign rest = assignment;
    std::erase_if(rest.gaps, [&](sinking::Range gap) { return gap.end <= read_up_to[rest.lane]; });
    Worker::take(rest);
  }

  std::map<LaneRef, Offset> read_up_to;
};

DERAIL_BUG(sinks, old_position_trusted, world,
           "a worker that gets a lane back skips the gaps in what it had read before") {
  sinks_with<TrustsOwnPastPosition>(world);
}

struct MatchesAnswersByOffsets : Worker {
  using Worker::Worker;

  [[nodiscard]] bool answers(const Recorded& answer, Span awaited) const override {
    return answer.span.lane->partition == awaited.lane->partition &&
           answer.span.range == awaited.range;
  }
};

DERAIL_BUG(sinks, answer_ignores_sink, world,
           "the answer to one sink's record ends the retries of another sink's, which was lost") {
  sinks_with<MatchesAnswersByOffsets>(world);
}

}  // namespace
}  // namespace derail::scenarios
