#include <derail/sim/world/nodes/internal/operation_queue.hpp>
#include <derail/sim/world/nodes/internal/scheduler.hpp>

#include <algorithm>
#include <utility>

namespace derail {
namespace detail {

OperationQueue& OperationQueue::of(RunState& run, Process& process, const Label& name,
                                   const Load& load) {
  for (const auto& queue : process.operation_queues) {
    if (queue->name_.hash() == name.hash()) return *queue;
  }
  return *process.operation_queues.emplace_back(
      std::make_unique<OperationQueue>(run, process, name, load));
}

OperationQueue::OperationQueue(RunState& run, Process& owner, const Label& name, const Load& load)
    : process(owner),
      run_(run),
      name_(name),
      site_(site_of(Kind::operation, owner.label, name_)),
      operations_(run.decider.source().operations(site_, load)) {
  std::erase_if(operations_, [&](const TimedOperation& operation) {
    return operation.at >= run.heal_at ||
           (!load.one_per && std::cmp_greater_equal(operation.id, load.most));
  });
}

// An operation is decided as soon as it is waited for. Even if the run fails before it is due,
// it has kept the node from whatever follows its loop, and must do so in the replay.
Time OperationQueue::decide_next() {
  DERAIL_ASSERT(next_ < operations_.size());
  const TimedOperation& operation = operations_[next_];
  if (std::exchange(decided_, next_ + 1) == next_) {
    ++run_.evidence.operations_awaited;
    run_.decider.source().took([&]() -> Decision {
      return {Draw{Kind::operation, site_}.stream(), operation.id, {.at = operation.at}};
    });
  }
  return operation.at;
}

int OperationQueue::take() {
  const TimedOperation& operation = operations_[next_++];
  run_.digest.add(site_.key + operation.id);
  if (run_.tracer.on()) {
    run_.tracer.expect_step_of({Kind::operation, site_, operation.id});
    run_.tracer.add(&process, {.kind = StepKind::operation,
                               .subject = std::string(name_.text()),
                               .text = fmt::format("begins {} {}", name_.text(), operation.id)});
  }
  return static_cast<int>(operation.id);
}

void OperationQueue::complete() {
  if (!process.scheduler.halted()) ++run_.evidence.operations_completed;
  if (process.scheduler.finished()) ++run_.evidence.operations_stuck;
}

std::optional<int> OperationQueue::await_next() {
  Scheduler& scheduler = process.scheduler;
  while (scheduler.alive() && next_ < operations_.size()) {
    const Time due = decide_next();
    if (due <= run_.now) return take();
    scheduler.sleep_until(due, Alarm::Kind::sleep, name_, "its next operation");
  }
  return std::nullopt;
}

void OperationQueue::drive(std::function<void(int)> action) {
  if (!process.scheduler.alive() || next_ == operations_.size()) return;
  const Time due = std::max(decide_next(), run_.now);
  process.scheduler.run_as(process, name_, due, [this, act = std::move(action)]() mutable {
    if (next_ < operations_.size() && decide_next() <= run_.now) {
      ++run_.events;
      act(take());
      complete();
    }
    drive(std::move(act));
  });
}

}  // namespace detail

Operations::Operations(detail::OperationQueue& queue) : queue_(queue) {
  ++queue_.process.open_loops;
}

Operations::~Operations() {
  if (under_way_) queue_.complete();
  --queue_.process.open_loops;
}

std::optional<int> Operations::next() {
  if (std::exchange(under_way_, false)) queue_.complete();
  const std::optional<int> id = queue_.await_next();
  under_way_ = id.has_value();
  return id;
}

}  // namespace derail
