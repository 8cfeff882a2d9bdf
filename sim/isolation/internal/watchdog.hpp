#pragma once

#include <derail/sim/isolation/internal/exit_record.hpp>

#include <sys/types.h>

namespace derail::detail {

/// How much of the end of a child's output its parent reads.
inline constexpr off_t kept_output = off_t{64} << 10;

/// The guardian's side of a Watchdog. It ends a child that hangs or passes its memory limit.
class Watcher {
 public:
  explicit Watcher(ExitRecord& record) : record_(&record) {}

  /// Looks at the child once.
  void operator()(pid_t child);

 private:
  /// What the kernel says of a process.
  struct Sample {
    char state = 'R';
    Duration cpu{};
    std::uint64_t peak_memory = 0;
    std::uint64_t sleeps = 0;
  };

  static Sample sample_of(pid_t process);
  static Duration time_spent(const Sample& before, const Sample& now);
  void stop(pid_t child, ExitRecord::Reason reason);

  ExitRecord* record_;
  Sample sample_;
  Pulse::Counts counts_;
  Duration stalled_{};
  bool ending_ = false;  ///< Whether the record has been seen with a reason.
  Duration ending_for_{};
};

}  // namespace derail::detail
