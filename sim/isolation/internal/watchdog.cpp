// A child's own side of how it ends. Signal handlers and sanitizers' hooks take no argument
// that could carry this state, so it is the process's.

#include <derail/sim/engine/internal/pulse.hpp>
#include <derail/sim/isolation/internal/last_words.hpp>
#include <derail/sim/isolation/internal/usage.hpp>

#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <utility>

namespace derail {
namespace {

using detail::LastWords;
using detail::Usage;
using Reason = LastWords::Reason;

constexpr std::chrono::microseconds tick = 10ms;
constexpr std::uint64_t fast_growth = 256 << 10;  // Bytes in one tick.
constexpr off_t most_output = off_t{1} << 20;

struct {
  LastWords* words = nullptr;
  bool full_reports = true;
  std::atomic<bool> waiting = false;
  std::uint64_t pulse = 0;
  Duration stalled{};
  std::atomic<std::uint64_t> most_memory = 0;  ///< The peak that the latest Watchdog allows.
  Usage usage;                                 ///< At the last tick.
} self;

// A process that never slept is charged only the time for which it had a core. The least charge
// is for a loop that yields, which gets next to none. One that was stopped gets no ticks.
Duration time_spent(const Usage& before, const Usage& now) {
  return now.sleeps == before.sleeps ? std::clamp(now.cpu - before.cpu, tick / 20, tick) : tick;
}

void set_timer(std::chrono::microseconds period) {
  const timeval every{0, period.count()};
  const itimerval timer{every, every};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

void judge_memory(const Usage& now) {
  if (now.peak_memory > self.most_memory) detail::end_child(Reason::memory);
}

void on_tick(int /*signal*/) {
  const int saved_errno = errno;
  LastWords& words = *self.words;
  const Usage now = detail::usage_of();
  const Usage before = std::exchange(self.usage, now);
  judge_memory(now);
  // A loop that eats memory must end at the memory limit, however slow the machine is.
  const bool growing = now.peak_memory - before.peak_memory >= fast_growth;
  if (const auto pulse = detail::Pulse::read(); pulse != self.pulse || self.waiting || growing) {
    self.pulse = pulse;
    words.longest_step = std::max(words.longest_step, self.stalled);
    self.stalled = {};
  } else {
    self.stalled += time_spent(before, now);
    if (self.stalled >= words.limits.hang) detail::end_child(Reason::hang);
  }
  if (lseek(STDERR_FILENO, 0, SEEK_END) > most_output) {
    [[maybe_unused]] const int emptied = ftruncate(STDERR_FILENO, 0);
  }
  errno = saved_errno;
}

void note(Reason reason, std::string_view text) {
  self.words->reason = reason;
  auto& kept = self.words->text;
  kept[text.copy(kept.data(), kept.size() - 1)] = '\0';
}

}  // namespace

void detail::keep_last_words(LastWords& words) {
  self.words = &words;
  self.full_reports = true;
  struct sigaction action{};
  action.sa_handler = on_tick;
  action.sa_flags = SA_RESTART;
  sigaction(SIGALRM, &action, nullptr);
  // It runs first, so that the parent's exit handlers and destructors do not run here too.
  on_exit(
      [](int status, void* /*argument*/) {
        note(Reason::exited, "");
        _exit(status);
      },
      nullptr);
}

void detail::end_child(Reason reason, std::string_view text) {
  note(reason, text);
  _exit(0);
}

void detail::skip_sanitizer_reports() { self.full_reports = false; }

void detail::excuse_memory(std::size_t bytes) { self.most_memory += bytes; }

detail::Waiting::Waiting() { self.waiting = true; }
detail::Waiting::~Waiting() { self.waiting = false; }

Watchdog::Watchdog(const Limits& limits) {
  if (self.words == nullptr) throw std::logic_error("a Watchdog works only inside a Child");
  self.words->limits = limits;
  self.stalled = {};
  self.usage = detail::usage_of();
  self.most_memory = self.usage.peak_memory + limits.memory;
  set_timer(tick);
}

// The verdict on a short run must not depend on whether a tick fell inside it.
Watchdog::~Watchdog() {
  set_timer({});
  judge_memory(detail::usage_of());
}

}  // namespace derail

// A sanitizer calls these just before it prints a report. Without one, nothing does.
extern "C" {

[[gnu::weak]] const char* __asan_get_report_description();
[[gnu::weak]] void __ubsan_get_current_report_data(const char** kind, const char** message,
                                                   const char** file, unsigned* line,
                                                   unsigned* column, char** address);

void __asan_on_error() {
  using namespace derail;
  if (self.words == nullptr) return;
  set_timer({});
  note(Reason::sanitizer, __asan_get_report_description());
  if (!self.full_reports) _exit(1);
}

// This ends the child even in a build that would go on after undefined behaviour.
void __ubsan_on_report() {
  using namespace derail;
  if (self.words == nullptr) return;
  const char *kind = nullptr, *message = nullptr, *file = nullptr;
  unsigned line = 0, column = 0;
  char* address = nullptr;
  __ubsan_get_current_report_data(&kind, &message, &file, &line, &column, &address);
  dprintf(STDERR_FILENO, "%s:%u:%u: %s\n", file, line, column, message);
  detail::end_child(Reason::sanitizer, "undefined behaviour");
}
}
