#pragma once

#include <derail/sim/shrink/internal/trial.hpp>

#include <compare>
#include <cstdint>
#include <string>

namespace derail::detail {

/// The one meaning of "simpler": less is simpler, and earlier members count first. None can fall
/// for ever, so shrinking ends.
struct Complexity {
  std::size_t entries = 0;       ///< Decisions, settings and steps of a script.
  std::size_t settings = 0;      ///< With the steps.
  __uint128_t world = 0;         ///< The sum of the parameters that are numbers, such as nodes.
  std::size_t timed_faults = 0;  ///< A fault that names what it strikes outlives more changes.
  std::size_t words = 0;         ///< In outcomes: each node of a cut, each `for` and `by`.
  std::size_t streams = 0;       ///< So that fewer nodes and links take part.
  std::uint64_t indexes = 0;
  std::uint64_t clutter = 0;  ///< How large, and how far from round, the times are.
  __uint128_t magnitude = 0;  ///< The sum of all numbers and times.
  std::size_t name_length = 0;
  std::string names;  ///< So that earlier nodes come first.

  std::strong_ordering operator<=>(const Complexity&) const = default;
};

Complexity complexity_of(const Draft& draft);

}  // namespace derail::detail
