#pragma once

#include <derail/sim/case/target.hpp>

#include <cstdint>
#include <optional>
#include <string>

namespace derail {

struct ScoreOptions {
  /// Each trial starts this many seeds after the one before.
  static constexpr std::uint64_t seeds_a_trial = 1'000'000'000;

  std::uint64_t trials = 5;
  std::uint64_t first_seed = 0;
  Duration cpu_time = 10s;     ///< For each trial.
  Duration shrink_time = 30s;  ///< With none, cases are not shrunk.
};

/// How well a search does on one planted bug.
struct SearchScore {
  std::uint64_t found = 0;  ///< In how many trials.
  /// To the first failure. A miss counts as the whole budget.
  double median_cpu_seconds = 0;
  double median_runs = 0;

  /// Over the trials that found it.
  struct Cases {
    double median_decisions = 0;
    std::uint64_t most_decisions = 0;
    double median_seconds = 0;
    std::uint64_t fail_without_bug = 0;
  };
  std::optional<Cases> cases;
  std::string law;  ///< That the first finding broke.
};

SearchScore score_bug(const Target& target, const ScoreOptions& options);

}  // namespace derail
