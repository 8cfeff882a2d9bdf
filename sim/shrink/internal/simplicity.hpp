#pragma once

#include <derail/sim/shrink/internal/trial.hpp>

#include <compare>
#include <cstdint>
#include <string>
#include <utility>

namespace derail::detail {

/// A line of noise hides which draws matter, so it must replace more than this many to be simpler.
inline constexpr std::size_t lines_of_noise = 3;

/// The one meaning of "simpler": less is simpler, and earlier keys count first. None can fall for
/// ever, so shrinking ends.
struct Complexity {
  /// Decisions, settings and steps of a script. Each is a thing that the reader must explain.
  std::size_t lines = 0;
  /// The sum of the parameters that are numbers. Fewer nodes and smaller limits shorten the story.
  __uint128_t world = 0;
  /// Faults that are not plain. One at a set time misses once the code takes a little longer, and
  /// an error points to the handling of errors even where a crash would do.
  std::size_t oddness = 0;
  /// How often the drawn values may yet be shrunk. Only its generator knows what makes a value
  /// simpler, so each shrink counts as a gain. A value that stands without a recipe is finished.
  std::size_t shrinks_left = 0;
  /// How much there is to read: streams, words, and digits that are not round.
  std::uint64_t clutter = 0;
  /// The sum of all indexes, numbers and times, so that the failure comes early.
  __uint128_t magnitude = 0;
  /// This only breaks ties, in favour of the first nodes.
  std::pair<std::size_t, std::string> text;

  std::strong_ordering operator<=>(const Complexity&) const = default;
};

Complexity complexity_of(const Draft& draft);

}  // namespace derail::detail
