#include <derail/sim/report/internal/nights.hpp>

#include <algorithm>
#include <map>
#include <tuple>

namespace derail::detail {
namespace {

using campaign::Cause;
using campaign::Results;
using campaign::ScenarioResults;
using Status = FailureHistory::Status;

bool belongs(const Results& next, const Night& night) {
  const Results& last = *night.campaigns.back();
  if (next.commit != last.commit || next.label != last.label) return false;
  // Starts are known to the second, so campaigns that follow each other can seem to overlap.
  if (next.started + std::chrono::seconds(1) < last.started + last.elapsed) return true;
  const auto day = [](const Results& one) { return floor<std::chrono::days>(one.started); };
  return day(next) == day(last) &&
         std::ranges::none_of(next.scenarios, [&](const auto& one) { return night.ran(one.name); });
}

void add_to(Night& night, const ScenarioResults& more) {
  const auto identity = [](const ScenarioResults& one) { return std::tie(one.name, one.bug); };
  const auto sum = std::ranges::find(night.scenarios, identity(more), identity);
  if (sum == night.scenarios.end()) return night.scenarios.push_back(more);
  *sum += more;
}

Status status_of(const FailureHistory& failure, std::span<const Night> nights) {
  const std::size_t latest = nights.size() - 1;
  const auto ran_between = [&](std::size_t after, std::size_t before) {
    return std::ranges::any_of(nights.first(before).subspan(after + 1), [&](const Night& night) {
      return night.ran(failure.scenario->name);
    });
  };
  const std::vector<std::size_t>& seen = failure.nights;
  if (seen.back() == latest) {
    const bool fresh = seen.size() == 1 || ran_between(seen[seen.size() - 2], latest);
    return fresh ? Status::fresh : Status::still_there;
  }
  if (ran_between(seen.back(), latest)) return Status::long_gone;
  return nights.back().ran(failure.scenario->name) ? Status::gone : Status::unchecked;
}

}  // namespace

bool Night::finished() const { return std::ranges::all_of(campaigns, &Results::finished); }

bool Night::ran(std::string_view scenario) const {
  return std::ranges::any_of(
      scenarios, [&](const auto& one) { return one.name == scenario && one.totals.runs > 0; });
}

std::vector<Night> nights_of(std::span<const Results> campaigns) {
  // Of two copies of a campaign, the one that got further.
  std::vector<const Results*> distinct;
  std::map<std::string_view, std::size_t> by_id;
  for (const Results& one : campaigns) {
    const auto [entry, added] = by_id.try_emplace(one.id, distinct.size());
    if (added) distinct.push_back(&one);
    if (one.totals().runs > distinct[entry->second]->totals().runs) distinct[entry->second] = &one;
  }
  std::multimap<std::chrono::sys_seconds, const Results*> in_order;
  for (const Results* one : distinct) in_order.emplace(one->started, one);

  std::vector<Night> nights;
  for (const auto& [started, one] : in_order) {
    if (nights.empty() || !belongs(*one, nights.back())) nights.emplace_back();
    nights.back().campaigns.push_back(one);
    for (const ScenarioResults& scenario : one->scenarios) add_to(nights.back(), scenario);
  }
  return nights;
}

std::vector<FailureHistory> failure_histories(std::span<const Night> nights) {
  std::map<std::array<std::string_view, 4>, FailureHistory> by_cause;
  for (std::size_t night = 0; night < nights.size(); ++night) {
    for (const ScenarioResults& scenario : nights[night].scenarios) {
      for (const Cause& cause : scenario.causes) {
        FailureHistory& failure = by_cause[{scenario.name, scenario.bug, cause.law, cause.label}];
        failure.scenario = &scenario;
        failure.latest = &cause;
        failure.nights.push_back(night);
      }
    }
  }
  std::multimap<std::pair<Status, std::size_t>, FailureHistory*> in_order;
  for (auto& [key, failure] : by_cause) {
    failure.status = status_of(failure, nights);
    in_order.emplace(std::pair(failure.status, nights.size() - failure.nights.back()), &failure);
  }
  std::vector<FailureHistory> failures;
  failures.reserve(in_order.size());
  for (const auto& [key, failure] : in_order) failures.push_back(std::move(*failure));
  return failures;
}

}  // namespace derail::detail
