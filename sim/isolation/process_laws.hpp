#pragma once

#include <derail/sim/engine/time.hpp>

#include <cstdint>
#include <string_view>

namespace derail {

/// These are the laws that only another process can judge, with their causes. The cause of a crash
/// is a signal's name, "stack overflow", "exit", "closed descriptors", "undefined behaviour", or
/// AddressSanitizer's word, such as "heap-use-after-free". An abort or a trap goes on to name its
/// function and what it printed, as in "abort in Ledger::add: assert(sum >= 0)".
inline constexpr std::string_view no_crash_law = "the process does not crash";
inline constexpr std::string_view stack_overflow_cause = "stack overflow";
inline constexpr std::string_view no_hang_law = "every step returns";
inline constexpr std::string_view hang_cause = "hang";
inline constexpr std::string_view memory_law = "memory stays within its limit";
inline constexpr std::string_view memory_cause = "runaway memory";
inline constexpr std::string_view determinism_law = "a run repeats exactly";
inline constexpr std::string_view nondeterminism_cause = "nondeterminism";

/// Whether it is one of those four.
inline bool is_process_law(std::string_view law) {
  return law == no_crash_law || law == no_hang_law || law == memory_law || law == determinism_law;
}

/// Whether a cause that is `written` in a file stands for this one. Letter case and spacing do not
/// matter. For a crash the start is enough, so "abort" stands for every abort, and
/// "abort in Ledger::add" for all in that function.
bool names_cause(std::string_view written, std::string_view law, std::string_view cause);

struct Limits {
  /// How long one step of a run may take, in real time less that spent waiting for a core. A run
  /// that keeps stepping is bounded by its step budget instead, so long runs need no larger limit.
  Duration hang = 5s;
  /// How many bytes of resident memory one run may add.
  std::uint64_t memory = std::uint64_t{2} << 30;
};

}  // namespace derail
