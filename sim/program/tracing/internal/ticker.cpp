#include <derail/assert.hpp>
#include <derail/sim/isolation/internal/system.hpp>
#include <derail/sim/program/tracing/internal/ticker.hpp>

namespace derail::kernel {
namespace {

// Processes ignore this signal by default, and debuggers pass it on without stopping.
constexpr int tick_signal = SIGURG;

constinit thread_local Ticker* own_ticker = nullptr;

}  // namespace

Duration real_cpu_time(pid_t process) {
  clockid_t clock{};
  timespec time{};
  if (clock_getcpuclockid(process, &clock) == 0) clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
}

Ticker::Ticker() {
  DERAIL_ASSERT(own_ticker == nullptr);
  struct sigaction action{};
  action.sa_handler = tick;
  action.sa_flags = SA_RESTART;
  sigaction(tick_signal, &action, nullptr);

  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = tick_signal;
  event._sigev_un._tid = gettid();
  detail::checked(timer_create(CLOCK_MONOTONIC, &event, &timer_), "cannot make a timer");
  own_ticker = this;

  sigaddset(&action.sa_mask, tick_signal);
  pthread_sigmask(SIG_UNBLOCK, &action.sa_mask, &outer_mask_);
  const itimerspec repeating{{0, period.count()}, {0, period.count()}};
  timer_settime(timer_, 0, &repeating, nullptr);
}

Ticker::~Ticker() {
  timer_delete(timer_);
  pthread_sigmask(SIG_SETMASK, &outer_mask_, nullptr);
  own_ticker = nullptr;
}

// The handler runs on this thread, so these need only keep their order against it.
Ticker::Watch::Watch(Ticker& ticker, pid_t process, pid_t thread, Duration patience)
    : ticker_(ticker) {
  ticker.process_.store(process, std::memory_order_relaxed);
  ticker.patience_.store(patience, std::memory_order_relaxed);
  ticker.limit_.store(0ns, std::memory_order_relaxed);
  ticker.thread_.store(thread, std::memory_order_release);
}

void Ticker::tick(int /*signal*/) {
  Ticker* const self = own_ticker;
  if (self == nullptr) return;
  ++self->ticks_;
  if (self->thread_ == 0) return;
  const int error = errno;
  const Duration used = real_cpu_time(self->process_);
  if (self->limit_.load() == 0ns) {
    self->limit_ = used + self->patience_.load();
  } else if (used >= self->limit_.load()) {
    tgkill(self->process_, self->thread_.exchange(0), SIGSTOP);
  }
  errno = error;
}

}  // namespace derail::kernel
