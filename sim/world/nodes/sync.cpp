#include <derail/sim/world/nodes/internal/scheduler.hpp>
#include <derail/sim/world/nodes/sync.hpp>

namespace derail {

using detail::Process;

// A task that still waits is unwound later, and must not come back to this.
Signal::~Signal() {
  for (detail::Task* task : waiting_) task->queue = nullptr;
}

void Signal::wait() { wait(Duration::max()); }

bool Signal::wait(Duration timeout) {
  Process& process = Process::of(node_);
  detail::Scheduler& scheduler = process.scheduler;
  if (!scheduler.alive()) return false;

  detail::Task& task = scheduler.blocking_task();
  task.queue = &waiting_;
  waiting_.push_back(&task);
  scheduler.sleep_until(
      timeout == Duration::max() ? Time::max() : scheduler.after(process, timeout),
      detail::Alarm::Kind::sleep, task.name, what_.text());
  const bool notified = task.queue == nullptr && !scheduler.halted();
  task.leave_queue();
  return notified;
}

void Signal::notify() { wake(waiting_.size()); }

void Signal::notify_one() { wake(std::min<std::size_t>(waiting_.size(), 1)); }

void Signal::wake(std::size_t count) {
  detail::Scheduler& scheduler = Process::of(node_).scheduler;
  if (scheduler.halted()) return;
  for (detail::Task* task : std::span(waiting_).first(count)) {
    task->queue = nullptr;
    scheduler.wake(*task);
  }
  waiting_.erase(waiting_.begin(), waiting_.begin() + static_cast<std::ptrdiff_t>(count));
}

// Waiters take the lock in their order, so a task that unlocks and locks again cannot starve them.
void Mutex::lock() {
  detail::Scheduler& scheduler = Process::of(node_).scheduler;
  const std::uint64_t ticket = tickets_++;
  while (ticket != serving_ && scheduler.alive()) released_.wait();
}

void Mutex::unlock() {
  ++serving_;
  released_.notify_one();
}

NoUnwinding::NoUnwinding(Node& node) : depth_(Process::of(node).scheduler.unwinding().forbidden) {
  ++depth_;
}

NoUnwinding::~NoUnwinding() { --depth_; }

}  // namespace derail
