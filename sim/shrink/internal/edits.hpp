#pragma once

#include <derail/sim/shrink/internal/trial.hpp>
#include <derail/sim/world/decisions/internal/kinds.hpp>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

// What passes know of recorded decisions, and the changes that several of them make.
namespace derail::detail {

inline constexpr std::string_view duration_stream = "world/duration";

inline Category category_of(const Decision& decision) {
  return kind_of_stream(decision.stream).category;
}
/// The node that a fault at this call, probe or delivery strikes.
std::string_view node_of(const Decision& site);
/// The ways in which `site` can crash or pause that node, earliest first. There may be none.
std::vector<Decision> strikes_at(const Decision& site, Strike strike,
                                 std::optional<Duration> length);
/// Equal for the sites of one node on one store, and for those of one link.
std::uint64_t owner_of(const Decision& site);

inline bool is_parameter(const Decision& decision) {
  return category_of(decision) == Category::parameter;
}
inline bool is_operation(const Decision& decision) {
  return category_of(decision) == Category::operation;
}
inline bool is_timed_fault(const Decision& decision) {
  return category_of(decision) == Category::timed_fault;
}
inline bool is_timed(const Decision& decision) { return decision.outcome.at.has_value(); }
/// Taken at some message, call or visit of the run, which its index names.
bool is_drawn(const Decision& decision);
/// A latency, an order or a clock's error. Most of a recording is these, and few of them matter.
bool is_jitter(const Decision& decision);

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

/// Numbers those decisions of each stream 0, 1, 2... in the draft's order.
Draft renumbered(Draft draft, bool (*which)(const Decision&));

/// The parts of its stream's name and the words of its outcome: where nodes are named.
std::vector<std::string_view> words_of(const Decision& decision);
Draft renamed(Draft draft, const std::function<std::string(std::string_view word)>& new_name);

/// Durations that a reader would rather see than `value`, which is not negative; best first.
std::vector<Duration> nicer_than(Duration value);

}  // namespace derail::detail
