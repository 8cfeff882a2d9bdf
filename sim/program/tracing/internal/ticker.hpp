#pragma once

#include <derail/sim/engine/time.hpp>

#include <sys/types.h>

#include <atomic>
#include <csignal>
#include <cstdint>
#include <ctime>

namespace derail::kernel {

/// Gives the real time for which a real process has run. It is safe in a signal handler.
Duration real_cpu_time(pid_t process);

/// A real timer that stops a guest which has run for long without a call, so that derail can look
/// at it. Where it stops differs from run to run, so nothing that a run does may depend on that.
class Ticker {
 public:
  Ticker();
  Ticker(const Ticker&) = delete;
  Ticker& operator=(const Ticker&) = delete;
  ~Ticker();

  /// Sends that thread one SIGSTOP if it runs for `patience` while this lives.
  class Watch {
   public:
    Watch(Ticker& ticker, pid_t process, pid_t thread, Duration patience);
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;
    ~Watch() { ticker_.thread_ = 0; }

   private:
    Ticker& ticker_;
  };

  /// Gives about how much real time has passed.
  [[nodiscard]] Duration elapsed() const { return ticks_.load() * period; }

 private:
  static constexpr Duration period = 2ms;

  static void tick(int signal);

  timer_t timer_{};
  sigset_t outer_mask_{};
  std::atomic<std::int64_t> ticks_ = 0;
  std::atomic<pid_t> process_ = 0, thread_ = 0;
  std::atomic<Duration> patience_{};
  std::atomic<Duration> limit_{};  ///< The CPU time at which to stop it. The first tick sets this.
};

}  // namespace derail::kernel
