// A thread's turn: it runs the guest's code up to the next stop, and deals with that.

#include <derail/sim/engine/internal/pulse.hpp>
#include <derail/sim/program/files/internal/file_system.hpp>
#include <derail/sim/program/kernel/internal/call_table.hpp>
#include <derail/sim/program/kernel/internal/timers.hpp>
#include <derail/sim/program/tracing/internal/instructions.hpp>
#include <derail/sim/world/nodes/internal/scheduler.hpp>

#include <sys/syscall.h>

#include <algorithm>
#include <bit>

namespace derail::kernel {
namespace {

/// After this many readings through the vDSO, the next is a call, so a loop on the clock yields.
constexpr std::int64_t readings_between_calls = 1000;

// A call takes a microsecond. That doubles, up to a millisecond, for a thread that keeps calling in
// vain, so that polling through a second takes a thousand calls and not a million. Any call that
// gives nothing counts a little, and one that plainly has nothing to do counts much.
constexpr Duration time_of_call = 1us;
constexpr std::uint32_t idleness_of_idle_call = 512;
constexpr std::uint32_t idleness_that_doubles = 16 * idleness_of_idle_call;
constexpr std::uint32_t most_idleness = 10 * idleness_that_doubles;

// Stepping is a thousand times slower than running, so most looks for a spin are short.
std::size_t steps_of_look(std::uint32_t look) {
  return std::has_single_bit(look) ? std::min(look * 64, 4096U) : 48;
}

}  // namespace

void Thread::run_guest() {
  SharedPage& page = kernel.platform.host.page();
  const Duration start = kernel.clock.monotonic();
  page.monotonic = start.count();
  page.wall_offset = (kernel.clock.wall() - start).count();
  page.readings_left = readings_between_calls;

  const Stop stop = run_to_stop();
  const std::int64_t left = std::clamp<std::int64_t>(page.readings_left, 0, readings_between_calls);
  kernel.clock.advance_to(start + (readings_between_calls - left) * time_of_reading);
  switch (stop) {
    case Stop::call: return answer_call();
    case Stop::fault: return handle_fault();
    case Stop::overdue: return park();
    case Stop::returned: return;
  }
}

// When a thread is overdue depends on the host, so that must leave no mark on the run. This gives
// `overdue` only for a spin, whose place does not depend on when it was found.
Stop Thread::run_to_stop() {
  if (spin_ && still_spins(real, *spin_)) return Stop::overdue;
  spin_.reset();
  kernel.progress.notify();
  // The real kernel changes masks without derail, so a pending signal needs a stop after each call.
  const bool stops_at_returns = pending_signals(*this) != 0;
  const auto before_writable = [this](Pointer begin, Pointer end) {
    kernel.files->expect_stores(memory_, begin, end);
  };
  Duration cpu_time_at_first_look{};
  for (std::uint32_t look = 0;; ++look) {
    const Stop stop =
        real.resume(stops_at_returns, 1ms * (1 << std::min(look, 6U)), before_writable);
    if (kernel.is_out_of_memory()) give_up_on_process(Owner::Trouble::memory);
    if (stop != Stop::overdue) return stop;

    const detail::Pulse::Waiting stepping;
    spin_ = find_spin(real, steps_of_look(look));
    // Stepping makes the real kernel drop this handler if the signal is blocked.
    process.installed_actions &= ~signal_bit(SIGTRAP);
    spinning_since_ = kernel.clock.now();
    if (spin_) return Stop::overdue;
    if (look == 0) cpu_time_at_first_look = process.real->cpu_time();
    if (process.real->cpu_time() - cpu_time_at_first_look > kernel.platform.longest_computation) {
      give_up_on_process(is_alone() ? Owner::Trouble::hang : Owner::Trouble::busy_wait);
    }
  }
}

bool Thread::is_alone() const {
  return kernel.thread_count() == 1 && !process.timers->any_is_set();
}

void Thread::give_up_on_process(Owner::Trouble trouble) {
  kernel.owner.troubled(*this, trouble);
  process.end(SIGKILL);
  leave_if_ended();
}

void Thread::answer_call() {
  const long number = real.call_number();
  if (kernel.before_call) kernel.before_call(*this);
  ++kernel.run.system_calls;
  is_idle_ = false;
  Result result = 0;
  try {
    result = dispatch_call(*this);
  } catch (const CallError& error) {
    result = -error.number;
  }
  // Python lists the folder of its script, where results and pages come and go.
  kernel.run.digest.add(
      combine(number, number == SYS_getdents64 ? std::min<Result>(result, 1) : result));
  if (!kernel.scheduler.alive()) kernel.scheduler.unwind();
  if (retired_) return;

  if (result == interrupted) interrupted_call_ = number;
  was_interrupted_ = result == interrupted || result == -EINTR;
  if (!was_interrupted_) mask_of_call.reset();
  real.answer(result == interrupted ? -EINTR : result);
  if (result == -EAGAIN) is_idle_ = true;
  if (result > 0 && !is_idle_) idleness_ = 0;
  charge();
  // A thread with nothing to do gives way, since it may be waiting for another.
  preemption_ = is_idle_ ? 0ns : kernel.preemption(tid, calls_++);
}

void Thread::charge() {
  idleness_ = std::min(idleness_ + (is_idle_ ? idleness_of_idle_call : 1), most_idleness);
  const Duration time = time_of_call * (1 << idleness_ / idleness_that_doubles);
  kernel.clock.spend(time);
  cpu_time += time;
  process.cpu_time += time;
  kernel.scheduler.count_step();
  process.timers->check();
}

void Thread::handle_fault() {
  const siginfo_t fault = real.fault();
  const auto random_bits = [this] {
    std::uint64_t bits = 0;
    kernel.fill_randomly(&bits, sizeof bits);
    return bits;
  };
  // The time-stamp counter runs at 1 GHz.
  if (fault.si_signo == SIGSEGV && fault.si_code == SI_KERNEL &&
      emulate_trapped(real, kernel.clock.monotonic().count(), random_bits)) {
    // The trap makes the real kernel drop this handler if the signal is blocked.
    process.installed_actions &= ~signal_bit(SIGSEGV);
  } else {
    fault_ = fault;
  }
  is_idle_ = false;
  charge();
}

// Only another thread, or a signal, can end a spin.
void Thread::park() {
  const bool is_too_long = kernel.run.healed && kernel.clock.now() - spinning_since_ > longest_spin;
  if (is_alone() || is_too_long) give_up_on_process(Owner::Trouble::hang);
  is_idle_ = true;
  charge();
  if (has_deliverable_signal(*this)) return;
  const Watch watch(kernel.progress, [this](Events /*events*/) { wake(); });
  // A timer on CPU time goes on only while the thread is charged.
  block(kernel.clock.after(process.timers->counts_cpu_time() ? 1ms : longest_spin / 10));
}

}  // namespace derail::kernel
