#pragma once

#include <derail/sim/program/kernel/internal/thread.hpp>

#include <functional>
#include <map>

namespace derail::kernel {

/// Gives what a clock shows to that thread. Throws EINVAL if there is no such clock.
Duration read_clock(const Thread& thread, clockid_t clock);
/// Gives how long it is until `time`. That is a reading of the clock if `flags` has TIMER_ABSTIME,
/// and otherwise a delay already. A later jump of the wall clock does not move the result.
Duration delay_of(const Thread& thread, clockid_t clock, int flags, Duration time);
/// Gives what getrusage and wait4 tell.
rusage usage_of(Duration cpu_time);

/// A timer that expires once, or again and again.
class IntervalTimer {
 public:
  /// Is told how many times the timer has expired since it was last told.
  using Expired = std::function<void(std::uint64_t count)>;

  /// If it is given `cpu_time` to go by, its owner calls `check` whenever that has grown.
  IntervalTimer(Kernel& kernel, const Duration* cpu_time, Expired expired)
      : kernel_(kernel), cpu_time_(cpu_time), expired_(std::move(expired)), alarm_(kernel.node) {}

  /// With no delay, this stops it. With an interval of zero it expires once.
  void set(std::optional<Duration> delay, Duration interval);
  [[nodiscard]] itimerspec setting() const;
  [[nodiscard]] bool is_set() const { return due_.has_value(); }
  void check();

 private:
  [[nodiscard]] Duration reading() const;
  void set_alarm();

  Kernel& kernel_;
  const Duration* cpu_time_;
  Expired expired_;
  Alarm alarm_;
  std::optional<Duration> due_;  ///< The reading at which it next expires.
  Duration interval_{};
};

/// Does what timer_settime and timerfd_settime have in common.
void set_timer(Thread& thread, IntervalTimer& timer, clockid_t clock, int flags, Pointer setting,
               Pointer old);

/// The timers of one process that send it signals.
class ProcessTimers {
 public:
  /// One that timer_create has made.
  struct Created {
    Created(Process& process, clockid_t its_clock, int id, const sigevent& event);

    clockid_t clock;
    int overruns = 0;  ///< The expirations that its latest signal stands for, besides the first.
    IntervalTimer timer;
  };

  explicit ProcessTimers(Process& process);

  [[nodiscard]] bool any_is_set() const;
  /// Tells whether a timer of setitimer that goes by CPU time is set.
  [[nodiscard]] bool counts_cpu_time() const {
    return classic[ITIMER_VIRTUAL].is_set() || classic[ITIMER_PROF].is_set();
  }
  /// Is called whenever the process has used CPU time.
  void check();
  void stop_all();

  std::array<IntervalTimer, 3> classic;  ///< Those of setitimer.
  std::map<int, Created> created;
  int next_id = 0;
};

}  // namespace derail::kernel
