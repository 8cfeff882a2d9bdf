#pragma once

#include <derail/sim/backtrace/internal/backtrace.hpp>

#include <sys/types.h>

#include <vector>

namespace derail::detail {

/// Names the calls of a thread of another process, innermost first. The caller must be tracing the
/// thread, and have it stopped. Calls inside runtime libraries are left out, unless there are no
/// others. It uses only the symbols in the files that the process has mapped, and gives nothing if
/// it cannot read the stack.
std::vector<Frame> frames_of_traced_thread(pid_t process, pid_t thread);

}  // namespace derail::detail
