#pragma once

#include <derail/sim/program/kernel/internal/process.hpp>

namespace derail::kernel {

/// A pidfd. It names one process for good, and is readable once that has ended.
class ProcessFile final : public OpenFile {
 public:
  ProcessFile(Process& its_process, int open_flags)
      : OpenFile(O_RDWR | open_flags), process(its_process.shared_from_this()) {}

  [[nodiscard]] std::optional<Events> readiness(const Thread& /*thread*/) const override {
    return process->has_ended() ? EPOLLIN | EPOLLRDNORM : 0;
  }
  WaitQueue& waiters() override { return process->changes; }
  [[nodiscard]] std::string name() const override { return "anon_inode:[pidfd]"; }

  const std::shared_ptr<Process> process;
};

}  // namespace derail::kernel
