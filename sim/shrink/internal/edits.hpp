#pragma once

#include <derail/sim/shrink/internal/trial.hpp>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

// What passes know of recorded decisions, and the changes that several of them make.
namespace derail::detail {

inline constexpr std::string_view duration_stream = "world/duration";
inline constexpr std::string_view script_key = "script";
std::vector<std::string_view> steps_of(std::string_view script);

/// The first part of its stream's name, such as "net", and the last, such as "drop".
std::string_view family_of(const Decision& decision);
std::string_view aspect_of(const Decision& decision);

inline bool is_parameter(const Decision& decision) { return family_of(decision) == "world"; }
inline bool is_timed_fault(const Decision& decision) { return family_of(decision) == "fault"; }
inline bool is_timed(const Decision& decision) { return decision.outcome.at.has_value(); }
/// Taken at some message, call or visit of the run, which its index names.
bool is_drawn(const Decision& decision);
/// A latency, an order or a clock's error. Most of a recording is these, and few of them matter.
bool is_jitter(const Decision& decision);

/// The time that it names, or else the time at which it was taken.
inline Time time_of(const Decision& decision) {
  return decision.outcome.at.value_or(decision.taken_at);
}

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
