#pragma once

#include <derail/sim/shrink/internal/trial.hpp>
#include <derail/sim/world/decisions/internal/kinds.hpp>
#include <derail/sim/world/values/generated_value.hpp>

#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// What passes know of recorded decisions, and the changes that several of them make.
namespace derail::detail {

inline Category category_of(const Decision& decision) {
  return kind_of_stream(decision.stream).category;
}
/// Gives null if its kind has no such outcome.
const NamedOutcome* named_outcome(const Decision& decision);
/// Gives nothing unless the decision is a drawn value that says how its generator came to it.
std::optional<Recipe> recipe_of(const Decision& decision);
/// The node that makes this choice, or that a fault at this call, probe or delivery strikes.
std::string_view node_of(const Decision& site);
/// The ways in which `site` can crash or pause that node, earliest first. There may be none.
std::vector<Decision> strikes_at(const Decision& site, Strike strike,
                                 std::optional<Duration> length);
/// Equal for the sites of one node on one store, and for those of one link.
std::uint64_t owner_of(const Decision& site);

inline bool is_parameter(const Decision& decision) {
  return category_of(decision) == Category::parameter;
}
inline bool is_fault_phase(const Decision& decision) {
  return kind_of_stream(decision.stream).kind == Kind::fault_phase;
}
inline bool is_noise_line(const Decision& decision) {
  return category_of(decision) == Category::noise;
}
/// A parameter, a clock's error or a line of noise: it holds for the whole run.
bool shapes_the_world(const Decision& decision);
inline bool is_operation(const Decision& decision) {
  return category_of(decision) == Category::operation;
}
inline bool is_timed_fault(const Decision& decision) {
  return category_of(decision) == Category::timed_fault;
}
inline bool is_fault(const Decision& decision) {
  const Category category = category_of(decision);
  return category == Category::fault || category == Category::timed_fault;
}
inline bool is_timed(const Decision& decision) { return decision.outcome.at.has_value(); }
/// Taken at some message, call or visit of the run, which its index names.
bool is_drawn(const Decision& decision);
/// A latency, an order or a clock's error. Most of a recording is these, and few of them matter.
bool is_jitter(const Decision& decision);
/// A line of noise could roll it.
bool is_noise(const Decision& decision);

/// Those that bound the delays of this kind.
inline const WorldFacts::Latencies& latencies_of(const KindInfo& kind, const WorldFacts& world) {
  const bool of_a_call = kind.roll == Roll::call_latency || kind.roll == Roll::call_fault;
  return of_a_call ? world.of_calls : world.of_messages;
}

/// The seeds that shrinking makes up are short, so that a case reads well.
inline constexpr std::int64_t largest_noise_seed = 9999;

Decision fault_phase_of(Duration length);
/// A fault at a set time, with an index that the draft does not use.
Decision timed_fault_for(const Draft& draft, Fault fault, Outcome outcome);

/// The time that it names, or else the time at which it was taken.
inline Time time_of(const Decision& decision) {
  return decision.outcome.at.value_or(decision.taken_at);
}

/// Equal for drafts that run alike under that way of matching.
std::uint64_t fingerprint(const Draft& draft, Matching matching);

Draft without(const Draft& draft, const std::function<bool(const Decision&)>& unwanted);
Draft without(Draft draft, std::size_t position);

/// Moves the start and the end of everything. `moved` must keep times in order.
Draft retimed(Draft draft, const std::function<Time(Time)>& moved);
/// Moves everything from `from` on so that it begins at `to`. What lasts across changes length.
Draft warped(Draft draft, Time from, Time to);

/// Lists each operation that had to wait for its node at the time when it began, so that it no
/// longer depends on what kept the node busy. The fault phase may then end later.
Draft pinned(Draft draft);
/// Lists the end of the fault phase, so that it no longer follows the last time that is listed.
Draft with_fault_phase(Draft draft);

/// Numbers those decisions of each stream 0, 1, 2... in the draft's order.
Draft renumbered(Draft draft, bool (*which)(const Decision&));

/// The parts of its stream's name and the words of its outcome: where nodes are named.
std::vector<std::string_view> words_of(const Decision& decision);
/// The node that a decision is mostly about: the one that a cut sets apart, or that a fault at a
/// site would strike, or else the first that it names. Gives "" if there is none.
std::string subject_of(const Decision& decision, const WorldFacts& world);

/// New names for old ones.
using Renaming = std::map<std::string, std::string, std::less<>>;
void rename(Decision& decision, const Renaming& names);
Draft renamed(Draft draft, const Renaming& names);
/// Swaps two nodes, and the stores on which they make the same calls among `draws`.
Renaming swap_of(const std::string& one, const std::string& other, std::span<const Decision> draws);

/// Durations that a reader would rather see than `value`, which is not negative; best first.
std::vector<Duration> nicer_than(Duration value);

}  // namespace derail::detail
