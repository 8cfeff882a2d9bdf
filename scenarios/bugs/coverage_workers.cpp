// Faulty workers, readers and sinks around a sound coverage store.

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

  void hear(const Recorded& answer) override {
    for (const Lane& lane : deployment_.lanes) {
      if (lane.partition == answer.span.lane->partition) Worker::hear({{lane, answer.span.range}});
    }
  }
};

DERAIL_BUG(sinks, answer_ignores_sink, world,
           "the answer to one sink's record ends the retries of another sink's, which was lost") {
  sinks_with<MatchesAnswersByOffsets>(world);
}

struct DropsLargeObjects : Worker {
  using Worker::Worker;

  bool put(Span span, std::string records) override {
    return port_.put(span, name_by_range(span), std::move(records)) != PutResult::failed;
  }
};

DERAIL_BUG(sinks, large_object_dropped, world,
           "an object that is too large for its sink is passed over, and recorded") {
  sinks_with<DropsLargeObjects>(world);
}

struct RewindsAfterFailure : Worker {
  using Worker::Worker;

  bool copy(Span span) override {
    if (Worker::copy(span)) return true;
    const Offset before = span.range.start - deployment_.options.longest_span;
    if (before >= 0) queue_.push_back({span.lane, {before, span.range.start}});
    return false;
  }
};

DERAIL_BUG(sinks, failure_rewinds_lane, world,
           "after a failure a worker steps back by one span, even behind its assignment") {
  sinks_with<RewindsAfterFailure>(world);
}

DERAIL_BUG(sinks, failed_sync_retried, world,
           "a file's failed sync is repeated without its bytes being written again") {
  sinks(world, {.write_file = [](Disk disk, const std::string& path, const std::string& scratch,
                                 std::string_view bytes) {
          const DiskResult<File> file = disk.create(scratch);
          return file && file->write(0, bytes) && (file->sync() || file->sync()) &&
                 disk.rename(scratch, path) && disk.sync_directory();
        }});
}

struct ReadsToNextOffset : LogReader {
  using LogReader::LogReader;

  [[nodiscard]] std::optional<Offset> end(std::size_t partition) const override {
    const auto next = log_.read("ends", &Log::next_offset, partition);
    return next ? std::optional(*next) : std::nullopt;
  }
};

// After ThreeDotsLabs/watermill/issues/311.
DERAIL_BUG(sinks, recovery_passes_open_append, world,
           "recovery replays up to the next offset, past appends that have not committed") {
  sinks(world, {.make_reader = SinksParts::read_as<ReadsToNextOffset>});
}

struct KeepsPagesBeforeFailure : LogReader {
  using LogReader::LogReader;

  [[nodiscard]] std::optional<std::string> fetch(Span span) const override {
    std::optional<std::string> records;
    for (Offset start = span.range.start; start < span.range.end; start += largest_page_) {
      const Offset end = std::min(start + largest_page_, span.range.end);
      const auto page = read_page({span.lane, {start, end}});
      if (!page) break;
      records = records.value_or("") + *page;
    }
    return records;
  }
};

DERAIL_BUG(sinks, failed_page_ends_fetch, world,
           "when a later page of a fetch fails, the pages before it pass for the whole span") {
  sinks(world, {.make_reader = SinksParts::read_as<KeepsPagesBeforeFailure>});
}

}  // namespace
}  // namespace derail::scenarios
