#pragma once

#include <derail/sim/campaign/results.hpp>

#include <span>
#include <vector>

namespace derail::detail {

/// One point in time on the dashboard: a campaign, or several of one commit and label that ran
/// side by side, or that ran different scenarios, settings or shards on one day.
struct Night {
  std::vector<const campaign::Results*> campaigns;

  /// The results of one scenario, bug and settings are summed, and keep their worst judgement.
  std::vector<campaign::ScenarioResults> scenarios;

  [[nodiscard]] const campaign::Results& first() const { return *campaigns.front(); }
  /// Whether it has results of the same scenario, planted bug and settings that proved something.
  [[nodiscard]] bool tested(const campaign::ScenarioResults& scenario) const;
};

/// Oldest first. A campaign that is given twice counts once. `campaigns` must outlive the result.
std::vector<Night> nights_of(std::span<const campaign::Results> campaigns);

/// One cause of failure over all nights.
struct FailureHistory {
  enum class Status {
    fresh,  ///< In the latest night, and not when its scenario last ran before.
    still_there,
    known,      ///< It is still there or fresh, but is excused.
    unchecked,  ///< It was there when its scenario last ran, which was not the latest night.
    gone,       ///< Since the latest night, which is of another build.
    long_gone,
  };

  Status status = Status::fresh;
  const campaign::ScenarioResults* scenario = nullptr;
  const campaign::Cause* latest = nullptr;
  std::vector<std::size_t> nights;  ///< In which it was seen.
  std::size_t since = 0;            ///< The night in which it first came, or last came back.
  /// The latest night did not see it, but is of a build that has it.
  bool missed = false;
};

/// In the order of Status, and within one the most recently seen first.
std::vector<FailureHistory> failure_histories(std::span<const Night> nights);

/// The worst stored judgement of the latest night, unless that missed a failure of its own build.
campaign::Judgement latest_judgement(std::span<const Night> nights,
                                     std::span<const FailureHistory> failures);

}  // namespace derail::detail
