#include <derail/assert.hpp>
#include <derail/sim/engine/text.hpp>
#include <derail/sim/report/internal/nights.hpp>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

namespace derail::detail {
namespace {

using campaign::Cause;
using campaign::Judgement;
using campaign::Results;
using campaign::ScenarioResults;
using Status = FailureHistory::Status;

bool may_share_settings(const ScenarioResults& one, const ScenarioResults& other) {
  return !one.settings || !other.settings || one.settings == other.settings;
}

bool belongs(const Results& next, const Night& night) {
  const Results& last = *night.campaigns.back();
  if (next.commit != last.commit || next.label != last.label) return false;
  // Starts are known to the second, so campaigns that follow each other can seem to overlap.
  if (next.started + std::chrono::seconds(1) < last.started + last.elapsed) return true;
  const auto day = [](const Results& one) { return floor<std::chrono::days>(one.started); };
  const auto repeats = [&](const Results* earlier) {
    const bool same_build = next.build == earlier->build;
    const bool other_shard = same_build && next.shares.size() == 1 && earlier->shares.size() == 1 &&
                             next.shares[0].count == earlier->shares[0].count &&
                             next.shares != earlier->shares;
    const auto alike = [&](const ScenarioResults& one, const ScenarioResults& other) {
      const bool other_settings =
          same_build && one.bug == other.bug && !may_share_settings(one, other);
      return one.name == other.name && !other_settings;
    };
    return !other_shard && std::ranges::find_first_of(next.scenarios, earlier->scenarios, alike) !=
                               next.scenarios.end();
  };
  return day(next) == day(last) && std::ranges::none_of(night.campaigns, repeats);
}

void add_to(Night& night, const ScenarioResults& more) {
  const auto identity = [](const ScenarioResults& one) {
    return std::tie(one.name, one.bug, one.settings);
  };
  const auto sum = std::ranges::find(night.scenarios, identity(more), identity);
  if (sum == night.scenarios.end()) return night.scenarios.push_back(more);
  *sum += more;
  if (more.judgement.kind > sum->judgement.kind) sum->judgement = more.judgement;
}

// A later campaign of a build that failed cannot have fixed anything: at best it was lucky.
void set_status(FailureHistory& failure, std::span<const Night> nights) {
  const std::vector<std::size_t>& seen = failure.nights;
  const ScenarioResults& scenario = *failure.scenario;
  std::set<std::string_view> failed_builds;
  for (const std::size_t night : seen) {
    for (const Results* results : nights[night].campaigns) failed_builds.insert(results->build);
  }
  const auto has_failed_build = [&](const Night& night) {
    return std::ranges::any_of(
        night.campaigns, [&](const Results* one) { return failed_builds.contains(one->build); });
  };
  const std::size_t latest = nights.size() - 1;
  const auto cleared_between = [&](std::size_t before, std::size_t after) {
    return std::ranges::any_of(nights.first(after).subspan(before + 1), [&](const Night& night) {
      return night.tested(scenario) && !has_failed_build(night);
    });
  };
  std::size_t streak = seen.size() - 1;
  while (streak > 0 && !cleared_between(seen[streak - 1], seen[streak])) --streak;
  failure.since = seen[streak];
  const bool tested = nights.back().tested(scenario);
  // A planted bug is no failure of a night that is not about it.
  failure.missed =
      seen.back() != latest && has_failed_build(nights.back()) && (tested || scenario.bug.empty());
  if (seen.back() == latest) {
    failure.status = failure.since == latest ? Status::fresh : Status::still_there;
  } else if (failure.missed) {
    failure.status = tested ? Status::still_there : Status::unchecked;
  } else if (cleared_between(seen.back(), latest)) {
    failure.status = Status::long_gone;
  } else {
    failure.status = tested ? Status::gone : Status::unchecked;
  }
  if (failure.status <= Status::still_there && failure.latest->known_until)
    failure.status = Status::known;
}

}  // namespace

bool Night::tested(const ScenarioResults& scenario) const {
  return std::ranges::any_of(scenarios, [&](const ScenarioResults& one) {
    return one.name == scenario.name && one.bug == scenario.bug &&
           may_share_settings(one, scenario) &&
           one.judgement.kind != Judgement::Kind::proved_nothing;
  });
}

std::vector<Night> nights_of(std::span<const Results> campaigns) {
  // Of two copies of a campaign, the one that got further, or else the one judged worse.
  std::vector<const Results*> distinct;
  std::map<std::string_view, std::size_t> by_id;
  for (const Results& one : campaigns) {
    const auto [entry, added] = by_id.try_emplace(one.id, distinct.size());
    if (added) distinct.push_back(&one);
    const auto rank = [](const Results& copy) {
      return std::tuple(copy.totals().runs, copy.finished, copy.judgement.kind);
    };
    if (rank(one) > rank(*distinct[entry->second])) distinct[entry->second] = &one;
  }
  // A shard that is given beside its merge counts only there, unless it has gone on since.
  std::set<std::string_view> merged;
  for (const Results* one : distinct) {
    const std::vector<std::string_view> shards = split(one->id, "+");
    if (shards.size() > 1 && one->unfinished_shards.empty())
      merged.insert(shards.begin(), shards.end());
  }
  std::erase_if(distinct, [&](const Results* one) { return merged.contains(one->id); });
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
        // One night can see it under several settings. A sighting that fails the night is shown.
        const bool again = !failure.nights.empty() && failure.nights.back() == night;
        if (again && !failure.latest->known_until) continue;
        failure.scenario = &scenario;
        failure.latest = &cause;
        if (!again) failure.nights.push_back(night);
      }
    }
  }
  std::multimap<std::pair<Status, std::size_t>, FailureHistory*> in_order;
  for (auto& [key, failure] : by_cause) {
    set_status(failure, nights);
    in_order.emplace(std::pair(failure.status, nights.size() - failure.nights.back()), &failure);
  }
  std::vector<FailureHistory> failures;
  failures.reserve(in_order.size());
  for (const auto& [key, failure] : in_order) failures.push_back(std::move(*failure));
  return failures;
}

campaign::Judgement latest_judgement(std::span<const Night> nights,
                                     std::span<const FailureHistory> failures) {
  DERAIL_ASSERT(!nights.empty());
  const campaign::Judgement stored = campaign::worst_of(nights.back().campaigns);
  const bool missed = std::ranges::any_of(failures, [](const FailureHistory& failure) {
    return failure.missed && !failure.latest->known_until;
  });
  return missed && stored.kind != Judgement::Kind::failed
             ? Judgement{Judgement::Kind::failed,
                         "an earlier campaign of this same build failed, although the "
                         "latest did not"}
             : stored;
}

}  // namespace derail::detail
