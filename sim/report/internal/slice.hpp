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
  /// The last few steps, each set off by the next. Empty if nothing set the failure off.
  std::vector<Place> chain;
  /// The failure cites operations, and the chain holds the last step of each instead.
  bool is_of_operations = false;

  [[nodiscard]] bool has(Place place) const { return distances[place] != unrelated; }
};

Slice causal_slice(const TraceLog& trace, const Failure& failure);

}  // namespace derail::detail
