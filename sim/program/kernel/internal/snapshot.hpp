#pragma once

#include <derail/sim/program/kernel/internal/thread.hpp>

#include <memory>

namespace derail::kernel {

/// A first process, frozen at a system call early in its life. A kernel of any later run on the
/// same host can start from a copy of it, in place of executing its command.
class Snapshot {
 public:
  /// Tells whether the thread's present call only reads files, or changes what a snapshot holds. A
  /// snapshot can be taken only of a process that has made no other kind of call.
  static bool survives_call(const Thread& thread);
  /// Tells whether the process has open only the streams that it began with, just as they were.
  static bool can_take(const Thread& thread, const Command& command);

  /// Copies the thread's process, as it is before its present call.
  explicit Snapshot(Thread& thread);

  /// Makes a real copy, for a process that is then passed to `restore`.
  std::unique_ptr<TracedProcess> fork();
  void restore(Process& process) const;

 private:
  std::shared_ptr<Host> host_;
  std::unique_ptr<TracedProcess> real_;
  Tracee thread_;
  long call_;
  Duration clock_, cpu_time_;
  Heritage heritage_;
  std::string thread_name_;
  Pointer id_to_clear_, robust_list_;
};

}  // namespace derail::kernel
