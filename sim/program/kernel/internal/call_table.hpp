#pragma once

#include <derail/sim/program/kernel/internal/thread.hpp>

#include <string>

// What happens to each system call. call_table.cpp has the table.
namespace derail::kernel {

/// Does the call at which the thread has stopped. One that is not in the table gives ENOSYS, and
/// the kernel's owner is told its name.
Result dispatch_call(Thread& thread);

/// Gives the seccomp filter that lets through only the calls that the table leaves to Linux.
const std::string& call_filter();

}  // namespace derail::kernel
