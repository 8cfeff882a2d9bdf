// What takes thousands of runs to show.

#include <derail/sim/testing/gtest.hpp>
#include <derail/sim/world/settings/outline.hpp>

#include "each_scenario.hpp"

#include <fmt/format.h>

#include <set>

namespace derail::scenarios {
namespace {

TEST_P(EachScenario, HoldsWhileReachingEveryProbe) {
  const std::vector<std::string> declared = outline(scenario().setup).probes;
  std::set<std::string> unreached(declared.begin(), declared.end());
  for (std::uint64_t seed = 0; seed < 2000 || (!unreached.empty() && seed < 50'000); ++seed) {
    const RunResult run = run_seed(scenario().setup, {}, find_strategy(), seed);
    ASSERT_TRUE(holds(run)) << "seed " << seed;
    for (const ProbeResult& probe : run.probes) {
      if (probe.reached) unreached.erase(probe.name);
    }
  }
  EXPECT_EQ(unreached, std::set<std::string>{});
}

TEST_P(EachScenario, ReplaysManySeedsFromTheirDecisions) {
  const std::uint64_t seeds = scenario().name == "broadcast" ? 10'000 : 500;
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    ASSERT_TRUE(replays_from_its_decisions(seed)) << "seed " << seed;
  }
}

TEST_P(EachScenario, HoldsWithSlowMessagesOrSlowCalls) {
  for (const char* setting : {"latency=200ms", "call_latency=10ms", "call_latency=100ms"}) {
    EXPECT_TRUE(derail::holds(scenario().name, {.seeds = 30, .set = {setting}})) << setting;
  }
}

TEST_P(EachScenario, WaitsBetweenCallsThatFailAtOnce) {
  EXPECT_TRUE(derail::holds(scenario().name,
                            {.seeds = 10, .set = {"call_latency=0s", "faults.store=100%"}}));
}

bool breaks_its_own_law(const RunResult& run) {
  return run.failure && run.failure->law != no_exception_law && run.failure->law != step_budget_law;
}

TEST_P(EachScenario, ShowsEachOfItsBugs) {
  for (const Bug& bug : scenario().bugs) {
    std::uint64_t seed = 0;
    constexpr std::uint64_t most_seeds = 300'000;
    while (seed < most_seeds && !breaks_its_own_law(run_seed(bug.setup, {}, find_strategy(), seed)))
      ++seed;
    EXPECT_LT(seed, most_seeds) << bug.name;
  }
}

TEST_P(EachScenario, KeepsItsCases) {
  EXPECT_TRUE(cases_hold(SCENARIOS_FOLDER "/cases/" + scenario().name));
}

TEST(ScenarioFiles, Hold) {
  for (const char* name : {"partitions", "duplicates", "same-tick", "failover", "nightly"}) {
    EXPECT_TRUE(derail::holds(fmt::format(SCENARIOS_FOLDER "/{}.toml", name), {.seeds = 50}))
        << name;
  }
}

INSTANTIATE_TEST_SUITE_P(Catalog, EachScenario, testing::ValuesIn(EachScenario::names()),
                         EachScenario::name);

}  // namespace
}  // namespace derail::scenarios
