#pragma once

#include <derail/sim/search/strategy.hpp>
#include <derail/sim/sim.hpp>

#include <gtest/gtest.h>

#include <map>
#include <string>
#include <vector>

// Ways to run a world, for the tests of what lives on a disk.
namespace derail::testing {

inline std::string failure_text(const RunResult& result) {
  if (!result.failure) return "";
  const auto& [cause, expected, actual] = result.failure->violation;
  return fmt::format("{}: {}: expected {}, got {}", result.failure->law, cause, expected, actual);
}

/// Runs seeds from 0, expects each to pass, and expects every probe to be reached by one.
/// The sum of their digests goes into the test's XML report, for comparing two compilers.
inline void expect_sound(const Setup& setup, std::uint64_t seeds, const Settings& settings = {}) {
  std::uint64_t digest = 0;
  std::map<std::string, bool> reached;
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    const RunResult result = run_seed(setup, settings, find_strategy(), seed);
    EXPECT_EQ(failure_text(result), "") << "seed " << seed;
    if (result.failure) return;
    digest += result.digest;
    for (const ProbeResult& probe : result.probes) reached[probe.name] |= probe.reached;
  }
  for (const auto& [name, was] : reached) EXPECT_TRUE(was) << "never reached: " << name;
  ::testing::Test::RecordProperty("digest", std::to_string(digest));
}

/// The first failure among the seeds, or "".
inline std::string first_failure(const Setup& setup, std::uint64_t seeds,
                                 std::string_view saying = "", const Settings& settings = {}) {
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    const RunResult result = run_seed(setup, settings, find_strategy(), seed);
    if (result.failure && failure_text(result).find(saying) != std::string::npos) {
      return failure_text(result);
    }
  }
  return "";
}

/// A search, a traced search and a replay of its decisions, through their text, must be one run.
inline void expect_replays(const Setup& setup, std::uint64_t seeds) {
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    DecisionList listed;
    std::vector<std::string> steps;
    std::size_t next = 0;
    const auto line = [](const Step& step) {
      return fmt::format("{} {} {} {:x}", to_string(step.time), step.node, step.text, step.digest);
    };
    const auto record = [&](const Decision& taken) {
      const Outcome outcome = parse_outcome(to_string(taken.outcome));
      listed.decisions.push_back({taken.stream, taken.index, outcome});
    };
    const auto keep = [&](const Step& step) { steps.push_back(line(step)); };
    const auto compare = [&](const Step& step) {
      if (::testing::Test::HasFailure() || next == steps.size()) return;
      EXPECT_EQ(line(step), steps[next++]) << "seed " << seed;
    };
    const std::uint64_t digest = run_seed(setup, {}, find_strategy(), seed).digest;
    ASSERT_EQ(run_seed(setup, {}, find_strategy(), seed, {record, keep}).digest, digest) << seed;
    const RunResult replayed = simulate(setup, {}, listed, {.on_step = compare});
    ASSERT_EQ(replayed.digest, digest) << "seed " << seed;
    ASSERT_EQ(replayed.unused.size(), 0) << "seed " << seed;
  }
}

struct Listed {
  std::string stream, outcome;
  std::uint32_t index = 0;
};

/// Replays just these decisions, expects all to be taken and all laws to hold, and gives the trace.
inline std::vector<std::string> replay(const Setup& setup, const std::vector<Listed>& listed = {},
                                       const Settings& settings = {}) {
  DecisionList list;
  for (const auto& [stream, outcome, index] : listed) {
    list.decisions.push_back({stream, index, parse_outcome(outcome)});
  }
  std::vector<std::string> trace;
  const RunResult result = simulate(setup, settings, list, {.on_step = [&](const Step& step) {
                                      trace.push_back(step.node + ' ' + step.text);
                                    }});
  EXPECT_EQ(failure_text(result), "");
  for (const UnusedDecision& unused : result.unused) {
    ADD_FAILURE() << "unused: " << listed[unused.position].stream << ' ' << unused.misfit;
  }
  return trace;
}

}  // namespace derail::testing
