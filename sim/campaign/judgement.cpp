#include <derail/assert.hpp>
#include <derail/sim/campaign/judgement.hpp>
#include <derail/sim/campaign/results.hpp>
#include <derail/sim/case/case.hpp>
#include <derail/sim/engine/text.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

namespace derail::campaign {
namespace {

using Kind = Judgement::Kind;

void raise_to(Judgement& judgement, Kind kind, const std::string& reason) {
  if (kind > judgement.kind) judgement = {kind, reason};
}

// A law that only calls `fail` is never counted as checked, so it is enough that things happened.
std::string why_nothing_is_proved(const ScenarioResults& scenario) {
  const Totals& totals = scenario.totals;
  if (totals.runs == 0) return "it had no runs, for want of seeds in its shard or of time";
  if (totals.inconclusive_runs > 0) {
    return fmt::format("a check gave up on {} of its {} runs", totals.inconclusive_runs,
                       totals.runs);
  }
  // A run in which anything happened is active, unless it missed an essential probe.
  if (totals.active_runs == 0 && totals.events + totals.operations_completed > 0) {
    return "no run reached its essential probes, such as a workload's first successful write";
  }
  if (totals.active_runs == 0) {
    std::uint64_t failed = 0;
    for (const Cause& cause : scenario.causes) failed += cause.count;
    return failed < totals.runs
               ? "nothing happened, and nothing was checked"
               : "every run ended on a known cause, at step 0 or by ending its process";
  }
  if (totals.operations_awaited > 0 && totals.operations_completed == 0) {
    return "its workload never got going: no run completed an operation";
  }
  return "";
}

std::string shards_are(const std::vector<std::string>& shards, std::string_view state) {
  return shards.size() == 1 ? fmt::format("shard {} is {}", shards.front(), state)
                            : fmt::format("shards {} are {}", joined(shards), state);
}

}  // namespace

std::string Results::shortfall() const {
  std::vector<std::string> reasons;
  if (!missing_shards.empty()) reasons.push_back(shards_are(missing_shards, "missing"));
  if (!unfinished_shards.empty()) reasons.push_back(shards_are(unfinished_shards, "unfinished"));
  return reasons.empty() && !finished ? "the campaign did not finish" : joined(reasons, ", and ");
}

Judgement judge(const ScenarioResults& scenario, bool fail_unreached) {
  for (const Cause& cause : scenario.causes) {
    if (!cause.known_until) return {Kind::failed, fmt::format("\"{}\" broke", cause.law)};
  }
  if (std::string why = why_nothing_is_proved(scenario); !why.empty()) {
    return {Kind::proved_nothing, std::move(why)};
  }
  const auto unreached = std::ranges::find(scenario.probes, 0U, &ProbeCount::runs);
  if (fail_unreached && unreached != scenario.probes.end()) {
    return {Kind::unreached, fmt::format("no run reached \"{}\"", unreached->name)};
  }
  return {scenario.causes.empty() ? Kind::held : Kind::known};
}

Judgement judge(const Case& found, const Replayed& replayed) {
  if (replayed.failure) return {Kind::failed, "a law broke"};
  if (replayed.unused.size() > found.allow_unreached) {
    return {Kind::proved_nothing,
            fmt::format("the run used only {} of the case's {} decisions",
                        found.decisions.size() - replayed.unused.size(), found.decisions.size())};
  }
  // The crash of a case may well cut its one operation short, so only a stuck one tells against it.
  Evidence evidence = replayed.evidence;
  evidence.missed_essential = false;
  Totals totals = totals_of({.events = replayed.events, .evidence = evidence});
  totals.operations_awaited = replayed.evidence.operations_stuck;
  return judge({.totals = totals});
}

void judge(Results& results) {
  Judgement& whole = results.judgement;
  whole = results.scenarios.empty() ? Judgement{Kind::proved_nothing, "it had no scenarios"}
                                    : Judgement{Kind::held};
  for (ScenarioResults& scenario : results.scenarios) {
    const Judgement& part = scenario.judgement = judge(scenario, results.fail_unreached);
    raise_to(whole, part.kind, part.passes() ? "" : scenario.name + ": " + part.reason);
  }
  if (!results.finished) raise_to(whole, Kind::incomplete, results.shortfall());
  DERAIL_ASSERT(whole.passes() == whole.reason.empty());
}

Judgement worst_of(std::span<const Results* const> campaigns) {
  DERAIL_ASSERT(!campaigns.empty());
  Judgement worst{Kind::held};
  std::map<std::pair<std::string, std::optional<std::string>>, std::vector<Share>> shares_of;
  for (const Results* results : campaigns) {
    raise_to(worst, results->judgement.kind, results->judgement.reason);
    for (const ScenarioResults& scenario : results->scenarios) {
      std::ranges::copy(results->shares,
                        std::back_inserter(shares_of[{scenario.name, scenario.settings}]));
    }
  }
  for (const auto& [scenario, shares] : shares_of) {
    const std::vector<std::string> missing = missing_shards(shares);
    if (!missing.empty()) raise_to(worst, Kind::incomplete, shards_are(missing, "missing"));
  }
  return worst;
}

}  // namespace derail::campaign
