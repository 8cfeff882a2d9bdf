#pragma once

#include <derail/sim/report/internal/messages.hpp>
#include <derail/sim/world/run.hpp>

#include <cstdint>
#include <limits>
#include <vector>

namespace derail::detail {

/// The steps that could have led to a failure: those that happened before it, and the losses and
/// outages that kept something else from happening.
struct Slice {
  static constexpr std::uint32_t unrelated = std::numeric_limits<std::uint32_t>::max();
  /// The distance between a step and the one that directly set it off.
  static constexpr std::uint32_t one_link = 10;

  /// For each step, how far it is from the failure. Routine steps add next to nothing.
  std::vector<std::uint32_t> distances;
  /// The step that set the failure off. There is none if the run did not settle, or if the law
  /// cites operations.
  Place trigger = nowhere;

  [[nodiscard]] bool has(Place place) const { return distances[place] != unrelated; }
};

/// Tells whether the run failed to settle, so that no step set the failure off.
inline bool is_unsettled(const Failure& failure) {
  return failure.kind == Failure::Kind::stuck || failure.kind == Failure::Kind::out_of_budget;
}

Slice causal_slice(const TraceLog& trace, const Failure& failure);

}  // namespace derail::detail
