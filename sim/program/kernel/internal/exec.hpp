#pragma once

#include <derail/sim/program/kernel/internal/thread.hpp>

#include <tl/expected.hpp>

namespace derail::kernel {

/// What a path comes to, once every `#!` line has been followed.
struct Runnable {
  Image image;
  std::string executable;  ///< The path of the image's file in the guest, with no links.
};

/// Finds what execveat would load, or gives an error number. `process` is null for the first one.
tl::expected<Runnable, int> find_runnable(Kernel& kernel, Process* process, int directory,
                                          const std::string& path, int flags,
                                          std::vector<std::string> arguments,
                                          std::vector<std::string> environment);

/// Records that the thread, now the only one of its process, runs this.
void record_program(Thread& thread, Runnable runnable);

}  // namespace derail::kernel
