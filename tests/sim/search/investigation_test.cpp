#include <derail/sim/isolation/internal/child.hpp>
#include <derail/sim/world/disk/disk.hpp>

#include "sim/search/worlds.hpp"

#include <gmock/gmock.h>

extern "C" [[gnu::weak]] const char* __asan_get_report_description();

namespace derail::test {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;

std::vector<std::string> lines_of(const Case& found) {
  std::vector<std::string> lines;
  lines.reserve(found.decisions.size());
  for (const Decision& decision : found.decisions) lines.push_back(to_string(decision));
  return lines;
}

Case written(const std::string& scenario, const std::string& law, const std::string& rest) {
  return parse_case(
      fmt::format("case_version = 1\nscenario = '{}'\nlaw = '{}'\n{}", scenario, law, rest));
}

Case shrunk(const Case& start) {
  return shrink(target_of(catalog(), start), start, {.budget = 5min}).value().smallest;
}

TEST(Shrinking, ReachesTheSmallestCaseOfEachBug) {
  for (const auto& [scenario, bug] :
       {std::pair{"retry", "no_dedup"}, {"cursor", "two_writes"}, {"patience", "gives_up"}}) {
    std::uint64_t from = 0;
    for (int trial = 0; trial < 3; ++trial) {
      const Finding finding = first_finding(target(scenario, bug), from);
      const Case found = parse_case(to_toml(finding.smallest));
      SCOPED_TRACE(to_toml(found));
      from = *found.origin.seed + 1;
      EXPECT_TRUE(finding.verified && finding.minimal);
      EXPECT_EQ(found.decisions.size(), 2U);
      const RunResult again = replay(target(scenario, bug), found);
      EXPECT_TRUE(again.failure && found.is_about(*again.failure) && again.unused.empty());
      EXPECT_FALSE(replay(target(scenario), found).failure);
    }
  }
}

TEST(Shrinking, MovesAFailureToTheFirstNodeOperationAndMoment) {
  const Case start = written("retry", "each put counts once", R"(bug = 'no_dedup'
    decisions = ["op/client37/put #3: at 1.283771s", "op/client37/put #7: at 2.9017s",
                 "net/server>client37/Ack/drop #1: dropped", "op/client2/put #0: at 3ms"]
    settings = {clients = 40, duration = '4s', 'faults.loss' = '5%'})");
  const Case found = shrunk(start);
  EXPECT_THAT(lines_of(found),
              ElementsAre("op/client1/put #0: at 0s", "net/server>client1/Ack/drop #0: dropped"));
  EXPECT_EQ(found.settings, start.settings) << "what the user set stays";
}

TEST(Shrinking, TurnsAScriptIntoDecisionsButKeepsOtherSettings) {
  const Case found = shrunk(written("patience", "every put arrives", R"(bug = 'gives_up'
    decisions = ["op/client/put #4: at 2.0137s"]
    settings = {settle = '2m', script = ['at 1s pause server for 5ms', 'at 2s isolate server for 777ms']})"));
  EXPECT_EQ(found.settings, (Settings{{"settle", "2m"}}));
  EXPECT_THAT(lines_of(found), ElementsAre("fault/script #0: cut server from client at 0s",
                                           "op/client/put #0: at 0s"));
}

TEST(Shrinking, ReplacesSeveralFaultsByOne) {
  std::string drops;
  for (int i = 0; i < 5; ++i) drops += fmt::format("'net/client>server/Put/drop #{}: dropped',", i);
  const Case found =
      shrunk(written("patience", "every put arrives",
                     "bug = 'gives_up'\ndecisions = ['op/client/put: at 1s'," + drops + "]"));
  EXPECT_THAT(lines_of(found), ElementsAre("fault/partition #0: cut client to server at 0s",
                                           "op/client/put #0: at 0s"));
}

TEST(Shrinking, ShortensCutsAndRoundsTimes) {
  const Case found = shrunk(written("election", "a deposed leader does not write", R"(decisions = [
    "world/nodes: 6", "fault/partition #3: cut n1 n4 n6 from n2 n3 n5 at 1.03311s for 3.7s",
    "op/n2/write #5: at 2.711213s", "op/n1/write #8: at 3.100771s"])"));
  EXPECT_THAT(lines_of(found), ElementsAre("fault/partition #0: cut n1 from n2 at 0s",
                                           "op/n2/write #0: at 500ms", "op/n1/write #0: at 600ms"));
}

TEST(Shrinking, RenumbersOperationsThatMoveToOneNode) {
  const Catalog crowd{{{"crowd", "", [](World& world) {
                          const auto done = world.keep<int>();
                          for (const char* name : {"n1", "n2"}) {
                            world.add_node(name, [=](Node& self) {
                              self.on_operation("work", 5, [=](int) { ++*done; });
                            });
                          }
                          world.always("few", [=] { return *done < 2; });
                        }}}};
  const Case start =
      written("crowd", "few", "decisions = ['op/n1/work: at 1s', 'op/n2/work: at 2s']");
  EXPECT_THAT(lines_of(shrink(target_of(crowd, start), start).value().smallest),
              ElementsAre("op/n1/work #0: at 0s", "op/n1/work #1: at 0s"));
}

TEST(Shrinking, ReplacesAChainOfDelaysByOne) {
  const Catalog relay{{{"relay", "", [](World& world) {
                          const Law quick = world.always("quick");
                          const auto store = world.store<int>("db");
                          world.add_node("n", [=](Node& self) {
                            for (int i = 0; i < 6; ++i)
                              std::ignore = store.write("w", [](int& n) { ++n; });
                            if (self.now() == Time(7800us)) quick.fail("unlucky", "", "");
                          });
                        }}}};
  std::string delays;
  for (int i = 0; i < 6; ++i) delays += fmt::format("'store/db/n/w/latency #{}: 1.3ms',", i);
  const Case start = written("relay", "quick", "decisions = [" + delays + "]");
  EXPECT_THAT(lines_of(shrink(target_of(relay, start), start).value().smallest),
              ElementsAre("store/db/n/w/latency #0: 7.55ms"));
}

TEST(Shrinking, CutsALongRunShortBeforeAnythingElse) {
  static const Shared<std::uint64_t> work_done;
  const auto setup = [](World& world) {
    const Law calm = world.always("calm");
    const auto latest = world.keep<std::optional<Time>>();
    world.add_node("n", [=](Node& self) {
      self.every("tick", 10ms, [] { ++*work_done; });
      self.on_operation("work", 100'000, [=, &self](int) {
        if (std::exchange(*latest, self.now()) == self.now()) calm.fail("two at once", "", "");
      });
    });
  };
  const Catalog busy{{{"busy", "", setup}}};
  Case start{.scenario = "busy", .law = "calm"};
  constexpr std::uint32_t ticks = 20'000;
  for (std::uint32_t id = 0; id <= ticks; ++id) {
    start.decisions.push_back({"op/n/work", id, {.at = Time(10ms * std::min(id, ticks - 1))}});
  }
  EXPECT_THAT(lines_of(shrink(target_of(busy, start), start, {.budget = 5min}).value().smallest),
              ElementsAre("op/n/work #0: at 0s", "op/n/work #1: at 0s"));
  EXPECT_LT(*work_done, 2 * ticks) << "all reruns together should cost less than the first run";
}

TEST(Shrinking, FollowsAFileWhoseNameChangesWithTheOperationsBeforeIt) {
  const auto setup = [](World& world) {
    const Law whole = world.always("whole");
    world.add_node("n", [=](Node& self) {
      const Disk disk = self.disk();
      for (const DirectoryEntry& entry : disk.peek().list()) {
        whole.check_equal("lost", false, disk.peek().contents(entry.name)->empty());
      }
      self.on_operation("save", 20, [disk](int) {
        const std::size_t number = disk.peek().list().size() + 1;
        std::ignore = disk.create(fmt::format("{:04}.log", number))->append("x");
      });
    });
  };
  const Catalog logs{{{"logs", "", setup}}};
  std::string saves;
  for (int i = 0; i < 11; ++i) saves += fmt::format("'op/n/save #{0}: at {0}ms',", i);
  const Case start = written("logs", "whole", "decisions = [" + saves + R"(
    "fault/crash/n: crash n at 50ms", "disk/n/n/crash: power cut keeps unsynced",
    "disk/n/0011.log/write: lost"])");
  EXPECT_THAT(lines_of(shrink(target_of(logs, start), start, {.budget = 5min}).value().smallest),
              AllOf(::testing::SizeIs(4), ::testing::Contains("disk/n/0001.log/write #0: lost")));
}

TEST(Shrinking, GivesNothingForACaseThatHolds) {
  const Case start = written("retry", "each put counts once", "decisions = []");
  EXPECT_FALSE(shrink(target("retry"), start));
}

TEST(Shrinking, KeepsItsBestWhenTimeRunsOutOrItIsStopped) {
  const Target where = target("retry", "no_dedup");
  const Sighting seen = first_failure(where);
  const Finding recorded = investigate(where, seen.seed, seen.failure, {.budget = 0s});
  EXPECT_TRUE(recorded.verified && !recorded.minimal);
  EXPECT_EQ(recorded.smallest.decisions.size(), recorded.smallest.origin.decisions);

  int reports = 0, asked = 0;
  const Finding stopped = investigate(where, seen.seed, seen.failure,
                                      {.on_progress = [&](const Finding&) { ++reports; },
                                       .should_stop = [&] { return reports > 0 && ++asked > 25; }});
  EXPECT_FALSE(stopped.minimal);
  EXPECT_LT(stopped.smallest.decisions.size(), recorded.smallest.decisions.size());
  EXPECT_TRUE(replay(where, stopped.smallest).failure);
}

TEST(Cases, SurviveAnAddedDrawMessageAndNode) {
  const Target where = target("retry", "no_dedup");
  std::uint64_t from = 0;
  for (int trial = 0; trial < 4; ++trial) {
    const Case found = first_finding(where, from).smallest;
    from = *found.origin.seed + 1;
    const std::uint64_t digest = replay(where, found).digest;
    for (const Edits edits :
         {Edits{.draw = true}, {.message = true}, {.node = true}, {true, true, true}}) {
      const RunResult edited = simulate(edited_retry(edits), found.settings, found.list());
      EXPECT_TRUE(edited.failure && found.is_about(*edited.failure)) << to_toml(found);
      EXPECT_TRUE(edited.unused.empty());
      if (!edits.node) {  // The run ends before that node's first message.
        EXPECT_NE(edited.digest, digest);
      }
    }
  }
}

void expect_shrunk(const std::string& bug, std::string_view law, std::string_view cause,
                   const std::string& said = "") {
  const Target where =
      target("fragile", bug, {"clients=1", "duration=200ms", "faults=off", "faults.loss=20%"});
  const Finding finding = first_finding(where);
  SCOPED_TRACE(to_toml(finding.smallest));
  EXPECT_EQ(finding.failure.law, law);
  EXPECT_EQ(finding.failure.violation.cause, cause);
  EXPECT_THAT(finding.failure.violation.actual,
              AllOf(HasSubstr(said), HasSubstr("server receives Put")));
  EXPECT_TRUE(finding.verified);
  EXPECT_EQ(finding.smallest.decisions.size(), 2U);
}

TEST(FatalFailures, Segfault) { expect_shrunk("segfault", no_crash_law, "segmentation fault"); }
TEST(FatalFailures, Abort) {
  expect_shrunk("abort", no_crash_law, "abort in derail::test::catalog: the ledger is corrupt",
                "the ledger is corrupt");
}
TEST(FatalFailures, Exit) { expect_shrunk("exit", no_crash_law, "exit", "status 0"); }
TEST(FatalFailures, EndlessLoop) { expect_shrunk("spin", no_hang_law, hang_cause); }
TEST(FatalFailures, RunawayMemory) { expect_shrunk("glutton", memory_law, memory_cause); }

TEST(FatalFailures, BlockingForEverIsAHang) {
  EXPECT_EQ(first_failure(target("fragile", "block")).failure.law, no_hang_law);
}

TEST(FatalFailures, SanitizerReports) {
  if (__asan_get_report_description == nullptr) GTEST_SKIP() << "needs the sanitize preset";
  expect_shrunk("overrun", no_crash_law, "heap-buffer-overflow", "worlds.cpp");
  expect_shrunk("overflow", no_crash_law, "undefined behaviour", "integer overflow");
}

TEST(FatalFailures, FatalCandidatesDoNotEndTheShrinkingOfAnotherFailure) {
  for (const std::string bug : {"crashing_mines", "hanging_mines"}) {
    const Case found = shrunk(written("fragile", "each put counts once", "bug = '" + bug + R"('
      decisions = ["op/client1/put: at 77ms", "net/server>client1/Ack/drop #0: dropped",
        "net/server>client1/Ack/drop #1: dropped", "net/server>client1/Ack/drop #2: dropped"])"));
    EXPECT_EQ(found.violation.cause, "counted twice");
    EXPECT_THAT(lines_of(found), ::testing::Contains("op/client1/put #0: at 9ms")) << bug;
  }
}

TEST(Trust, NamesTheFirstStepThatDiffers) {
  for (const std::string bug : {"wall_clock", "pointer_order", "leaked_static"}) {
    SCOPED_TRACE(bug);
    const Target where = target("fickle", bug, {"faults=off"});
    const auto difference = check_determinism(where, 1);
    ASSERT_TRUE(difference);
    EXPECT_EQ(difference->law, determinism_law);
    EXPECT_THAT((std::array{difference->violation.expected, difference->violation.actual}),
                Each(AllOf(StartsWith("step "), HasSubstr("at 5ms: client sends Put"))));

    const Finding finding = investigate(where, 1, *difference);
    EXPECT_TRUE(finding.verified);
    EXPECT_THAT(lines_of(finding.smallest), ElementsAre());
    EXPECT_EQ(replay_isolated(where, finding.smallest).failure.value().law, determinism_law);
  }
}

TEST(Trust, CatchesPointerOrderAtEverySeed) {
  const Target where = target("fickle", "pointer_order", {"faults=off"});
  for (std::uint64_t seed = 0; seed < 8; ++seed)
    EXPECT_TRUE(check_determinism(where, seed)) << seed;
}

TEST(Trust, SoundWorldsRepeat) {
  for (const std::string scenario : {"fickle", "cursor", "election"}) {
    const Target where = target(scenario);
    const std::uint64_t digest = run_seed(where.setup(), {}, *where.strategy, 3).digest;
    EXPECT_FALSE(check_determinism(where, 3, digest)) << scenario;
    EXPECT_TRUE(check_determinism(where, 3, digest + 1)) << scenario;
  }
}

TEST(Trust, AFailureThatAFreshProcessDoesNotHaveIsNondeterminism) {
  const Failure seen{.law = "each put counts once", .violation = {"counted twice"}};
  const Finding finding = investigate(target("retry"), 1, seen, {.budget = 0s});
  EXPECT_EQ(finding.failure.law, determinism_law);
  EXPECT_THAT(finding.failure.violation.expected, HasSubstr("counted twice"));
  EXPECT_FALSE(finding.verified);
}

}  // namespace
}  // namespace derail::test
