// The loop, and the hot half of blocking, which shares it.

#include <derail/sim/world/nodes/internal/scheduler.hpp>

#include <algorithm>
#include <bit>
#include <ranges>
#include <utility>

namespace derail::detail {

Scheduler::Port& Scheduler::port(const Process& process, const MessageKind& kind) {
  return ports_.make(kind.type_number, process.index, nodes_.size());
}

DERAIL_INLINE Handler* Scheduler::handler_of(const Event& message) const {
  const Port* const found = ports_.find(message.kind->type_number, message.to);
  return found != nullptr ? found->handler.get() : nullptr;
}

// The oldest unread message of any wanted kind.
bool Scheduler::take_unread(Task& task, std::span<const MessageKind* const> wanted) {
  EventList* oldest = nullptr;
  for (std::uint32_t choice = 0; choice < wanted.size(); ++choice) {
    Port* const found = ports_.find(wanted[choice]->type_number, task.process.index);
    if (found == nullptr || found->unread.front() == nullptr) continue;
    if (oldest == nullptr || found->unread.front()->arrival < oldest->front()->arrival) {
      oldest = &found->unread;
      task.mail_choice = choice;
    }
  }
  if (oldest == nullptr) return false;
  task.mail = oldest->pop();
  --task.process.unread;
  if (run_.tracer.on()) [[unlikely]]
    run_.tracer.follow(run_.tracer.origin(task.mail).step);
  return true;
}

Scheduler::~Scheduler() {
  while (due_ != nullptr) discard(std::exchange(due_, due_->next));
  for (Event* event : queue_.take_all()) discard(event);
}

void Scheduler::run() {
  while (!finished_) {
    try {
      interrupted_ = halted_ = false;
      if (outside_) std::exchange(outside_, nullptr)();
      main_unwinding_.unwinder.run(run_until_interrupted, this);
    } catch (...) {
      fail_with_exception();
    }
    current_ = nullptr;
    main_unwinding_.attempts = main_unwinding_.forbidden = 0;
  }
  for (const auto& process : nodes_.all | std::views::reverse) kill(*process);
}

void Scheduler::run_until_interrupted(void* scheduler) {
  Scheduler& self = *static_cast<Scheduler*>(scheduler);
  while (!self.interrupted_) {
    if (Task* task = self.advance<false>()) self.enter(*task);
  }
}

void Scheduler::finish() {
  if (!finished_) final_digest_ = run_.digest.value();
  finished_ = interrupted_ = halted_ = true;
  run_.decider.close();
  run_.tracer.close();
}

DERAIL_INLINE bool Scheduler::needs_thread_stack(const Event& event) const {
  if (event.kind != nullptr) [[likely]]
    return handler_of(event) != nullptr;
  return event.alarm != nullptr && event.alarm->task == nullptr;
}

// Handles events until one resumes a task. A task that blocks runs this on its own stack, and
// so passes control straight to the next task, or keeps it. There it stops at any event that
// needs the thread's stack.
template <bool OnTask>
DERAIL_INLINE Task* Scheduler::advance() {
  while (!interrupted_) {
    Event* event = due_;
    if (event == nullptr) [[likely]] {
      event = queue_.pop_instant();
      DERAIL_SLOW_ASSERT(event->time >= run_.now);
      run_.now = event->time;
      if (event->next != nullptr) [[unlikely]]
        event = order_ties(event);
    }
    if (OnTask && needs_thread_stack(*event)) {
      due_ = event;
      return nullptr;
    }
    due_ = event->next;
    Task* const task = event->kind != nullptr ? deliver<OnTask>(event) : ring(event);
    if (task != nullptr && !interrupted_) return task;
  }
  return nullptr;
}

template <bool OnTask>
DERAIL_INLINE Task* Scheduler::deliver(Event* event) {
  Process& process = nodes_[event->to];
  if (process.state != Process::State::running || screens_all) [[unlikely]] {
    if (!admit(event)) return nullptr;
  }
  ++run_.events;
  run_.digest.add(static_cast<std::uint64_t>(event->time.time_since_epoch().count()) +
                  process.label.hash() + event->kind->name.hash());
  count_step();
  if (OnTask) return hand_to_task(process, event);
  Handler* const handler = handler_of(*event);
  if (handler == nullptr || interrupted_) [[unlikely]]
    return hand_to_task(process, event);

  // The handler takes its message out before it can send, so the event is free for reuse.
  release(event);
  current_ = &process;
  running_handler_ = handler;
  handler->handle(event->payload, Address(event->from));
  current_ = nullptr;
  end_step();
  return nullptr;
}

DERAIL_INLINE Task* Scheduler::hand_to_task(Process& process, Event* event) {
  if (Task* const task = first_receiver(process, *event->kind)) [[likely]] {
    for (std::uint32_t choice = 0; choice < task->wanted.size(); ++choice) {
      if (task->wanted[choice] != event->kind) continue;
      stop_receiving(*task);
      task->mail = event;
      task->mail_choice = choice;
      if (task->alarm.event != nullptr) disarm(task->alarm);
      return task;
    }
  }
  event->arrival = steps_;
  port(process, *event->kind).unread.push(event);
  ++process.unread;
  return nullptr;
}

// If any task wants that kind, this is the one that has waited longest.
DERAIL_INLINE Task* Scheduler::first_receiver(const Process& process,
                                              const MessageKind& kind) const {
  if (process.tasks_in_line == 0) [[likely]]
    return process.newest_receiver;
  const Port* const found = ports_.find(kind.type_number, process.index);
  return found == nullptr || found->receivers.empty() ? process.newest_receiver
                                                      : found->receivers.front().task;
}

[[gnu::noinline]] void Scheduler::line_up(Task& task) {
  task.receivers.resize(task.wanted.size(), {.task = &task});
  for (std::size_t choice = 0; choice < task.wanted.size(); ++choice) {
    port(task.process, *task.wanted[choice]).receivers.push_back(task.receivers[choice]);
  }
  ++task.process.tasks_in_line;
}

void Scheduler::stop_receiving(Task& task) {
  task.wanted = {};
  if (task.process.newest_receiver == &task) [[likely]] {
    task.process.newest_receiver = nullptr;
  } else {
    for (Receiver& receiver : task.receivers) receiver.unlink();
    --task.process.tasks_in_line;
  }
}

Event* Scheduler::order_ties(Event* ties) {
  if (first_ != nullptr && first_->time == run_.now) [[unlikely]]
    ties = with_first_in_front(ties);
  const Source& source = run_.decider.source();
  if (!source.may_differ(Kind::message_order) && !source.may_differ(Kind::timer_order)) return ties;
  // A program's threads tie thousands of times in a run, so one decision of its kernel orders them.
  const auto of_a_node = [](const Event* event) {
    if (event->kind != nullptr) return true;
    const Process* const owner = event->alarm != nullptr ? event->alarm->owner : nullptr;
    return owner != nullptr && !owner->runs_program;
  };
  std::size_t tied = 0;
  for (const Event* event = ties; event != nullptr && tied < 2; event = event->next) {
    tied += of_a_node(event) ? 1 : 0;
  }
  if (tied < 2) return ties;
  std::uint64_t ranks_taken = 0;
  while (ties != nullptr) {
    Event* const event = std::exchange(ties, ties->next);
    const std::int64_t place = furthest_rank + (of_a_node(event) ? rank(*event) : 0);
    by_rank_[place].push(event);
    ranks_taken |= std::uint64_t{1} << place;
  }
  if (ranks_taken != std::uint64_t{1} << furthest_rank) ++run_.fired[Fault::reorder];
  EventList ordered;
  for (; ranks_taken != 0; ranks_taken &= ranks_taken - 1) {
    ordered.append(by_rank_[std::countr_zero(ranks_taken)]);
  }
  return ordered.front();
}

// Each event has its own decision, at its own address: lower ranks go first.
DERAIL_INLINE std::int64_t Scheduler::rank(const Event& event) {
  const bool is_message = event.kind != nullptr;
  const Kind kind = is_message ? Kind::message_order : Kind::timer_order;
  const Site site = is_message
                        ? site_of(Kind::message_order, nodes_[event.from].label,
                                  nodes_[event.to].label, event.kind->name)
                        : site_of(Kind::timer_order, event.alarm->owner->label, event.alarm->label);
  return run_.decider.number({kind, site, event.index, {0, -furthest_rank, furthest_rank}});
}

Pulse::Position Scheduler::position() const {
  return {run_.now, current_ != nullptr ? current_->label.text() : std::string_view()};
}

void Scheduler::discard(Event* event) {
  if (event->kind != nullptr) {
    event->kind->destroy(event->payload);
  } else if (event->alarm == nullptr) {
    DERAIL_ASSERT(cancelled_ > 0);
    --cancelled_;
  }
  release(event);
}

void Scheduler::requeue(EventList& events) {
  while (Event* event = events.pop()) {
    event->time = run_.now;
    push(event);
  }
}

// A node that sends for ever without blocking takes no steps, but it does come here. The world's
// alarms are not counted against it, since a replay sets fewer of them.
void Scheduler::grow_pool() {
  const std::uint64_t allowed = step_budget_ + world_alarms_;
  if (pool_.capacity() >= allowed) exceed_budget();
  pool_.grow(pool_.capacity() < allowed ? allowed - pool_.capacity() : 1);
}

// This returns, so that the engine's own work is never cut short. The node stops at its next call.
void Scheduler::exceed_budget() {
  if (halted_) return;
  Failure found{.kind = Failure::Kind::out_of_budget,
                .law = std::string(step_budget_law),
                .violation = {"too many steps", fmt::format("at most {} steps", step_budget_),
                              fmt::format("still going at {}", to_string(run_.now))}};
  if (explain_exceeded_budget) explain_exceeded_budget(found);
  fail(std::move(found));
}

DERAIL_INLINE Jump Scheduler::suspend(Task& task) {
  DERAIL_SLOW_ASSERT(task_ == &task);
  task.waiting_since = run_.now;
  current_ = nullptr;
  const int own_errno = switcher_.thread_errno();
  end_step();
  Task* const next = advance<true>();
  switcher_.thread_errno() = own_errno;
  task_ = next;
  if (next == nullptr) return switcher_.leave(task.fiber->context, main_context_);
  current_ = &next->process;
  return next == &task ? Jump{} : switcher_.leave(task.fiber->context, next->fiber->context);
}

Jump Scheduler::await_mail(std::span<const MessageKind* const> wanted, Duration timeout) {
  if (halted_) [[unlikely]]
    return {};
  Task& task = task_ != nullptr ? *task_ : blocking_task();
  if (task.process.unread > 0 && take_unread(task, wanted)) return {};
  task.wanted = wanted;
  if (Task* const earlier = std::exchange(task.process.newest_receiver, &task)) [[unlikely]]
    line_up(*earlier);
  if (timeout != Duration::max()) {
    task.alarm.kind = Alarm::Kind::sleep;
    task.alarm.label = wanted[0]->name;
    arm(task.alarm, after(task.process, timeout));
  }
  return suspend(task);
}

Mail Scheduler::take_mail(bool must_have_one) {
  switcher_.arrive();
  if (halted_) [[unlikely]] {
    if (must_have_one) unwind();
    unwind_if_possible();
    return {};
  }
  Event* const event = std::exchange(task_->mail, nullptr);
  if (event == nullptr) return {};
  release(event);
  return {&event->payload, task_->mail_choice, event->from};
}

void Scheduler::sleep_until(Time time, Alarm::Kind kind, const Label& label,
                            std::string_view waits_for) {
  if (!alive()) return;
  Task& task = blocking_task();
  task.waits_for = waits_for;
  task.alarm.kind = kind;
  task.alarm.label = label;
  if (time != Time::max()) arm(task.alarm, time);
  jump(suspend(task));
  switcher_.arrive();
  alive();
}

}  // namespace derail::detail

namespace derail {

detail::Jump Node::await_mail(Kinds wanted, Duration timeout) {
  return detail::Process::of(*this).scheduler.await_mail(wanted, timeout);
}

detail::Mail Node::take_mail(bool must_have_one) {
  return detail::Process::of(*this).scheduler.take_mail(must_have_one);
}

}  // namespace derail
