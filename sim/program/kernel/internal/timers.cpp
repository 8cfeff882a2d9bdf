#include <derail/sim/program/kernel/internal/calls.hpp>
#include <derail/sim/program/kernel/internal/timers.hpp>

#include <algorithm>

namespace derail::kernel {
namespace {

constexpr std::size_t most_created_timers = 10'000;
/// A longer delay is cut to this, so that sums of two cannot overflow.
constexpr Duration longest_timer = Duration::max() / 4;

IntervalTimer classic_timer(Process& process, const Duration* cpu_time, int signal) {
  return {process.kernel, cpu_time, [&process, signal](std::uint64_t /*count*/) {
            send_signal(process, signal_info(signal, SI_KERNEL));
          }};
}

IntervalTimer& find_classic_timer(Thread& thread, unsigned which) {
  if (which >= thread.process.timers->classic.size()) throw CallError{EINVAL};
  return thread.process.timers->classic[which];
}

ProcessTimers::Created& find_created_timer(Thread& thread, int id) {
  const auto found = thread.process.timers->created.find(id);
  if (found == thread.process.timers->created.end()) throw CallError{EINVAL};
  return found->second;
}

itimerval classic_setting(const IntervalTimer& timer) {
  const auto rounded_up = [](const timespec& time) {
    return as_timeval(std::chrono::ceil<std::chrono::microseconds>(checked_duration(time)));
  };
  const itimerspec setting = timer.setting();
  return {rounded_up(setting.it_interval), rounded_up(setting.it_value)};
}

std::optional<Duration> unless_zero(Duration delay) {
  return delay == 0ns ? std::nullopt : std::optional(delay);
}

bool is_cpu_clock(clockid_t clock) {
  return clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID;
}

// A timer has one signal pending at most.
void signal_expiry(Process& process, int id, const sigevent& event, int overruns) {
  if (event.sigev_notify == SIGEV_NONE) return;
  siginfo_t signal = signal_info(event.sigev_signo, SI_TIMER);
  signal.si_timerid = id;
  signal.si_overrun = overruns;
  signal.si_value = event.sigev_value;
  if (event.sigev_notify != SIGEV_THREAD_ID) {
    if (!process.pending.has_timer(id)) send_signal(process, signal);
  } else if (Thread* const thread = process.kernel.find_thread(Pid(event._sigev_un._tid))) {
    if (!thread->pending.has_timer(id)) send_signal(*thread, signal);
  }
}

}  // namespace

Duration IntervalTimer::reading() const {
  return cpu_time_ != nullptr ? *cpu_time_ : kernel_.clock.monotonic();
}

void IntervalTimer::set(std::optional<Duration> delay, Duration interval) {
  due_ = delay ? std::optional(reading() + std::min(*delay, longest_timer)) : std::nullopt;
  interval_ = std::min(interval, longest_timer);
  set_alarm();
}

void IntervalTimer::set_alarm() {
  if (!due_ || cpu_time_ != nullptr) return alarm_.cancel();
  alarm_.set(kernel_.clock.deadline(*due_ - reading()), [this] { check(); });
}

itimerspec IntervalTimer::setting() const {
  return {as_timespec(interval_), as_timespec(due_ ? std::max(*due_ - reading(), 1ns) : 0ns)};
}

void IntervalTimer::check() {
  if (!due_) return;
  const Duration late = reading() - *due_;
  if (late < 0ns) return set_alarm();
  const std::int64_t count = interval_ == 0ns ? 1 : 1 + late / interval_;
  due_ = interval_ == 0ns ? std::nullopt : std::optional(*due_ + count * interval_);
  set_alarm();
  // This comes last, since a signal may end the process that owns the timer.
  expired_(count);
}

void set_timer(Thread& thread, IntervalTimer& timer, clockid_t clock, int flags, Pointer setting,
               Pointer old) {
  const auto wanted = thread.memory().read<itimerspec>(setting);
  const Duration interval = checked_duration(wanted.it_interval);
  std::optional<Duration> delay = unless_zero(checked_duration(wanted.it_value));
  if (delay) delay = delay_of(thread, clock, flags, *delay);
  thread.memory().write_if_wanted(old, timer.setting());
  timer.set(delay, interval);
}

// A timer on the CPU time of one thread goes by that of the whole process.
ProcessTimers::Created::Created(Process& process, clockid_t its_clock, int id,
                                const sigevent& event)
    : clock(its_clock),
      timer(process.kernel, is_cpu_clock(clock) ? &process.cpu_time : nullptr,
            [this, &process, id, event](std::uint64_t count) {
              overruns = static_cast<int>(std::min<std::uint64_t>(count - 1, INT32_MAX));
              signal_expiry(process, id, event, overruns);
            }) {}

ProcessTimers::ProcessTimers(Process& process)
    : classic{classic_timer(process, nullptr, SIGALRM),
              classic_timer(process, &process.cpu_time, SIGVTALRM),
              classic_timer(process, &process.cpu_time, SIGPROF)} {}

bool ProcessTimers::any_is_set() const {
  return std::ranges::any_of(classic, &IntervalTimer::is_set) ||
         std::ranges::any_of(created,
                             [](const auto& entry) { return entry.second.timer.is_set(); });
}

void ProcessTimers::check() {
  classic[ITIMER_VIRTUAL].check();
  classic[ITIMER_PROF].check();
  for (auto& [id, one] : created) {
    if (is_cpu_clock(one.clock)) one.timer.check();
  }
}

void ProcessTimers::stop_all() {
  for (IntervalTimer& timer : classic) timer.set(std::nullopt, 0ns);
  for (auto& [id, one] : created) one.timer.set(std::nullopt, 0ns);
}

Result sys_alarm(Thread& thread, unsigned seconds) {
  IntervalTimer& timer = find_classic_timer(thread, ITIMER_REAL);
  const Duration left = checked_duration(timer.setting().it_value);
  timer.set(unless_zero(std::chrono::seconds(seconds)), 0ns);
  return left == 0ns ? 0 : std::max(std::chrono::round<std::chrono::seconds>(left), 1s).count();
}

Result sys_getitimer(Thread& thread, unsigned which, Pointer setting) {
  thread.memory().write(setting, classic_setting(find_classic_timer(thread, which)));
  return 0;
}

Result sys_setitimer(Thread& thread, unsigned which, Pointer setting, Pointer old) {
  IntervalTimer& timer = find_classic_timer(thread, which);
  const itimerval wanted = setting ? thread.memory().read<itimerval>(setting) : itimerval{};
  const Duration interval = checked_duration(wanted.it_interval);
  const std::optional<Duration> delay = unless_zero(checked_duration(wanted.it_value));
  thread.memory().write_if_wanted(old, classic_setting(timer));
  timer.set(delay, delay ? interval : 0ns);
  return 0;
}

Result sys_timer_create(Thread& thread, clockid_t clock, Pointer event, Pointer id) {
  ProcessTimers& timers = *thread.process.timers;
  read_clock(thread, clock);
  sigevent wanted{.sigev_value = {.sival_int = timers.next_id}, .sigev_signo = SIGALRM};
  if (event) wanted = thread.memory().read<sigevent>(event);
  if (wanted.sigev_notify != SIGEV_NONE && !is_signal(wanted.sigev_signo)) return -EINVAL;
  if (timers.created.size() >= most_created_timers) return -EAGAIN;
  thread.memory().write(id, timers.next_id);
  timers.created.try_emplace(timers.next_id, thread.process, clock, timers.next_id, wanted);
  ++timers.next_id;
  return 0;
}

Result sys_timer_settime(Thread& thread, int id, int flags, Pointer setting, Pointer old) {
  ProcessTimers::Created& created = find_created_timer(thread, id);
  set_timer(thread, created.timer, created.clock, flags, setting, old);
  return 0;
}

Result sys_timer_gettime(Thread& thread, int id, Pointer setting) {
  thread.memory().write(setting, find_created_timer(thread, id).timer.setting());
  return 0;
}

Result sys_timer_getoverrun(Thread& thread, int id) {
  return find_created_timer(thread, id).overruns;
}

Result sys_timer_delete(Thread& thread, int id) {
  return thread.process.timers->created.erase(id) > 0 ? 0 : -EINVAL;
}

}  // namespace derail::kernel
