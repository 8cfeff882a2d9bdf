#pragma once

#include <sys/types.h>

namespace derail::detail {

bool is_being_debugged();

/// Stops in the debugger. Without one it does nothing.
void stop_in_debugger();

/// Runs gdb on a child of this process that is stopped, with this process's terminal. When gdb has
/// ended, it kills that child. Throws InputError if there is no gdb.
void debug_child(pid_t child);

}  // namespace derail::detail
