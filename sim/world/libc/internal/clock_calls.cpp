// Clocks show simulated time, and sleeps pass it.

#include <derail/sim/world/libc/internal/counter_trap.hpp>
#include <derail/sim/world/libc/internal/libc.hpp>

#include <sys/time.h>

#include <cstdint>

namespace derail::detail {

void link_clock_calls() {}

namespace {

bool is_valid(const timespec& time) {
  return time.tv_sec >= 0 && time.tv_nsec >= 0 && Duration(time.tv_nsec) < 1s;
}

// Gives false outside a node.
bool sleep_in_node(Duration duration) {
  Libc* const libc = Libc::of_node();
  if (libc != nullptr) libc->sleep(duration);
  return libc != nullptr;
}

}  // namespace

DERAIL_INTERPOSE(int, clock_gettime, clockid_t clock, timespec* reading) {
  Libc* const libc = Libc::of_node();
  if (libc == nullptr) {
    // A negative id names the CPU time of a process, which does not come from the counter.
    if (clock >= 0) lift_counter_trap();
    return real_clock_gettime(clock, reading);
  }
  *reading = timespec_of(libc->read_clock(clock));
  return 0;
}

DERAIL_INTERPOSE(int, timespec_get, timespec* reading, int base) {
  if (Libc::of_node() == nullptr || base != TIME_UTC) return real_timespec_get(reading, base);
  derail_clock_gettime(CLOCK_REALTIME, reading);
  return base;
}

DERAIL_INTERPOSE(int, gettimeofday, timeval* reading, void* zone) {
  Libc* const libc = Libc::of_node();
  lift_counter_trap();
  const int result = real_gettimeofday(reading, zone);
  if (libc == nullptr || reading == nullptr) return result;
  const Duration now = libc->read_clock(CLOCK_REALTIME);
  *reading = {now / 1s, now % 1s / 1us};
  return 0;
}

DERAIL_INTERPOSE(time_t, time, time_t* reading) {
  Libc* const libc = Libc::of_node();
  if (libc == nullptr) return real_time(reading);
  const time_t now = libc->read_clock(CLOCK_REALTIME) / 1s;
  if (reading != nullptr) *reading = now;
  return now;
}

DERAIL_INTERPOSE(clock_t, clock) {
  Libc* const libc = Libc::of_node();
  if (libc == nullptr) return real_clock();
  return libc->read_clock(CLOCK_PROCESS_CPUTIME_ID) / (Duration(1s) / CLOCKS_PER_SEC);
}

DERAIL_INTERPOSE(int, nanosleep, const timespec* time, timespec* left) {
  if (time != nullptr && is_valid(*time) && sleep_in_node(duration_of(*time))) return 0;
  return real_nanosleep(time, left);
}

DERAIL_INTERPOSE(int, clock_nanosleep, clockid_t clock, int flags, const timespec* time,
                 timespec* left) {
  Libc* const libc = Libc::of_node();
  if (libc == nullptr || !is_valid(*time)) return real_clock_nanosleep(clock, flags, time, left);
  libc->sleep((flags & TIMER_ABSTIME) != 0 ? libc->until(clock, *time) : duration_of(*time));
  return 0;
}

DERAIL_INTERPOSE(int, thrd_sleep, const timespec* time, timespec* left) {
  return is_valid(*time) && sleep_in_node(duration_of(*time)) ? 0 : real_thrd_sleep(time, left);
}

DERAIL_INTERPOSE(int, usleep, unsigned microseconds) {
  return sleep_in_node(std::chrono::microseconds(microseconds)) ? 0 : real_usleep(microseconds);
}

DERAIL_INTERPOSE(unsigned, sleep, unsigned seconds) {
  return sleep_in_node(std::chrono::seconds(seconds)) ? 0 : real_sleep(seconds);
}

// With no descriptors to watch, the next two are old ways to sleep.

DERAIL_INTERPOSE(int, poll, void* descriptors, unsigned long count, int milliseconds) {
  const Duration timeout = milliseconds < 0 ? Duration::max() : milliseconds * 1ms;
  return count == 0 && sleep_in_node(timeout) ? 0 : real_poll(descriptors, count, milliseconds);
}

DERAIL_INTERPOSE(int, select, int count, void* readers, void* writers, void* others,
                 timeval* timeout) {
  if (count == 0 && timeout != nullptr &&
      sleep_in_node(duration_of({timeout->tv_sec, timeout->tv_usec * 1000}))) {
    *timeout = {};
    return 0;
  }
  return real_select(count, readers, writers, others, timeout);
}

DERAIL_INTERPOSE(int, sched_yield) {
  Libc* const libc = Libc::of_node();
  if (libc == nullptr) return real_sched_yield();
  libc->yield();
  return 0;
}

}  // namespace derail::detail
