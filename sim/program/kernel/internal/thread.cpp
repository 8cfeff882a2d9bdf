// The life of a thread, and how it takes turns with the others. guest_code.cpp has what it does in
// its turn.

#include <derail/sim/program/kernel/internal/thread.hpp>
#include <derail/sim/world/nodes/internal/scheduler.hpp>

#include <fmt/format.h>

#include <stdexcept>

namespace derail::kernel {
namespace {

/// A node runs this far ahead of the world before it waits. It is also a thread's time slice.
constexpr Duration longest_lead = 200us;

/// It unwinds the call of a thread whose process has ended or called exec.
struct Retired {};

}  // namespace

Thread& Thread::start(Process& process, Pid id, const Tracee& real_thread) {
  Kernel& kernel = process.kernel;
  if (!kernel.scheduler.alive()) kernel.scheduler.unwind();
  const auto thread = std::make_shared<Thread>(process, id, real_thread);
  kernel.scheduler.spawn(kernel.node, "thread", [thread] { thread->live(); });
  thread->task_ = &kernel.node.tasks.back();
  return *thread;
}

Thread::Thread(Process& its_process, Pid id, const Tracee& real_thread)
    : kernel(its_process.kernel),
      process(its_process),
      tid(id),
      real(real_thread),
      process_life_(process.shared_from_this()),
      memory_(process.memory()) {
  process.threads.push_back(this);
}

Thread::~Thread() { std::erase(process.threads, this); }

void Thread::live() {
  std::optional<int> fatal_signal;
  std::exception_ptr error;
  try {
    while (!retired_) {
      take_turn();
      if (fault_) {
        deliver_fault(*this, *std::exchange(fault_, std::nullopt));
      } else if (deliver_signals(*this, std::exchange(interrupted_call_, std::nullopt))) {
        spin_.reset();
      }
      mask_of_call.reset();
      if (!retired_) run_guest();
    }
  } catch (const Retired&) {  // NOLINT(bugprone-empty-catch): it has nothing more to do
  } catch (const Vanished& vanished) {
    if (!retired_) fatal_signal = vanished.signal;
  } catch (const std::exception&) {
    error = std::current_exception();
  }
  if (fatal_signal == SIGKILL) {
    error = std::make_exception_ptr(std::runtime_error(fmt::format(
        "a process of {} was killed from outside derail. The machine may be out of memory",
        kernel.node.name())));
  }
  if (error) return kernel.scheduler.give_up(error);
  if (fatal_signal) {
    kernel.owner.dying(process, nullptr, *fatal_signal);
    process.end(*fatal_signal);
  }
  // A disk call that was under way as the process ended may since have opened a file.
  if (process.has_ended()) process.descriptors.close_all();
}

// The world's queue of events is the run queue. A thread whose slice is over goes behind the others
// before it waits for the world to catch up, or it would be the first to run again.
void Thread::take_turn() {
  const Clock& clock = kernel.clock;
  std::optional<Duration> delay = std::exchange(preemption_, std::nullopt);
  if (clock.lead() > longest_lead && !delay) delay = 0ns;
  // No other thread may take the signal that has just interrupted this one's call.
  if (!std::exchange(was_interrupted_, false)) {
    if (delay) sleep_until(*delay == 0ns ? kernel.run.now : clock.now() + *delay, false);
    while (clock.lead() > longest_lead) sleep_until(clock.now(), false);
  }
  wait_regardless(process.changes, [this] { return !process.stopped; });
}

void Thread::sleep_until(Time time, bool is_event) {
  using Kind = detail::Alarm::Kind;
  leave_if_ended();
  kernel.scheduler.sleep_until(time, is_event ? Kind::sleep : Kind::wake, "thread",
                               "a system call");
  leave_if_ended();
}

void Thread::leave_if_ended() const {
  if (!kernel.scheduler.alive()) kernel.scheduler.unwind();
  if (retired_) throw Retired();
}

void Thread::block(Time deadline) {
  blocked_ = true;
  sleep_until(std::max(deadline, kernel.run.now), true);
  blocked_ = false;
}

void Thread::wake() {
  if (std::exchange(blocked_, false) && !kernel.scheduler.halted()) kernel.scheduler.wake(*task_);
}

void Thread::retire() {
  retired_ = true;
  memory_.forget();
  std::erase(process.threads, this);
  wake();
}

bool Thread::is_current() const { return kernel.scheduler.current_task() == task_; }

SignalSet Thread::blocked_signals() const {
  return mask_of_call ? *mask_of_call : real.signal_mask();
}

}  // namespace derail::kernel
