#pragma once

namespace derail::detail {

bool is_being_debugged();

/// Stops in the debugger. Without one it does nothing.
void stop_in_debugger();

}  // namespace derail::detail
