#pragma once

#include <derail/sim/case/target.hpp>
#include <derail/sim/isolation/process_laws.hpp>
#include <derail/sim/shrink/internal/trial.hpp>

#include <optional>

namespace derail::detail {

/// How hard to look for a run that differs.
struct Repeats {
  int count = 2;
  /// Runs of the seeds just before this one come between the repeats, to leave their state.
  /// It also picks how the heap is shuffled.
  std::uint64_t after_seed = 0;
  std::optional<std::uint64_t> digest;  ///< What an earlier run gave.
};

/// Makes a run in a fresh process, then repeats it in another, each time on a shuffled heap.
/// Gives a failure of `determinism_law` at the first step that differs.
std::optional<Failure> first_difference(const Target& target, const Job& job,
                                        const Repeats& repeats, const Limits& limits,
                                        const Checkpoint& checkpoint);

Failure nondeterminism(std::string expected, std::string actual);

/// "law: cause", for messages.
std::string headline(const Failure& failure);

}  // namespace derail::detail
