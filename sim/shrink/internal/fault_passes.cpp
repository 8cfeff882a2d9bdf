// Passes that put a plainer fault in the place of another.

#include <derail/sim/engine/label.hpp>
#include <derail/sim/engine/text.hpp>
#include <derail/sim/shrink/internal/edits.hpp>
#include <derail/sim/shrink/internal/shrinker.hpp>
#include <derail/sim/world/faults/internal/fault_step.hpp>

#include <algorithm>
#include <map>
#include <ranges>

namespace derail::detail {
namespace {

constexpr std::size_t sites_each_way = 4;

// Those that `fits` takes: the last few before `time`, latest first, and then the first few after.
std::vector<Decision> sites_near(std::vector<Decision> sites, Time time, const auto& fits) {
  std::erase_if(sites, std::not_fn(fits));
  const auto middle = std::ranges::lower_bound(sites, time, {}, &Decision::taken_at);
  std::vector<Decision> near;
  const auto take = [&](auto some) {
    std::ranges::copy(some | std::views::take(sites_each_way), std::back_inserter(near));
  };
  take(std::span(sites.begin(), middle) | std::views::reverse);
  take(std::span(middle, sites.end()));
  return near;
}

// The crash or pause of one node, at a call, a probe or a delivery.
std::vector<Decision> strikes_instead(const FaultStep& step, const Survey& survey) {
  const Strike strike = step.verb == FaultStep::Verb::crash ? Strike::crash : Strike::pause;
  const auto fits = [&](const Decision& site) {
    return !strikes_at(site, strike, {}).empty() && normalized(node_of(site)) == step.left.phrase;
  };
  std::vector<Decision> faults;
  for (const Decision& site : sites_near(survey.fault_sites, step.at, fits)) {
    std::vector<Decision> here = strikes_at(site, strike, step.length);
    // Of a call that was over before the fault came, "after" is nearer than "before".
    if (site.taken_at < step.at) std::ranges::reverse(here);
    for (Decision& fault : here) {
      faults.push_back(fault);
      if (!step.length || site.taken_at >= step.at + *step.length) continue;
      fault.outcome.length = step.at + *step.length - site.taken_at;
      faults.push_back(std::move(fault));
    }
  }
  return faults;
}

// The loss or delay of one message, in place of a cut or a clog.
std::vector<Decision> message_faults_instead(const FaultStep& step, const Survey& survey,
                                             const WorldFacts& world) {
  const auto has = [](const FaultStep::Party& party, std::string_view node) {
    return std::ranges::count(split(party.phrase, " "), normalized(node)) > 0;
  };
  const auto fits = [&](const Decision& site) {
    if (kind_of_stream(site.stream).kind != Kind::message_drop) return false;
    const auto names = split(site.stream, name_separators);
    return (has(step.left, names[1]) && has(step.right, names[2])) ||
           (step.verb == FaultStep::Verb::cut && has(step.left, names[2]) &&
            has(step.right, names[1]));
  };
  const bool is_clog = step.verb == FaultStep::Verb::clog;
  if (!world.allowed[is_clog ? Fault::delay : Fault::loss]) return {};
  std::vector<Decision> faults = sites_near(survey.fault_sites, step.at, fits);
  for (Decision& site : faults) {
    site.outcome.what = drops[1].name;
    if (!is_clog) continue;
    site.stream.replace(site.stream.rfind('/') + 1, std::string::npos,
                        info_of(Kind::message_latency).aspect);
    site.outcome = {.amount = step.at + step.length.value_or(1s) - site.taken_at};
  }
  return faults;
}

void address_fault(Shrinker& shrinker, std::size_t position) {
  using Verb = FaultStep::Verb;
  const FaultStep step = parse_fault_step(shrinker.decisions()[position].outcome);
  const bool of_a_node = step.verb == Verb::crash || step.verb == Verb::pause;
  if (!of_a_node && step.right.phrase.empty()) return;
  Draft draft = shrinker.best();
  const Survey survey = shrinker.survey(without(draft, position));
  for (Decision& fault : of_a_node ? strikes_instead(step, survey)
                                   : message_faults_instead(step, survey, shrinker.world())) {
    draft.decisions[position] = std::move(fault);
    if (shrinker.attempt(draft, Matching::by_index)) return;
  }
}

// The crashes that would take a node down and bring it back as an error did. There are none if the
// node lived on.
std::vector<Decision> crashes_instead(const Decision& error, const Draft& draft,
                                      const Survey& survey) {
  const std::string node(node_of(error));
  std::vector<Survey::Turn> turns = survey.turns;
  std::erase_if(turns, [&](const auto& turn) { return turn.node != node; });
  const auto exit = std::ranges::find_if(
      turns, [&](const auto& turn) { return !turn.starts && turn.time >= error.taken_at; });
  if (exit == turns.end()) return {};
  const auto down_from = [&](Time time) -> std::optional<Duration> {
    if (exit + 1 == turns.end()) return std::nullopt;
    return std::max<Duration>((exit + 1)->time - time, 1ns);
  };
  std::vector<Decision> crashes = strikes_at(error, Strike::crash, down_from(exit->time));
  std::ranges::move(strikes_at(error, Strike::crash, down_from(error.taken_at)),
                    std::back_inserter(crashes));
  const FaultStep step{.at = exit->time, .length = down_from(exit->time)};
  crashes.push_back(timed_fault_for(draft, Fault::crash, outcome_of(step, node, "")));
  return crashes;
}

bool may_crash_instead(const Decision& decision, const WorldFacts& world) {
  const NamedOutcome* const outcome = named_outcome(decision);
  if (outcome == nullptr || outcome->strike != Strike::error || !world.allowed[Fault::crash] ||
      category_of(decision) != Category::fault)
    return false;
  const WorldFacts::NodeFacts* const node = world.node(node_of(decision));
  return node != nullptr && !node->spared;
}

bool is_crash(const Decision& decision) {
  if (is_timed_fault(decision))
    return parse_fault_step(decision.outcome).verb == FaultStep::Verb::crash;
  const NamedOutcome* const outcome = named_outcome(decision);
  return outcome != nullptr && outcome->strike == Strike::crash;
}

}  // namespace

// Among many crashes, often only the last does harm, and the others merely bring the node to that
// call again. Deleting any one of them moves the last, so this tries it alone, at its call's first
// use.
void keep_last_crash(Shrinker& shrinker) {
  constexpr std::ptrdiff_t many_crashes = 3;
  const Draft best = shrinker.best();
  if (std::ranges::count_if(best.decisions, is_crash) < many_crashes) return;
  const auto last = std::ranges::find_if(best.decisions | std::views::reverse, is_crash).base() - 1;
  std::vector<Decision> crashes{*last};
  if (is_timed_fault(*last)) {
    FaultStep step = parse_fault_step(last->outcome);
    step.length.reset();
    crashes = strikes_instead(step, shrinker.survey(without(best, last - best.decisions.begin())));
  }
  // What the crash did to the disk is decided at the same instant.
  Draft draft = without(best, [&](const Decision& decision) {
    const bool is_effect = category_of(decision) == Category::fault && !is_crash(decision) &&
                           decision.taken_at == time_of(*last);
    return !is_effect && !is_parameter(decision) && !is_operation(decision);
  });
  draft.decisions.emplace_back();
  for (Decision& crash : crashes | std::views::take(sites_each_way)) {
    draft.decisions.back() = std::move(crash);
    std::map<std::string, std::uint32_t> next_index;
    for (Decision& decision : draft.decisions) {
      if (is_fault(decision)) decision.index = next_index[decision.stream]++;
    }
    if (shrinker.attempt(draft, Matching::by_index)) return;
  }
}

// An error that only makes its node exit would send the reader to the handling of errors, when the
// bug is in recovery.
void crash_instead_of_errors(Shrinker& shrinker) {
  for (std::size_t position = shrinker.size(); position-- > 0 && !shrinker.is_out_of_effort();) {
    if (position >= shrinker.size() ||
        !may_crash_instead(shrinker.decisions()[position], shrinker.world()))
      continue;
    Draft draft = shrinker.best();
    for (Decision& crash :
         crashes_instead(draft.decisions[position], draft, shrinker.survey(draft))) {
      draft.decisions[position] = std::move(crash);
      if (shrinker.attempt(draft, Matching::by_index)) break;
    }
  }
}

// A fault at a set time strikes another step as soon as the code takes a little longer. This names
// what the fault strikes or follows instead, such as the second removal of a file.
void address_faults(Shrinker& shrinker) {
  for (std::size_t position = shrinker.size(); position-- > 0 && !shrinker.is_out_of_effort();) {
    if (position < shrinker.size() && is_timed_fault(shrinker.decisions()[position]))
      address_fault(shrinker, position);
  }
}

}  // namespace derail::detail
