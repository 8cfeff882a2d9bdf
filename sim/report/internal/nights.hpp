#pragma once

#include <derail/sim/campaign/results.hpp>

#include <span>
#include <vector>

namespace derail::detail {

/// One point in time on the dashboard: a campaign, or several of one commit and label that ran
/// side by side, or that ran different scenarios on one day.
struct Night {
  std::vector<const campaign::Results*> campaigns;

  /// With the results of one scenario and bug summed.
  std::vector<campaign::ScenarioResults> scenarios;

  [[nodiscard]] const campaign::Results& first() const { return *campaigns.front(); }
  [[nodiscard]] bool finished() const;
  [[nodiscard]] bool ran(std::string_view scenario) const;
};

/// Oldest first. A campaign that is given twice counts once. `campaigns` must outlive the result.
std::vector<Night> nights_of(std::span<const campaign::Results> campaigns);

/// One cause of failure over all nights.
struct FailureHistory {
  enum class Status {
    fresh,  ///< In the latest night, and not when its scenario last ran before.
    still_there,
    unchecked,  ///< It was there when its scenario last ran, which was not the latest night.
    gone,       ///< Since the latest night.
    long_gone,
  };

  Status status = Status::fresh;
  const campaign::ScenarioResults* scenario = nullptr;
  const campaign::Cause* latest = nullptr;
  std::vector<std::size_t> nights;  ///< In which it was seen.
};

/// In the order of Status, and within one the most recently seen first.
std::vector<FailureHistory> failure_histories(std::span<const Night> nights);

}  // namespace derail::detail
