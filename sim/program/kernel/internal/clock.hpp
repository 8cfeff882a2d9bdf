#pragma once

#include <derail/sim/engine/time.hpp>
#include <derail/sim/program/tracing/internal/memory.hpp>
#include <derail/sim/world/nodes/node.hpp>

#include <sys/time.h>

#include <ctime>
#include <functional>

namespace derail::detail {
struct Process;
struct RunState;
}  // namespace derail::detail

namespace derail::kernel {

/// The deadline of a wait that has none.
inline constexpr Time never = Time::max();
/// No wait is shorter, as with the timer slack of Linux.
inline constexpr Duration shortest_wait = 50us;

/// The clocks of one node. Its calls take time, so it may be a little ahead of the world.
class Clock {
 public:
  Clock(const detail::RunState& run, detail::Process& node) : run_(run), node_(node) {}

  /// Gives the true time that the node has reached.
  [[nodiscard]] Time now() const;
  /// Gives how far that is ahead of the world.
  [[nodiscard]] Duration lead() const;
  void spend(Duration duration) { busy_until_ = now() + duration; }
  /// Spends the time that makes the monotonic clock show at least `reading`.
  void advance_to(Duration reading);

  /// Gives what CLOCK_MONOTONIC shows. It drifts, but never jumps.
  [[nodiscard]] Duration monotonic() const;
  /// Gives what CLOCK_REALTIME shows, which is near the start of 2025 as a run begins.
  [[nodiscard]] Duration wall() const;
  /// Gives the true time at which `delay` will have passed by this clock, or `never`.
  [[nodiscard]] Time after(Duration delay) const;
  /// Does the same for a wait, which takes no time or at least `shortest_wait`.
  [[nodiscard]] Time deadline(Duration timeout) const;
  /// Gives how long it is until `time` by this clock, and at least zero.
  [[nodiscard]] Duration until(Time time) const;

 private:
  const detail::RunState& run_;
  detail::Process& node_;
  Time busy_until_{};
};

/// Runs an action at a set time, as code of its node, unless it is destroyed or set again first.
/// The action must not block.
class Alarm {
 public:
  explicit Alarm(detail::Process& node) : node_(node) {}
  Alarm(const Alarm&) = delete;
  Alarm& operator=(const Alarm&) = delete;
  ~Alarm() { cancel(); }

  void set(Time time, std::function<void()> action);
  void cancel();

 private:
  detail::Process& node_;
  Timer timer_;
};

/// These two throw EINVAL for a value that Linux refuses. One too far away is Duration::max().
Duration checked_duration(const timespec& time);
Duration checked_duration(const timeval& time);
/// These two give Duration::max() for a null pointer or a negative number, which mean no timeout.
Duration timeout_at(const Memory& memory, Pointer timeout);
Duration timeout_of_milliseconds(int milliseconds);
timespec as_timespec(Duration duration);
timeval as_timeval(Duration duration);

}  // namespace derail::kernel
