#include <derail/assert.hpp>
#include <derail/sim/campaign/internal/store.hpp>
#include <derail/sim/campaign/results.hpp>
#include <derail/sim/case/target.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

namespace derail::campaign {
namespace {

// With paths and commands that work from outside the campaign's folder.
ScenarioResults located(ScenarioResults part, const std::string& program,
                        const std::string& folder) {
  for (Cause& cause : part.causes) {
    for (std::string* path : {&cause.case_path, &cause.page_path}) {
      if (!path->empty()) *path = path_in(folder, *path);
      if (!is_file(*path)) path->clear();
    }
    if (!cause.case_path.empty()) cause.replay = case_command(program, cause.case_path);
  }
  return part;
}

}  // namespace

std::vector<std::string> missing_shards(std::span<const Share> present) {
  std::map<std::uint64_t, std::set<std::uint64_t>> by_count;
  for (const Share share : present) by_count[share.count].insert(share.index);
  std::vector<std::string> missing;
  for (const auto& [count, indexes] : by_count) {
    for (std::uint64_t index = 0; index < count; ++index) {
      if (!indexes.contains(index)) missing.push_back(to_string({index, count}));
    }
  }
  return missing;
}

Totals totals_of(const RunResult& run) {
  const Evidence& evidence = run.evidence;
  const bool moved = run.events > 0 || evidence.operations_completed > 0;
  const bool active =
      run.failure ? moved
                  : !evidence.missed_essential && (moved || evidence.checked || evidence.chose);
  return {.runs = 1,
          .events = run.events,
          .digest = run.digest,
          .simulated = run.simulated,
          .faults = run.faults,
          .active_runs = active ? 1U : 0U,
          .operations_awaited = evidence.operations_awaited,
          .operations_completed = evidence.operations_completed,
          .inconclusive_runs = evidence.inconclusive && !run.failure ? 1U : 0U};
}

Totals& Totals::operator+=(const Totals& other) {
  runs += other.runs;
  events += other.events;
  digest += other.digest;
  cpu += other.cpu;
  simulated += other.simulated;
  active_runs += other.active_runs;
  operations_awaited += other.operations_awaited;
  operations_completed += other.operations_completed;
  inconclusive_runs += other.inconclusive_runs;
  for (const FaultInfo& info : all_faults) faults[info.fault] += other.faults[info.fault];
  return *this;
}

ScenarioResults& ScenarioResults::operator+=(const ScenarioResults& other) {
  totals += other.totals;
  for (const ProbeCount& probe : other.probes) count_probe(probes, probe.name, probe.runs);
  for (const ProbeCount& call : other.missing_calls)
    count_probe(missing_calls, call.name, call.runs);
  const auto size = [](const Cause& c) { return std::tuple(c.case_path.empty(), c.decisions); };
  for (const Cause& cause : other.causes) {
    Cause* const same = find_cause(causes, cause.law, cause.label);
    if (same == nullptr) {
      causes.push_back(cause);
      continue;
    }
    const std::uint64_t count = same->count + cause.count;
    // It is excused only as far as both sets of runs excused it.
    const auto known_until = std::min(same->known_until, cause.known_until);
    if (size(cause) < size(*same)) *same = cause;
    same->count = count;
    same->known_until = known_until;
  }
  return *this;
}

Totals Results::totals() const {
  Totals sum;
  for (const ScenarioResults& scenario : scenarios) sum += scenario.totals;
  return sum;
}

std::vector<std::string> Results::unreached() const {
  std::vector<std::string> names;
  for (const ScenarioResults& scenario : scenarios) {
    for (const ProbeCount& probe : scenario.probes) {
      if (probe.runs == 0) names.push_back(scenario.name + ": " + probe.name);
    }
  }
  return names;
}

std::string case_command(const std::string& program, const std::string& case_path) {
  const std::string not_an_option = case_path.starts_with('-') ? "./" + case_path : case_path;
  return shell_quoted(program) + " replay " + shell_quoted(not_an_option);
}

std::uint64_t ShardRecord::runs() const {
  std::uint64_t sum = 0;
  for (const TargetRecord& target : targets) sum += target.results.totals.runs;
  return sum;
}

void count_probe(std::vector<ProbeCount>& probes, std::string_view name, std::uint64_t runs) {
  const auto found = std::ranges::find(probes, name, &ProbeCount::name);
  if (found == probes.end()) return probes.push_back({std::string(name), runs});
  found->runs += runs;
}

Cause* find_cause(std::vector<Cause>& causes, std::string_view law, std::string_view label) {
  const auto found = std::ranges::find_if(
      causes, [&](const Cause& cause) { return cause.law == law && cause.label == label; });
  return found == causes.end() ? nullptr : &*found;
}

std::string to_string(Share share) { return fmt::format("{}/{}", share.index, share.count); }

Results results_of(const CampaignRecord& campaign, const std::string& folder) {
  DERAIL_ASSERT(!campaign.shards.empty());
  const ShardRecord& first = campaign.shards.front();
  Results results{.folder = folder,
                  .label = campaign.label,
                  .commit = campaign.commit,
                  .build = first.build,
                  .strategy = first.strategy,
                  .started = first.started,
                  .finished = true,
                  .fail_unreached = campaign.fail_unreached,
                  .judgement = campaign.judgement};
  std::map<std::string_view, std::size_t> place_of;
  for (const ShardRecord& shard : campaign.shards) {
    if (!shard.only_failures) {
      results.id += (results.id.empty() ? "" : "+") + shard.id;
      results.shares.push_back(shard.share);
      results.started = std::min(results.started, shard.started);
      results.elapsed = std::max(results.elapsed, shard.elapsed);
      results.finished = results.finished && shard.finished;
      if (campaign.merged && !shard.finished) {
        results.unfinished_shards.push_back(to_string(shard.share));
      }
    }
    for (const TargetRecord& target : shard.targets) {
      const ScenarioResults& part = target.results;
      const auto [place, is_new] = place_of.emplace(target.fingerprint, place_of.size());
      if (is_new) {
        results.scenarios.push_back({part.name, part.scenario, part.bug});
        results.scenarios.back().settings = part.settings;
      }
      results.scenarios[place->second] += located(part, shard.program, folder);
    }
  }
  for (std::size_t place = 0; place < results.scenarios.size(); ++place) {
    ScenarioResults& scenario = results.scenarios[place];
    if (place < campaign.scenario_judgements.size())
      scenario.judgement = campaign.scenario_judgements[place];
    std::ranges::sort(scenario.causes, {}, [](const Cause& c) { return std::tie(c.law, c.label); });
  }
  if (campaign.merged) results.missing_shards = missing_shards(results.shares);
  results.finished = results.finished && results.missing_shards.empty();
  return results;
}

std::vector<Results> read_results(const std::string& folder) {
  std::vector<Results> all;
  for (const CampaignRecord& campaign : Store(folder, Store::Access::read).load_all()) {
    all.push_back(results_of(campaign, folder));
  }
  std::ranges::stable_sort(all, {}, &Results::started);
  return all;
}

}  // namespace derail::campaign
