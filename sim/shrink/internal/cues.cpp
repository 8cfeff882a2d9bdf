#include <derail/sim/engine/text.hpp>
#include <derail/sim/shrink/internal/cues.hpp>

#include <algorithm>
#include <map>

namespace derail::detail {
namespace {

// The kind of a call, message or probe, and its label.
std::uint64_t family_of(const Decision& site) {
  const KindInfo& kind = kind_of_stream(site.stream);
  const auto parts = split(site.stream, "/");
  return combine(place(kind.kind), hash_name(parts[parts.size() - (kind.aspect.empty() ? 1 : 2)]));
}

bool are_peers(std::string_view one, std::string_view other, const WorldFacts& world) {
  const WorldFacts::NodeFacts* const first = world.node(one);
  const WorldFacts::NodeFacts* const second = world.node(other);
  return first != nullptr && second != nullptr && first->first_peer == second->first_peer;
}

}  // namespace

// A fault's cue is the step of its node that is least likely to have come so shortly before it by
// chance. Heartbeats come just before everything, so they are the cue of nothing.
Cues::Cues(Shrinker& shrinker, Draft& draft) : shrinker_(&shrinker) {
  if (std::ranges::none_of(draft.decisions, is_timed_fault)) return;
  std::vector<Decision> sites = shrinker.fault_sites_of(draft);
  std::map<std::uint64_t, std::int64_t> counts;
  for (const Decision& site : sites) ++counts[family_of(site)];
  const Duration span = sites.empty() ? 0ns : sites.back().taken_at.time_since_epoch();
  const Duration hop = shrinker.world().of_messages.longest_usual;

  for (Decision& fault : draft.decisions) {
    if (!is_timed_fault(fault)) continue;
    fault.index = static_cast<std::uint32_t>(of_timed_faults_.size());
    std::optional<Cue>& cue = of_timed_faults_.emplace_back();
    const std::string node = subject_of(fault, shrinker.world());
    __int128_t least_chance = span.count();
    const auto end = std::ranges::upper_bound(sites, time_of(fault), {}, &Decision::taken_at);
    for (auto site = std::make_reverse_iterator(end); site != sites.rend(); ++site) {
      const Duration delay = time_of(fault) - site->taken_at;
      if (delay.count() >= least_chance) break;
      const std::uint64_t family = family_of(*site);
      const __int128_t chance = __int128_t{counts[family]} * (delay + hop).count();
      if (chance >= least_chance || node_of(*site) != node) continue;
      least_chance = chance;
      cue = {family, delay};
    }
  }
}

bool Cues::follow(Mutator::Mutant& mutant, Mutator& mutator) const {
  constexpr std::size_t most_faults = 12;
  std::vector<Decision>& decisions = mutant.draft.decisions;
  std::ranges::stable_sort(decisions, {}, time_of);
  std::vector<std::size_t> positions;
  Time earliest{};
  for (std::size_t position = 0; position < decisions.size(); ++position) {
    const Decision& decision = decisions[position];
    if (!is_fault(decision)) continue;
    if (time_of(decision) < mutant.from) {
      earliest = time_of(decision);
    } else if (cue_of(decision)) {
      positions.push_back(position);
    }
  }
  if (positions.empty() || positions.size() > most_faults) return false;

  const WorldFacts world = shrinker_->world();
  for (const std::size_t position : positions) {
    const Decision fault = decisions[position];
    const Cue cue = *cue_of(fault);
    const std::string node = subject_of(fault, world);
    const Time expected = std::max(earliest, time_of(fault) - cue.delay);
    std::vector<Decision> sites = sites_before(mutant.draft, position);
    std::erase_if(sites, [&](const Decision& site) {
      return site.taken_at < earliest || family_of(site) != cue.family ||
             !are_peers(subject_of(site, world), node, world);
    });
    if (sites.empty()) return false;
    const Decision site = std::ranges::min(
        sites, {}, [&](const Decision& one) { return std::chrono::abs(one.taken_at - expected); });

    mutator.swap(mutant.draft, node, subject_of(site, world),
                 [&](const Decision& decision) { return time_of(decision) >= expected; });
    mutant.draft = warped(std::move(mutant.draft), expected, site.taken_at);
    if (!is_timed(fault))
      decisions[position] = {site.stream, site.index, fault.outcome, site.taken_at};
    earliest = site.taken_at + 1ns;
  }
  return true;
}

// A fault at a call, message or probe is its own cue.
std::optional<Cues::Cue> Cues::cue_of(const Decision& fault) const {
  return is_timed(fault) ? of_timed_faults_.at(fault.index) : Cue{family_of(fault)};
}

// The run without the faults from `position` on. It goes on for a while, since the cue may be late.
std::vector<Decision> Cues::sites_before(const Draft& draft, std::size_t position) const {
  const Time time = time_of(draft.decisions[position]);
  std::size_t seen = 0;
  Draft before = without(draft, [&](const Decision& decision) {
    const bool is_later = seen++ >= position;
    return is_fault_phase(decision) || (is_later && (is_fault(decision) || is_operation(decision)));
  });
  Duration wait = 0ns;
  for (const Decision& decision : draft.decisions) {
    if (is_fault(decision)) wait = std::max(wait, decision.outcome.length.value_or(0ns));
  }
  before.decisions.push_back(
      fault_phase_of(time.time_since_epoch() + std::clamp<Duration>(wait, 500ms, 2s)));
  return shrinker_->fault_sites_of(before);
}

}  // namespace derail::detail
