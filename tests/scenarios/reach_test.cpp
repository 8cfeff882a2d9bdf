// What takes thousands of runs to show.

#include <derail/sim/engine/text.hpp>
#include <derail/sim/testing/gtest.hpp>
#include <derail/sim/world/settings/outline.hpp>

#include "each_scenario.hpp"

#include <fmt/format.h>

#include <algorithm>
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

// The least and the greatest value that a setting allows, if it is a number or a duration.
std::vector<std::string> extremes_of(const ParameterInfo& info) {
  const std::vector<std::string_view> words = split(info.allowed, " ,");
  if (words.size() < 6 || words[2] != "from") return {};
  return {std::string(words[3]), std::string(words[5])};
}

bool is_refused(const Scenario& scenario, const Settings& settings) {
  const Outline world = outline(scenario.setup, settings);
  return std::ranges::any_of(settings,
                             [&](const auto& set) { return world.refusals.contains(set.first); });
}

TEST_P(EachScenario, HoldsOrRefusesEachSettingAtItsExtremes) {
  const Outline usual = outline(scenario().setup);
  EXPECT_TRUE(usual.refusals.empty());
  // A budget that is set bounds the laws. The others are allowed, but would take minutes.
  const std::set<std::string> left_out{"settle", "steps", "stations=500", "tick=1h"};
  int held = 0;
  for (const auto* list : {&usual.parameters, &usual.controls}) {
    for (const ParameterInfo& info : *list) {
      for (const std::string& value : extremes_of(info)) {
        if (left_out.contains(info.name) || left_out.contains(info.name + "=" + value)) continue;
        Settings settings{{info.name, value}};
        settings.emplace("duration",
                         info.name.ends_with("_gap") && value == "1us" ? "1ms" : "100ms");
        if (is_refused(scenario(), settings)) continue;
        EXPECT_TRUE(holds(run_seed(scenario().setup, settings, find_strategy(), held++)))
            << info.name << "=" << value;
      }
    }
  }
  EXPECT_GE(held, 10);
}

TEST_P(EachScenario, AllowsAnHourAndRefusesAYear) {
  EXPECT_FALSE(is_refused(scenario(), {{"duration", "1h"}}));
  for (const char* key : {"duration", "latency", "call_latency"}) {
    EXPECT_TRUE(is_refused(scenario(), {{key, key == std::string("duration") ? "365d" : "30d"}}))
        << key;
  }
}

TEST(Timeouts, HoldOnTheirLimitsAndAreRefusedBelow) {
  struct Edge {
    const char *scenario, *timeout;
    Duration least;
  };
  for (const auto& [name, timeout, least] : {Edge{"pubsub", "write_timeout", 100ms},
                                             {"sinks", "patience", 400ms},
                                             {"failover", "patience", 2ms},
                                             {"broadcast", "resend_after", 2ms},
                                             {"pipeline", "worker_patience", 400ms},
                                             {"pipeline", "put_patience", 200ms}}) {
    const std::string setting = fmt::format("{}={}", timeout, to_string(least));
    EXPECT_TRUE(derail::holds(name, {.seeds = 20, .set = {"call_latency=20ms", setting}}))
        << setting;
    EXPECT_TRUE(is_refused(registered_scenarios().find(name),
                           {{"call_latency", "20ms"}, {timeout, to_string(least - 1ms)}}))
        << setting;
  }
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
