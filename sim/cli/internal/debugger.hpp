#pragma once

#include <sys/types.h>

#include <cstddef>

namespace derail::detail {

bool is_being_debugged();

/// Stops in the debugger. Without one it does nothing.
void stop_in_debugger();

/// Runs gdb on a child of this process that is stopped, and selects that thread of it. When gdb has
/// ended, it kills that child. Throws InputError if there is no gdb.
void debug_child(pid_t child, std::ptrdiff_t thread);

}  // namespace derail::detail
