// Passes that take decisions away.

#include <derail/sim/engine/label.hpp>
#include <derail/sim/engine/text.hpp>
#include <derail/sim/shrink/internal/edits.hpp>
#include <derail/sim/shrink/internal/shrinker.hpp>
#include <derail/sim/world/faults/internal/fault_step.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>

namespace derail::detail {
namespace {

using Filter = bool (*)(const Decision&);
using GroupOf = std::function<std::string(const Decision&)>;

// Trying more groups or pairs than this costs more than it finds.
constexpr std::size_t most_groups = 48;

// Largest first. Decisions of the group "" stay.
void delete_groups(Shrinker& shrinker, const GroupOf& group_of) {
  std::map<std::string, std::size_t> sizes;
  for (const Decision& decision : shrinker.decisions()) ++sizes[group_of(decision)];
  sizes.erase("");
  std::vector<std::pair<std::string, std::size_t>> groups(sizes.begin(), sizes.end());
  std::ranges::stable_sort(groups, std::greater{}, [](const auto& group) { return group.second; });
  for (const auto& group : groups | std::views::take(most_groups)) {
    shrinker.attempt(without(shrinker.best(), [&](const Decision& decision) {
      return group_of(decision) == group.first;
    }));
  }
}

// Keeps only the few longest delays: those are faults, and the others are the usual latency.
void delete_short_delays(Shrinker& shrinker) {
  const auto delay_of = [](const Decision& decision) {
    return decision.outcome.amount.value_or(0ns);
  };
  std::vector<Duration> delays;
  for (const Decision& decision : shrinker.decisions()) {
    if (is_jitter(decision)) delays.push_back(delay_of(decision));
  }
  std::ranges::sort(delays, std::greater{});
  for (std::size_t kept = 0; kept < delays.size(); kept = 3 * kept + 1) {
    const auto is_short = [&](const Decision& decision) {
      return is_jitter(decision) && delay_of(decision) <= delays[kept];
    };
    if (shrinker.attempt(without(shrinker.best(), is_short))) return;
  }
}

// From the last chunk to the first, since a success leaves earlier decisions where they were.
void delete_each_chunk(Shrinker& shrinker, Filter filter, std::size_t parts) {
  const auto count = [&]() -> std::size_t {
    return std::ranges::count_if(shrinker.decisions(), filter);
  };
  const std::size_t length = (count() + parts - 1) / parts;
  for (std::size_t end = count(); end > 0;) {
    const std::size_t begin = end - std::min(end, length);
    std::size_t seen = 0;
    shrinker.attempt(without(shrinker.best(), [&](const Decision& decision) {
      if (!filter(decision)) return false;
      ++seen;
      return seen > begin && seen <= end;
    }));
    end = std::min(begin, count());
  }
}

std::optional<Time> end_of(const Decision& decision) {
  if (!decision.outcome.length) return std::nullopt;
  return time_of(decision) + *decision.outcome.length;
}

// One outage that lasts until the later one would have ended.
bool merge_outages(Shrinker& shrinker, std::size_t first, std::size_t second) {
  const Decision& earlier = shrinker.decisions()[first];
  const Decision& later = shrinker.decisions()[second];
  if (!earlier.outcome.length || is_parameter(later) || is_jitter(later) || is_operation(later)) {
    return false;
  }
  const Time end = end_of(later).value_or(time_of(later) + 1ms);
  if (end <= end_of(earlier)) return false;
  Draft merged = without(shrinker.best(), second);
  merged.decisions[first].outcome.length = end - time_of(earlier);
  return shrinker.attempt(merged);
}

// Lost messages of one link become one cut.
void cut_instead_of_drops(Shrinker& shrinker) {
  const auto link_of = [](const Decision& decision) {
    const bool dropped = kind_of_stream(decision.stream).kind == Kind::message_drop;
    return dropped ? std::string(split(decision.stream, "/")[1]) : "";
  };
  std::map<std::string, std::vector<Time>> drops;
  for (const Decision& decision : shrinker.decisions()) {
    drops[link_of(decision)].push_back(decision.taken_at);
  }
  drops.erase("");
  for (const auto& link : drops) {
    const std::vector<Time>& times = link.second;
    if (times.size() < 2) continue;
    Draft draft = without(
        shrinker.best(), [&](const Decision& decision) { return link_of(decision) == link.first; });
    const auto ends = split(link.first, name_separators);
    const FaultStep cut{.verb = FaultStep::Verb::cut_one_way,
                        .at = times.front(),
                        .length = times.back() - times.front() + 1us};
    draft.decisions.push_back(timed_fault_for(
        draft, Fault::partition, outcome_of(cut, std::string(ends[0]), std::string(ends[1]))));
    shrinker.attempt(draft);
  }
}

// How often failures need a decision of some kind.
enum class Need { hardly_ever, seldom, sometimes, often };

Need need_of(const Decision& decision) {
  using Verb = FaultStep::Verb;
  if (is_jitter(decision)) return Need::hardly_ever;
  const Category category = category_of(decision);
  if (category == Category::seed) return Need::seldom;
  if (category == Category::timed_fault) {
    const Verb verb = parse_fault_step(decision.outcome).verb;
    if (verb == Verb::jump) return Need::hardly_ever;
    return verb == Verb::clog || verb == Verb::pause ? Need::sometimes : Need::often;
  }
  if (category != Category::fault) return Need::often;
  const NamedOutcome* const outcome = named_outcome(decision);
  if (outcome == nullptr) return Need::hardly_ever;
  const bool stops_work = outcome->strike == Strike::crash || outcome->strike == Strike::error;
  return stops_work ? Need::often : Need::sometimes;
}

}  // namespace

// Most failures need only operations, crashes and cuts. Each later guess keeps more of the rest.
void delete_noise(Shrinker& shrinker) {
  for (const Need least : {Need::often, Need::sometimes, Need::seldom}) {
    const Draft draft = without(
        shrinker.best(), [&](const Decision& decision) { return need_of(decision) < least; });
    if (shrinker.attempt(draft, Matching::by_time) || shrinker.attempt(draft, Matching::by_index))
      return;
  }
}

void delete_kinds(Shrinker& shrinker) {
  delete_short_delays(shrinker);
  delete_groups(shrinker, [](const Decision& decision) -> std::string {
    if (is_parameter(decision)) return "";
    if (is_noise_line(decision)) return decision.stream;
    if (decision.outcome.at)
      return joined(split(decision.stream, "/") |
                    std::views::take(is_timed_fault(decision) ? 2 : 1));
    const auto parts = split(decision.stream, "/");
    return fmt::format("{} {}", parts.front(), parts.back());
  });
  delete_short_delays(shrinker);
}

void delete_nodes_and_streams(Shrinker& shrinker) {
  const std::vector<WorldFacts::NodeFacts> nodes = shrinker.world().nodes;
  // The later half of the nodes, then the later quarter, and so on; then each by itself.
  const auto delete_nodes = [&](std::span<const WorldFacts::NodeFacts> unwanted) {
    std::unordered_set<std::string_view> names;
    for (const WorldFacts::NodeFacts& node : unwanted) names.insert(node.name);
    shrinker.attempt(without(shrinker.best(), [&](const Decision& decision) {
      return std::ranges::any_of(split(decision.stream, "/>"),
                                 [&](std::string_view word) { return names.contains(word); });
    }));
  };
  for (std::size_t count = nodes.size() / 2; count > 1; count /= 2) {
    delete_nodes(std::span(nodes).last(count));
  }
  for (const WorldFacts::NodeFacts& node :
       nodes | std::views::reverse | std::views::take(most_groups)) {
    delete_nodes({&node, 1});
  }
  delete_groups(shrinker, [](const Decision& decision) {
    return is_parameter(decision) ? "" : decision.stream;
  });
}

void delete_chunks(Shrinker& shrinker) {
  constexpr std::array<Filter, 3> filters{
      [](const Decision& decision) { return !is_parameter(decision); },
      [](const Decision& decision) { return !is_parameter(decision) && !is_jitter(decision); },
      is_jitter};
  const std::size_t before = shrinker.size();
  for (std::size_t parts = 2; parts / 2 <= shrinker.size(); parts *= 2) {
    for (const Filter filter : filters) delete_each_chunk(shrinker, filter, parts);
    // The coarser passes are cheaper, and may work now.
    if (shrinker.size() > most_groups && shrinker.size() < before / 2) return;
  }
}

void merge_faults(Shrinker& shrinker) {
  if (shrinker.world().allowed[Fault::partition]) cut_instead_of_drops(shrinker);
  for (std::size_t first = 0; first < shrinker.size(); ++first) {
    for (std::size_t second = first + 1; second < std::min(shrinker.size(), first + most_groups);) {
      if (!merge_outages(shrinker, first, second)) ++second;
    }
  }
}

}  // namespace derail::detail
