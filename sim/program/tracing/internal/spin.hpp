#pragma once

#include <derail/sim/program/tracing/internal/tracee.hpp>

// A thread may wait for another in a loop that makes no system call. Since one thread runs at a
// time, it must be preempted, and at a place that is the same in every run.
namespace derail::kernel {

/// A loop that changes nothing: each round leaves the registers and the memory as they were.
struct Spin {
  std::size_t instructions;  ///< Those of one round.
};

/// Steps the thread, looking for a spin of at most that many instructions. If it finds one, it
/// leaves the thread in the least of the spin's states, wherever it was before.
std::optional<Spin> find_spin(Tracee& thread, std::size_t most_instructions);

/// Steps the thread through one round, and tells whether that still changes nothing.
bool still_spins(Tracee& thread, const Spin& spin);

}  // namespace derail::kernel
