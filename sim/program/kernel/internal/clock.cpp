#include <derail/sim/program/kernel/internal/clock.hpp>
#include <derail/sim/world/libc/internal/libc.hpp>

namespace derail::kernel {
namespace {

constexpr Duration start_of_2025 = std::chrono::seconds(1'735'689'600);

}  // namespace

Time Clock::now() const { return std::max(run_.now, busy_until_); }

Duration Clock::lead() const { return now() - run_.now; }

// Whole microseconds keep the times in a story short.
void Clock::advance_to(Duration reading) {
  if (reading <= monotonic()) return;
  spend(std::chrono::ceil<std::chrono::microseconds>(after(reading - monotonic()) - now()));
}

Duration Clock::monotonic() const { return clocks_start.time_since_epoch() + node_.measure(now()); }

Duration Clock::wall() const { return start_of_2025 + (node_.wall_clock(now()) - clocks_start); }

Time Clock::after(Duration delay) const {
  return delay >= longest_duration ? never : node_.scheduler.after(node_, delay) + lead();
}

Time Clock::deadline(Duration timeout) const {
  return after(timeout <= 0ns ? 0ns : std::max(timeout, shortest_wait));
}

Duration Clock::until(Time time) const {
  if (time == never) return Duration::max();
  return std::max(node_.measure(time) - node_.measure(now()), 0ns);
}

void Alarm::set(Time time, std::function<void()> action) {
  cancel();
  if (time != never) timer_ = node_.scheduler.run_as(node_, "alarm", time, std::move(action));
}

void Alarm::cancel() { node_.scheduler.cancel(std::exchange(timer_, {})); }

Duration checked_duration(const timespec& time) {
  if (time.tv_sec < 0 || time.tv_nsec < 0 || Duration(time.tv_nsec) >= 1s) throw CallError{EINVAL};
  constexpr std::int64_t most_seconds = Duration::max() / 2s;
  if (time.tv_sec > most_seconds) return Duration::max();
  return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
}

Duration checked_duration(const timeval& time) {
  if (time.tv_usec < 0 || time.tv_usec >= 1'000'000) throw CallError{EINVAL};
  return checked_duration(timespec{time.tv_sec, time.tv_usec * 1000});
}

Duration timeout_at(const Memory& memory, Pointer timeout) {
  return timeout ? checked_duration(memory.read<timespec>(timeout)) : Duration::max();
}

Duration timeout_of_milliseconds(int milliseconds) {
  return milliseconds < 0 ? Duration::max() : std::chrono::milliseconds(milliseconds);
}

timespec as_timespec(Duration duration) { return detail::timespec_of(duration); }

timeval as_timeval(Duration duration) { return {duration / 1s, duration % 1s / 1us}; }

}  // namespace derail::kernel
