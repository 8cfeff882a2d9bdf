#pragma once

#include <derail/sim/search/strategy.hpp>
#include <derail/sim/world/scenario.hpp>

#include <gtest/gtest.h>

#include <string>
#include <vector>

namespace derail::scenarios {

/// A test that runs once for each scenario of the derail program.
class EachScenario : public testing::TestWithParam<std::string> {
 public:
  static std::vector<std::string> names() {
    std::vector<std::string> all;
    for (const Scenario& each : registered_scenarios().scenarios) all.push_back(each.name);
    return all;
  }
  static std::string name(const testing::TestParamInfo<std::string>& info) { return info.param; }

 protected:
  static const Scenario& scenario() { return registered_scenarios().find(GetParam()); }

  static testing::AssertionResult holds(const RunResult& run) {
    if (!run.failure) return testing::AssertionSuccess();
    const Violation& found = run.failure->violation;
    return testing::AssertionFailure() << run.failure->law << ": " << found.cause << ": expected "
                                       << found.expected << ", saw " << found.actual;
  }

  /// Passes each decision through its text, as a case file would.
  static testing::AssertionResult replays_from_its_decisions(std::uint64_t seed) {
    const RunResult plain = run_seed(scenario().setup, {}, find_strategy(), seed);
    DecisionList listed;
    const auto keep = [&](const Decision& taken) {
      listed.decisions.push_back(
          {taken.stream, taken.index, parse_outcome(to_string(taken.outcome))});
    };
    run_seed(scenario().setup, {}, find_strategy(), seed, {.on_decision = keep});
    const RunResult replayed = simulate(scenario().setup, {}, listed);
    if (replayed.digest == plain.digest && replayed.unused.empty()) return holds(plain);
    return testing::AssertionFailure()
           << "the replay differs, with " << replayed.unused.size() << " unused decisions";
  }
};

}  // namespace derail::scenarios
