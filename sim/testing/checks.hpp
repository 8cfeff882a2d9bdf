#pragma once

#include <derail/sim/isolation/process_laws.hpp>
#include <derail/sim/world/scenario.hpp>

#include <cstdint>
#include <string>
#include <vector>

// Searches and regression cases as tests, for any test framework. gtest.hpp wraps them for
// GoogleTest. Runs are made in child processes, so a crash or a hang is an ordinary failure, and
// what a run writes to the test's own variables is not seen there.
namespace derail {

struct TestOptions {
  std::uint64_t seeds = 1000;
  std::uint64_t first_seed = 0;
  std::vector<std::string> set;  ///< Each is `KEY=VALUE`.
  std::string bug;
  std::string strategy;
  Duration shrink_time = 30s;  ///< This is a budget of work, as in ShrinkOptions.
  Limits limits;
  const Catalog* catalog = nullptr;  ///< If it is null, the registered scenarios are used.
};

struct [[nodiscard]] TestResult {
  bool passed = true;
  std::string report;  ///< It tells what failed, with the story and the case, or what was run.
};

/// Runs the seeds of a scenario, a scenario file or "all", and checks that the first repeats.
/// Runs that prove nothing fail the test, as they would a campaign. So does bad input, in all of
/// these functions.
TestResult check_seeds(const std::string& scenario, const TestOptions& options = {});

/// Runs the seeds of a world that is in no catalog, in the same way. Its cases name the scenario
/// "test".
TestResult check_seeds(const Setup& setup, const TestOptions& options = {});

/// Replays a case, or every `.toml` file below a folder, of which there must be at least one.
/// A case must hold, and reach all its decisions but for its `allow_unreached`. One that names a
/// planted bug must instead fail as it says with that bug, and hold without.
/// Only `limits` and `catalog` of the options apply.
TestResult check_cases(const std::string& path, const TestOptions& options = {});

}  // namespace derail
