#pragma once

#include <derail/sim/engine/time.hpp>

#include <cstdint>
#include <string_view>

namespace derail {

/// The laws that only another process can judge, with their causes.
/// Causes of a crash: "segmentation fault", "abort" and other signals' names, "exit",
/// "undefined behaviour", or AddressSanitizer's word for it, such as "heap-use-after-free".
inline constexpr std::string_view no_crash_law = "the process does not crash";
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

struct Limits {
  /// How long one step of a run may take, in real time less that spent waiting for a core. A run
  /// that keeps stepping is bounded by its step budget instead, so long runs need no larger limit.
  Duration hang = 5s;
  /// How many bytes of resident memory one run may add.
  std::uint64_t memory = std::uint64_t{2} << 30;
};

}  // namespace derail
