#include <derail/laws/cursor/causes.hpp>
#include <derail/scenarios/sinks/scrubber.hpp>
#include <derail/scenarios/sinks/sinks.hpp>
#include <derail/scenarios/sinks/tracker.hpp>
#include <derail/scenarios/sinks/worker.hpp>

#include "sim/disk/runs.hpp"
#include "sim/world/staging.hpp"

#include <gmock/gmock.h>

namespace derail::scenarios::sinking {
namespace {

using namespace staging;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

void sound(World& world) { sinks(world, {}); }

Lines three_records() {
  return {"op/producer/append#0 = at 10ms", "choice/producer/more records#0 = 2"};
}

/// Appends three records, and takes these decisions too.
Staged stage_with(const Parts& parts, const Lines& more = {}, const Settings& settings = {}) {
  Lines entries = three_records();
  entries.insert(entries.end(), more.begin(), more.end());
  return stage([&](World& world) { sinks(world, parts); }, entries, settings);
}

using testing::failure_text;

TEST(Sinks, AnotherWorkerReplaysWhatWasWrittenButNotRecorded) {
  Lines entries = three_records();
  entries.emplace_back("store/sink1/w1/put/fault#1 = crash after");
  const Staged run = stage(sound, entries);
  EXPECT_EQ(broken_law(run), "");
  EXPECT_THAT(run.trace, Contains(HasSubstr("w2 calls sink1.put(\"orders.0.1-2\"")));
  EXPECT_THAT(run.trace, Contains(HasSubstr("from 3, and the gaps [[1, 3)]")));
}

TEST(Sinks, CoverageSurvivesTheTrackerOnEachStorage) {
  for (const char* storage : {"memory", "disk"}) {
    const Staged run = stage(
        sound, three_records(),
        {{"storage", storage}, {"script", "at 200ms crash tracker for 1ms; at 300ms crash w1"}});
    EXPECT_EQ(broken_law(run), "") << storage;
    EXPECT_THAT(run.trace, Contains(HasSubstr("Assign{sink1/orders/0 from 3}"))) << storage;
  }
}

TEST(Sinks, HoldsWithHundredsOfNodes) {
  const Settings settings{
      {"workers", "300"}, {"partitions", "40"}, {"duration", "300ms"}, {"storage", "memory"}};
  EXPECT_EQ(broken_law(run_seed(sound, settings, find_strategy("uniform"), 1)), "");
}

TEST(Sinks, CatchesAStoreWhoseOwnGapsIgnoreTheWindow) {
  struct Unclipped : coverage::CoverageWrapper {
    using CoverageWrapper::CoverageWrapper;
    [[nodiscard]] Result<Ranges, coverage::Error> gaps(const coverage::Key& key,
                                                       Offset up_to) const override {
      return CoverageWrapper::gaps(key, up_to + 1);
    }
  };
  const Staged run = stage([](World& world) {
    sinks(world,
          {.make_store = [] { return std::make_shared<Unclipped>(shipped_memory_coverage()); }});
  });
  ASSERT_EQ(broken_law(run), "gaps are exact");
  EXPECT_EQ(run.failure->violation.cause, laws::cause::ranges_malformed);
}

TEST(Sinks, CatchesAFileThatWasNeverSynced) {
  Parts parts;
  parts.write_file = [](Disk disk, const std::string& path, const std::string& /*scratch*/,
                        std::string_view bytes) {
    const DiskResult<File> file = disk.open_or_create(path);
    return file && file->write(0, bytes) && disk.sync_directory();
  };
  const Staged run = stage_with(parts, {}, {{"storage", "disk"}});
  EXPECT_EQ(broken_law(run), "covered means durably written");
}

TEST(Sinks, CatchesAFileWithOtherRecords) {
  Parts parts;
  parts.write_file = [](Disk disk, const std::string& path, const std::string& scratch,
                        std::string_view bytes) {
    return replace_file(disk, path, scratch, std::string(bytes.substr(0, bytes.size() - 1)) + '?');
  };
  const Staged run = stage_with(parts, {}, {{"storage", "disk"}});
  EXPECT_EQ(broken_law(run), "the sinks hold the log's records");
}

TEST(Sinks, NothingIsCopiedPastAnOpenAppend) {
  const Staged run = stage_with({},
                                {"store/log/producer/append/commit#0 = held open for 300ms",
                                 "op/producer/append#1 = at 20ms"},
                                {{"commits", "overlapping"}});
  EXPECT_EQ(failure_text(run), "");
  const auto first = [&](const char* text) {
    return std::ranges::find_if(
        run.trace, [=](const std::string& line) { return line.find(text) != std::string::npos; });
  };
  EXPECT_LT(first("= [3, 4)"), first("of producer commits"));
  EXPECT_LT(first("of producer commits"), first("calls log.fetch"));
  EXPECT_THAT(run.trace, Contains(HasSubstr("Recorded{[3, 4) of sink1/orders/0}")));
}

TEST(Sinks, TheOffsetsOfARolledBackAppendHaveNoRecords) {
  Log log(1, 26);
  log.append(0, 1);
  const Range lost = log.begin(0, 2);
  const Range late = log.begin(0, 1);
  log.commit(0, log.begin(0, 1));
  EXPECT_EQ(log.stable_end(0), 27);
  log.roll_back(0, lost);
  EXPECT_EQ(log.stable_end(0), 29);
  EXPECT_EQ(log.records(0, {26, 40}), "ae");
  log.commit(0, late);
  EXPECT_EQ(log.stable_end(0), 31);
  EXPECT_EQ(log.records(0, {28, 31}), "de");
}

TEST(Sinks, ARecordThatIsHeldOpenIsOvertaken) {
  const Staged run = stage_with({}, {"store/coverage/tracker/record/commit#0 = held open for 50ms"},
                                {{"commits", "overlapping"}, {"writers", "2"}});
  EXPECT_EQ(failure_text(run), "");
  EXPECT_THAT(run.trace, Contains(HasSubstr("reaches \"a record is overtaken by a later one\"")));
}

TEST(Sinks, SpansAreCutToFitTheLimits) {
  for (const char* storage : {"memory", "disk"}) {
    const Staged run = stage_with(
        {}, {},
        {{"storage", storage}, {"span", "3"}, {"largest_object", "2"}, {"largest_page", "1"}});
    EXPECT_EQ(failure_text(run), "") << storage;
    EXPECT_THAT(run.trace, Contains(HasSubstr("reaches \"an object is too large"))) << storage;
    EXPECT_THAT(run.trace, Contains(HasSubstr("Recorded{[0, 2) of"))) << storage;
  }
}

TEST(Sinks, AnAgedRunReplaysOnlyItsOldGaps) {
  for (const auto& [storage, ranges] : {std::pair{"memory", "2"}, {"disk", "32"}}) {
    const Staged run = stage_with({}, {},
                                  {{"storage", storage},
                                   {"first_offset", "4294967295"},
                                   {"old_ranges", ranges},
                                   {"old_ranges_are", "replayed"}});
    EXPECT_EQ(failure_text(run), "") << storage;
    EXPECT_THAT(
        run.trace,
        Contains(HasSubstr(
            "from 4294967295, and the gaps [[4294967291, 4294967292), [4294967293, 4294967294)]")));
    EXPECT_THAT(run.trace, Contains(HasSubstr("Recorded{[4294967297, 4294967298) of")));
  }
}

TEST(Sinks, HoldsWithThousandsOfOldRanges) {
  for (const char* state : {"retired", "replayed"}) {
    const Settings settings{{"storage", "memory"},
                            {"old_ranges", "2048"},
                            {"old_ranges_are", state},
                            {"duration", "100ms"}};
    EXPECT_EQ(failure_text(run_seed(sound, settings, find_strategy(), 1)), "") << state;
  }
}

Settings with_damage() { return {{"storage", "disk"}, {"damage", "some"}, {"duration", "1s"}}; }

TEST(Sinks, TheScrubberStopsLoudlyAtADamagedObject) {
  for (const std::string damage : {"flipped bit", "cut file", "unreadable block"}) {
    const Staged run =
        stage_with({}, {"disk/sink1/orders.0.2-3/read/damage#0 = " + damage}, with_damage());
    EXPECT_EQ(failure_text(run), "") << damage;
    EXPECT_TRUE(run.unused.empty()) << damage;
    EXPECT_THAT(run.trace, Contains(HasSubstr("scrubber reports"))) << damage;
  }
  EXPECT_THAT(stage_with({}, {}, with_damage()).trace,
              Not(Contains(HasSubstr("scrubber reports"))));
}

TEST(Sinks, CatchesAScrubberThatSaysNothing) {
  struct Silent : Scrubber {
    using Scrubber::Scrubber;
    void compare(const Covered& /*recorded*/, const std::vector<Object>& /*objects*/) override {}
  };
  EXPECT_THAT(failure_text(stage_with({.add_scrubber = Parts::add_as<Silent>},
                                      {"disk/sink1/orders.0.2-3/read/damage#0 = flipped bit"},
                                      with_damage())),
              StartsWith("a loss from a sink is reported: silent loss: expected [2, 3) of"));
}

TEST(Sinks, TheTrackerStopsLoudlyIfItsStoreHasLostCommits) {
  Settings settings = with_damage();
  settings.emplace("script", "at 200ms crash tracker for 1ms");
  const Lines wiped{"disk/tracker/restart/damage#0 = wiped disk"};
  const Staged run = stage_with({}, wiped, settings);
  EXPECT_EQ(failure_text(run), "");
  EXPECT_THAT(run.trace, Contains(HasSubstr("tracker reports damage to disk tracker")));

  const auto without_witness = [](const StorePlace& place) {
    return shipped_sqlite_coverage({place.disk});
  };
  EXPECT_THAT(failure_text(stage_with({.open_store = without_witness}, wiped, settings)),
              StartsWith("gaps are exact: coverage lost"));
}

TEST(Sinks, CatchesAConfirmationBeforeItsRecord) {
  struct Hasty : Tracker {
    using Tracker::Tracker;
    void record(Span span, Address from) override {
      port_.confirm(from, span);
      Tracker::record(span, from);
    }
  };
  EXPECT_THAT(failure_text(stage_with({.add_tracker = Parts::add_as<Hasty>})),
              StartsWith("the tracker confirms only what is recorded: confirmed too early"));
}

Lines later_handover() { return {"op/tracker/handover#0 = at 90ms"}; }

template <bool AsGap>
struct AssignsEverything : Tracker {
  using Tracker::Tracker;
  void recover(LaneRef lane) override {
    const Offset end = *deployment_.options.source->end(lane->partition);
    read_gaps(lane, end);
    port_.assign(holders_[lane->index], AsGap ? Assign{lane, {{0, end}}, end} : Assign{lane});
  }
};

TEST(Sinks, CatchesAnAssignmentOfWhatIsRecorded) {
  for (const AddNode add :
       {Parts::add_as<AssignsEverything<true>>, Parts::add_as<AssignsEverything<false>>}) {
    EXPECT_THAT(failure_text(stage_with({.add_tracker = add}, later_handover())),
                StartsWith("nothing that is recorded is assigned again: needless replay"));
  }
}

TEST(Sinks, CatchesAWorkerThatStartsOver) {
  struct StartsOver : Worker {
    using Worker::Worker;
    void take(const Assign& assignment) override { Worker::take({assignment.lane}); }
  };
  EXPECT_THAT(failure_text(stage_with({.add_worker = Parts::add_as<StartsOver>}, later_handover())),
              StartsWith("a worker writes only what it was assigned: needless write"));
}

TEST(Sinks, CatchesAWorkerThatKeepsARevokedLane) {
  struct Keeps : Worker {
    using Worker::Worker;
    void release(LaneRef /*lane*/) override {}
  };
  EXPECT_THAT(failure_text(stage_with({.add_worker = Parts::add_as<Keeps>},
                                      {"op/tracker/handover#0 = at 5ms"})),
              StartsWith("a worker writes only what it was assigned: needless write"));
}

TEST(Sinks, CatchesALaneThatMovesWithoutCause) {
  struct DistrustsFirstWorker : Tracker {
    using Tracker::Tracker;
    [[nodiscard]] bool is_silent(std::size_t worker) const override { return worker == 0; }
  };
  EXPECT_THAT(failure_text(stage_with({.add_tracker = Parts::add_as<DistrustsFirstWorker>})),
              StartsWith("a lane moves only with cause: needless handover"));
}

TEST(Sinks, CatchesAStoreThatRefusesWithoutCause) {
  struct Moody : coverage::CoverageWrapper {
    Moody() : CoverageWrapper(shipped_memory_coverage()) {}
    coverage::Status record(const coverage::Key& key, Range span) override {
      if (std::exchange(has_refused, true)) return CoverageWrapper::record(key, span);
      return fail(coverage::Error{coverage::Error::Kind::backend, "busy"});
    }
    bool has_refused = false;
  };
  EXPECT_THAT(failure_text(stage_with({.make_store = [] { return std::make_shared<Moody>(); }})),
              StartsWith("a store or a sink refuses only with cause: failure without cause"));
}

TEST(Sinks, CatchesASinkThatRefusesWithoutCause) {
  struct Refusing : Sink {
    explicit Refusing(PutResult always) : answer(always) {}
    PutResult put(Node& /*self*/, const std::string& /*name*/, Object /*object*/) const override {
      return answer;
    }
    [[nodiscard]] std::optional<Object> peek_durable(const std::string& /*name*/) const override {
      return std::nullopt;
    }
    PutResult answer;
  };
  const auto failure_with = [](PutResult answer) {
    return failure_text(stage_with({.make_sink = [=](World& /*world*/, const SinkSetup& /*setup*/) {
      return std::make_shared<Refusing>(answer);
    }}));
  };
  EXPECT_THAT(failure_with(PutResult::too_large),
              StartsWith("a store or a sink refuses only with cause: too large without cause"));
  EXPECT_THAT(failure_with(PutResult::failed),
              StartsWith("a store or a sink refuses only with cause: failure without cause"));
}

TEST(Sinks, TakesAWorkerThatSharesNoCodeWithOurs) {
  // It has one lane, and stores only the records that are there a while after its assignment.
  struct OneShot {
    OneShot(Node& self, const Deployment* deployment) : port(self, *deployment) {
      port.on_assign([this, &self, deployment](const Assign& assignment) {
        held = {assignment.lane};
        self.spawn("copy", [this, &self, deployment, lane = assignment.lane] {
          self.sleep(50ms);
          const Source& source = *deployment->options.source;
          const Span span{lane, {0, *source.end(lane->partition)}};
          if (port.put(span, "all", *source.fetch(span)) == PutResult::durable)
            self.send(deployment->tracker, Record{span});
        });
      });
      self.send(deployment->tracker, Report{});
      self.every("report", 80ms,
                 [this, &self, deployment] { self.send(deployment->tracker, Report{held}); });
    }
    WorkerPort port;
    decltype(Report::lanes) held;
  };
  const Staged run = stage_with({.add_worker = Parts::add_as<OneShot>});
  EXPECT_EQ(failure_text(run), "");
  EXPECT_THAT(run.trace, Contains(HasSubstr("w1 calls sink1.put(\"all\", [0, 3))")));
}

}  // namespace
}  // namespace derail::scenarios::sinking
