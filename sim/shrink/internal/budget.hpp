#pragma once

#include <derail/sim/shrink/internal/trial.hpp>
#include <derail/sim/shrink/investigation.hpp>

namespace derail::detail {

/// Says when the work on a failure must end. It counts work, so that the end comes at the same
/// rerun on every machine. Clocks only guard against runs that cost far more than they count for.
class Budget {
 public:
  struct Spent {
    bool by_a_clock;
  };

  explicit Budget(const ShrinkOptions& options);

  void charge(const Job& job, const Trial& trial);
  /// Throws Spent. `of_child` is the CPU time of a child process that has not been waited for yet.
  void check(Duration of_child) const;

 private:
  Duration work_left_;
  Duration last_cpu_time_;
  std::optional<Duration> last_real_time_;
};

}  // namespace derail::detail
