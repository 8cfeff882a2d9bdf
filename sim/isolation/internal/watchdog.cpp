#include <derail/assert.hpp>
#include <derail/sim/isolation/internal/guarded_process.hpp>
#include <derail/sim/isolation/internal/usage.hpp>
#include <derail/sim/isolation/internal/watchdog.hpp>

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <string>
#include <utility>

namespace derail {
namespace detail {
namespace {

constexpr Duration tick = GuardedProcess::watch_period;
constexpr std::uint64_t fast_growth = 256 << 10;  // Bytes in one tick.
/// A child that should have ended may have blocked the signal, or be stuck on its corrupt state.
constexpr Duration time_to_end = 500ms;
constexpr Duration time_to_report = 1min;  // For a sanitizer.

// The output is a file in memory, whose start can be freed without moving its end.
void free_old_output() {
  const off_t size = lseek(STDERR_FILENO, 0, SEEK_END);
  if (size <= kept_output) return;
  fallocate(STDERR_FILENO, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, size - kept_output);
}

}  // namespace

Watcher::Sample Watcher::sample_of(pid_t process) {
  const std::string path = "/proc/" + std::to_string(process) + "/status";
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 16 << 10> bytes{};
  const ssize_t size = read(file.get(), bytes.data(), bytes.size() - 1);
  const std::string_view status(bytes.data(), std::max<ssize_t>(size, 0));
  const auto value_of = [&](std::string_view key) {
    const std::size_t place = status.find(key);
    return place == std::string_view::npos ? "" : bytes.data() + place + key.size();
  };

  clockid_t clock{};
  timespec cpu{};
  if (clock_getcpuclockid(process, &clock) == 0) clock_gettime(clock, &cpu);
  return {.state = *value_of("\nState:\t"),
          .cpu = std::chrono::seconds(cpu.tv_sec) + Duration(cpu.tv_nsec),
          .peak_memory = std::strtoull(value_of("\nVmHWM:"), nullptr, 10) << 10,
          .sleeps = std::strtoull(value_of("\nvoluntary_ctxt_switches:"), nullptr, 10)};
}

// A process that never slept is charged only the time for which it had a core. The least charge is
// for a loop that yields, which gets next to none. One that has been stopped is charged nothing.
Duration Watcher::time_spent(const Sample& before, const Sample& now) {
  if (now.state == 'T' || now.state == 't') return {};
  const bool slept = now.state != 'R' || now.sleeps != before.sleeps;
  return slept ? tick : std::max(now.cpu - before.cpu, tick / 20);
}

void Watcher::operator()(pid_t child) {
  ExitRecord& record = *record_;
  free_old_output();
  if (const ExitRecord::Reason reason = record.reason; reason != ExitRecord::Reason::none) {
    const Sample before = std::exchange(sample_, sample_of(child));
    if (std::exchange(ending_, true)) ending_for_ += time_spent(before, sample_);
    if (ending_for_ >= (reason == ExitRecord::Reason::sanitizer ? time_to_report : time_to_end)) {
      kill(child, SIGKILL);
    }
    return;
  }
  if (!record.watched) {
    record.longest_step = std::max(record.longest_step, std::exchange(stalled_, {}));
    return;
  }
  const Sample before = std::exchange(sample_, sample_of(child));
  if (record.watched && sample_.peak_memory > record.allowed_peak_memory) {
    return stop(child, ExitRecord::Reason::memory);
  }

  const Pulse::Counts earlier = std::exchange(counts_, record.counts);
  const bool stepped = counts_ != earlier || counts_.waits > 0;
  record.current_step = stepped ? 0ns : record.current_step + time_spent(before, sample_);
  // A loop that eats memory must end at the memory limit, however slow the machine is.
  const bool growing = sample_.peak_memory >= before.peak_memory + fast_growth;
  if (stepped || growing) {
    record.longest_step = std::max(record.longest_step, std::exchange(stalled_, {}));
  } else {
    stalled_ += time_spent(before, sample_);
    if (stalled_ >= record.limits.hang) stop(child, ExitRecord::Reason::hang);
  }
}

void Watcher::stop(pid_t child, ExitRecord::Reason reason) {
  if (record_->give_reason(reason)) kill(child, stop_signal);
}

}  // namespace detail

Watchdog::Watchdog(const Limits& limits) {
  detail::ExitRecord* const record = detail::own_exit_record();
  DERAIL_ASSERT(record != nullptr && "a Watchdog works only inside a Child");
  record->limits = limits;
  record->allowed_peak_memory = detail::usage_of().peak_memory + limits.memory;
  ++record->counts.runs;
  record->watched = true;
}

// The verdict on a short run must not depend on whether the guardian looked during it.
Watchdog::~Watchdog() {
  detail::ExitRecord* const record = detail::own_exit_record();
  // A copy that the code under test has forked must not answer in the child's place.
  if (record == nullptr) _exit(0);
  record->watched = false;
  if (detail::usage_of().peak_memory > record->allowed_peak_memory) {
    detail::end_child(detail::ExitRecord::Reason::memory);
  }
}

}  // namespace derail
