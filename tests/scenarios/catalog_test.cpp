// A few runs of every scenario and bug: enough for the sanitizers to see each.

#include "each_scenario.hpp"

namespace derail::scenarios {
namespace {

TEST_P(EachScenario, HoldsAndReplaysFromItsDecisions) {
  for (std::uint64_t seed = 0; seed < 20; ++seed)
    ASSERT_TRUE(replays_from_its_decisions(seed)) << seed;
}

TEST_P(EachScenario, RunsTheSameTracedOrNotWithEachBug) {
  std::uint64_t seed = 100;
  for (const Bug& bug : scenario().bugs) {
    std::size_t steps = 0;
    const RunResult plain = run_seed(bug.setup, {}, find_strategy(), ++seed);
    const RunResult traced =
        run_seed(bug.setup, {}, find_strategy(), seed, {.on_step = [&](const Step&) { ++steps; }});
    EXPECT_EQ(traced.digest, plain.digest) << bug.name;
    EXPECT_GT(steps, 0) << bug.name;
  }
}

INSTANTIATE_TEST_SUITE_P(Catalog, EachScenario, testing::ValuesIn(EachScenario::names()),
                         EachScenario::name);

}  // namespace
}  // namespace derail::scenarios
