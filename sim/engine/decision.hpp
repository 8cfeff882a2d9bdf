#pragma once

#include <derail/sim/engine/time.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace derail {

/// What a decision came to. Its text is what a case file holds:
/// `3`, `40ms`, `dropped`, `at 12ms`, `lands late by 2s`, `crash b at 1.2s for 300ms`.
/// A shrinker can lower each part without knowing what the decision is about.
struct Outcome {
  std::string what;
  std::optional<std::int64_t> number;
  std::optional<Duration> amount;
  std::optional<Time> at;
  std::optional<Duration> length;

  bool operator==(const Outcome&) const = default;
};

std::string to_string(const Outcome& outcome);

/// Takes the `at`, `for` and `by` parts in any order. Throws InputError.
Outcome parse_outcome(std::string_view text);

/// A decision that differs from its simplest value, and its address.
struct Decision {
  std::string stream;
  std::uint32_t index = 0;
  Outcome outcome;

  /// When a recorded run took it, and how many draws its stream had already made at that
  /// instant. Only Matching::by_time reads these; case files do not hold them.
  Time taken_at{};
  std::uint32_t draws_before = 0;
};

/// Gives the same key for any two spellings of one stream's name.
std::uint64_t stream_key(std::string_view stream);

/// How a replay finds the draw that a listed decision belongs to.
enum class Matching {
  by_index,
  /// By the first draw of its stream at or after `taken_at`, unless a later decision names that
  /// draw's very moment. Removing an operation shifts the indexes of later messages and calls
  /// but not their times, so recording such a replay renumbers a case. Operations and timed
  /// faults still go by index.
  by_time,
};

/// Every decision of a replay that is not at its simplest value.
struct DecisionList {
  std::vector<Decision> decisions;
  Matching matching = Matching::by_index;
};

/// A listed decision that a replay did not take.
struct UnusedDecision {
  std::size_t position = 0;  ///< It is the place in the list.
  std::string misfit;        ///< It says what is allowed there, and is empty if it was not reached.
};

}  // namespace derail
