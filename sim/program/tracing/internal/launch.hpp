#pragma once

#include <derail/sim/program/tracing/internal/tracee.hpp>

#include <tl/expected.hpp>

#include <span>

namespace derail::kernel {

/// Gives a seccomp filter that hands every call to derail, except these and those that map private
/// memory with no file behind it. An `mprotect` that allows stores is shown to derail first.
std::string make_filter(std::span<const long> native_calls);

/// Gives the name of a system call, such as "io_uring_setup".
std::string name_of_call(long number);

/// Starts the first process of a node, stopped before its first instruction, or gives the error
/// number of its exec. `Tracee::begin_program` must follow. Throws InputError if this machine
/// cannot trace programs.
tl::expected<std::unique_ptr<TracedProcess>, int> launch(Host& host, const Image& image);

}  // namespace derail::kernel
