// Reading clocks, and sleeping. Most readings never come here, since the guest's vDSO has them.

#include <derail/sim/program/kernel/internal/calls.hpp>
#include <derail/sim/program/kernel/internal/timers.hpp>

#include <sys/times.h>

#include <algorithm>

namespace derail::kernel {
namespace {

// A negative id holds that of a process or a thread, where zero means the caller.
Duration read_cpu_clock(const Thread& thread, clockid_t clock) {
  constexpr int of_one_thread = 4;
  const int id = ~(clock >> 3);
  if ((clock & of_one_thread) != 0) {
    const Thread* const found = id == 0 ? &thread : thread.kernel.find_thread(Pid(id));
    if (found != nullptr) return found->cpu_time;
  } else if (const Process* found =
                 id == 0 ? &thread.process : thread.kernel.find_process(Pid(id))) {
    return found->cpu_time;
  }
  throw CallError{EINVAL};
}

}  // namespace

Duration read_clock(const Thread& thread, clockid_t clock) {
  switch (clock) {
    case CLOCK_REALTIME:
    case CLOCK_REALTIME_COARSE:
    case CLOCK_TAI: return thread.kernel.clock.wall();
    case CLOCK_MONOTONIC:
    case CLOCK_MONOTONIC_COARSE:
    case CLOCK_MONOTONIC_RAW:
    case CLOCK_BOOTTIME: return thread.kernel.clock.monotonic();
    case CLOCK_PROCESS_CPUTIME_ID: return thread.process.cpu_time;
    case CLOCK_THREAD_CPUTIME_ID: return thread.cpu_time;
    default:
      if (clock >= 0) throw CallError{EINVAL};
      return read_cpu_clock(thread, clock);
  }
}

Duration delay_of(const Thread& thread, clockid_t clock, int flags, Duration time) {
  const Duration reading = read_clock(thread, clock);
  return (flags & TIMER_ABSTIME) != 0 ? std::max(time - reading, 0ns) : time;
}

rusage usage_of(Duration cpu_time) {
  constexpr long resident_kibibytes = 16 << 10;
  rusage usage{};
  usage.ru_utime = as_timeval(cpu_time);
  usage.ru_maxrss = resident_kibibytes;
  return usage;
}

Result sys_clock_gettime(Thread& thread, clockid_t clock, Pointer time) {
  thread.mark_idle();
  thread.memory().write(time, as_timespec(read_clock(thread, clock)));
  return 0;
}

Result sys_clock_getres(Thread& thread, clockid_t clock, Pointer resolution) {
  read_clock(thread, clock);
  thread.memory().write_if_wanted(resolution, as_timespec(1ns));
  return 0;
}

Result sys_gettimeofday(Thread& thread, Pointer time, Pointer zone) {
  thread.mark_idle();
  thread.memory().write_if_wanted(time, as_timeval(thread.kernel.clock.wall()));
  thread.memory().write_if_wanted(zone, std::array<int, 2>{});
  return 0;
}

Result sys_time(Thread& thread, Pointer time) {
  thread.mark_idle();
  const time_t seconds = thread.kernel.clock.wall() / 1s;
  thread.memory().write_if_wanted(time, seconds);
  return seconds;
}

Result sys_nanosleep(Thread& thread, Pointer length, Pointer left) {
  return sys_clock_nanosleep(thread, CLOCK_MONOTONIC, 0, length, left);
}

Result sys_clock_nanosleep(Thread& thread, clockid_t clock, int flags, Pointer length,
                           Pointer left) {
  const Clock& node_clock = thread.kernel.clock;
  const Duration wanted = checked_duration(thread.memory().read<timespec>(length));
  const Duration delay = delay_of(thread, clock, flags, wanted);
  const Duration start = node_clock.monotonic();
  if (thread.wait([] { return false; }, node_clock.deadline(delay)) != interrupted) return 0;
  if ((flags & TIMER_ABSTIME) == 0) {
    const Duration slept = node_clock.monotonic() - start;
    thread.memory().write_if_wanted(left, as_timespec(std::max(delay - slept, 0ns)));
  }
  return -EINTR;
}

Result sys_times(Thread& thread, Pointer times) {
  constexpr Duration tick = 10ms;
  thread.mark_idle();
  const Process& process = thread.process;
  thread.memory().write_if_wanted(times, tms{.tms_utime = process.cpu_time / tick,
                                             .tms_cutime = process.children_cpu_time / tick});
  return thread.kernel.clock.monotonic() / tick;
}

Result sys_getrusage(Thread& thread, int who, Pointer usage) {
  if (who != RUSAGE_SELF && who != RUSAGE_CHILDREN && who != RUSAGE_THREAD) return -EINVAL;
  const Process& process = thread.process;
  const Duration own = who == RUSAGE_THREAD ? thread.cpu_time : process.cpu_time;
  thread.memory().write(usage, usage_of(who == RUSAGE_CHILDREN ? process.children_cpu_time : own));
  return 0;
}

}  // namespace derail::kernel
