#include "check.hpp"

#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/times.h>

#include <cstdint>

namespace calls {
namespace {

long expirations(int timer) {
  std::int64_t count = 0;
  return read(timer, &count, sizeof count) < 0 ? -1 : count;
}

}  // namespace

CHECK(clocks, reading) {
  timespec time{};
  for (const clockid_t clock : {CLOCK_REALTIME, CLOCK_MONOTONIC, CLOCK_MONOTONIC_RAW,
                                CLOCK_BOOTTIME, CLOCK_REALTIME_COARSE, CLOCK_MONOTONIC_COARSE}) {
    SHOW(clock_getres(clock, &time) == 0 && time.tv_sec == 0 && time.tv_nsec > 0);
    SHOW(syscall(SYS_clock_gettime, clock, &time));
    nap(25);
    const long passed = milliseconds_since(time, clock);
    SHOW(passed >= 10 && passed < 20'000);
  }
  SHOW(clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time));
  SHOW(clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time));
  SHOW(clock_gettime(99, &time));
  SHOW(clock_getres(99, &time));
  SHOW(syscall(SYS_clock_gettime, CLOCK_REALTIME, unmapped()));
  tms spent{};
  SHOW(times(&spent) != -1);
}

CHECK(clocks, agree_on_the_date) {
  const time_t first = time(nullptr);
  timeval second{};
  SHOW(gettimeofday(&second, nullptr));
  const timespec third = after(CLOCK_REALTIME, 0);
  SHOW(first > 1'000'000'000 && first <= second.tv_sec && second.tv_sec <= third.tv_sec);
  SHOW(syscall(SYS_time, nullptr) - first < 20);
}

CHECK(clocks, move_while_a_loop_reads_them) {
  for (const clockid_t clock : {CLOCK_MONOTONIC, CLOCK_PROCESS_CPUTIME_ID}) {
    const timespec start = after(clock, 0);
    while (milliseconds_since(start, clock) < 2) continue;
  }
  const auto cycles = __builtin_ia32_rdtsc();
  nap(1);
  SHOW(__builtin_ia32_rdtsc() > cycles);
}

CHECK(clocks, sleeping) {
  const timespec start = after(CLOCK_MONOTONIC, 0), span{0, 10'000'000};
  const timespec zero{}, malformed{0, 1'000'000'000}, negative{-1, 0};
  SHOW(syscall(SYS_nanosleep, &span, nullptr));
  SHOW(clock_nanosleep(CLOCK_REALTIME, 0, &span, nullptr));
  SHOW(milliseconds_since(start) >= 20);
  const timespec end = after(CLOCK_REALTIME, 10);
  SHOW(clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &end, nullptr));
  SHOW(milliseconds_since(end, CLOCK_REALTIME) >= 0);
  SHOW(clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &zero, nullptr));
  SHOW(nanosleep(&zero, nullptr));
  SHOW(nanosleep(&malformed, nullptr));
  SHOW(nanosleep(&negative, nullptr));
  SHOW(syscall(SYS_nanosleep, unmapped(), nullptr));
  SHOW(error_name(clock_nanosleep(99, 0, &span, nullptr)));
  const Interruptions interruptions;
  const timespec for_ever{INT64_MAX, 0};
  SHOW(nanosleep(&for_ever, nullptr));
}

CHECK(clocks, alarms) {
  SHOW(alarm(1000));
  itimerval timer{};
  SHOW(getitimer(ITIMER_REAL, &timer));
  SHOW(timer.it_value.tv_sec > 980 && timer.it_interval.tv_sec == 0);
  outcome(in_child([] { SHOW(alarm(0)); }));
  SHOW(alarm(0) > 980);
  SHOW(alarm(0));
  timer = {{}, {0, 1'000'000}};
  SHOW(setitimer(ITIMER_REAL, &timer, nullptr));
  SHOW(syscall(SYS_getitimer, 7, &timer));
  SHOW(outcome(in_child([] {
    ualarm(5000, 0);
    pause();
  })));
}

CHECK(clocks, timerfd) {
  SHOW(timerfd_create(99, 0));
  SHOW(timerfd_create(CLOCK_MONOTONIC, 1));
  const int timer = timerfd_create(CLOCK_MONOTONIC, 0);
  itimerspec setting{{}, {0, 5'000'000}};
  SHOW(timerfd_settime(timer, 0, &setting, nullptr));
  SHOW(expirations(timer));
  set_nonblocking(timer);
  SHOW(expirations(timer));
  SHOW(take(timer, 4));
  SHOW(put(timer, "12345678"));
  setting = {{0, 2'000'000}, {0, 2'000'000}};
  timerfd_settime(timer, 0, &setting, nullptr);
  nap(21);
  SHOW(events_after(timer, POLLIN));
  SHOW(expirations(timer) >= 10);
  setting = {{}, {100, 0}};
  timerfd_settime(timer, 0, &setting, &setting);
  SHOW(setting.it_interval.tv_nsec);
  SHOW(events(timer));
  SHOW(timerfd_gettime(timer, &setting) == 0 && setting.it_value.tv_sec > 80);
  setting = {{}, {0, 1}};
  SHOW(timerfd_settime(timer, TFD_TIMER_ABSTIME, &setting, nullptr));
  SHOW(events_after(timer, POLLIN));
  setting = {{}, {0, -1}};
  SHOW(timerfd_settime(timer, 0, &setting, nullptr));
  SHOW(timerfd_gettime(Pipe().reader, &setting));
}

CHECK(clocks, posix_timers) {
  block(SIGUSR1);
  sigevent how{};
  how.sigev_notify = SIGEV_SIGNAL;
  how.sigev_signo = SIGUSR1;
  how.sigev_value.sival_int = 7;
  timer_t timer{};
  SHOW(timer_create(CLOCK_MONOTONIC, &how, &timer));
  itimerspec setting{{}, {0, 5'000'000}};
  SHOW(timer_settime(timer, 0, &setting, nullptr));
  const sigset_t wanted = set_of(SIGUSR1);
  const timespec patience{5, 0};
  siginfo_t about{};
  SHOW(sigtimedwait(&wanted, &about, &patience));
  SHOW(about.si_code == SI_TIMER && about.si_value.sival_int == 7);
  SHOW(timer_gettime(timer, &setting) == 0 && setting.it_value.tv_nsec == 0);
  SHOW(timer_delete(timer));
  SHOW(timer_gettime(timer, &setting));
}

}  // namespace calls
