#pragma once

#include <derail/sim/testing/checks.hpp>

#include <gtest/gtest.h>

#include <string>

// EXPECT_TRUE(derail::holds("counter", {.seeds = 5000}));
// EXPECT_TRUE(derail::cases_hold(CASES_FOLDER));
namespace derail {
namespace detail {

// A failed EXPECT inside a run is in a child process, where GoogleTest would lose it. This flag
// makes it a crash there, which is found and shrunk like any other.
::testing::AssertionResult as_assertion(const auto& check) {
  struct Flag {
    bool before = GTEST_FLAG_GET(break_on_failure);
    ~Flag() { GTEST_FLAG_SET(break_on_failure, before); }
  } const restore;
  GTEST_FLAG_SET(break_on_failure, true);
  const TestResult result = check();
  return ::testing::AssertionResult(result.passed) << "\n" << result.report;
}

}  // namespace detail

/// Asserts that check_seeds passes for a scenario's name, a scenario file or "all".
inline ::testing::AssertionResult holds(const std::string& scenario,
                                        const TestOptions& options = {}) {
  return detail::as_assertion([&] { return check_seeds(scenario, options); });
}

/// Asserts that check_seeds passes for a function that builds a world.
inline ::testing::AssertionResult holds(const Setup& setup, const TestOptions& options = {}) {
  return detail::as_assertion([&] { return check_seeds(setup, options); });
}

/// Asserts that check_cases passes for a case file or a folder of them.
inline ::testing::AssertionResult cases_hold(const std::string& path,
                                             const TestOptions& options = {}) {
  return detail::as_assertion([&] { return check_cases(path, options); });
}

}  // namespace derail
