#pragma once

// A program must not read the processor's time-stamp counter, so Linux traps that for it. Switching
// between a thread that has this trap and one that has not rewrites a control register, which in a
// virtual machine doubles the cost of a system call. So the thread that runs programs has it too.
namespace derail::detail {

/// Makes this thread trap the counter, until it is lifted. A reading still works, and lifts it.
void share_counter_trap();

/// Call this before reading a real clock, which needs the counter, and before starting a thread or
/// a process, which would inherit the trap. It is safe in a signal handler.
void lift_counter_trap();

}  // namespace derail::detail
