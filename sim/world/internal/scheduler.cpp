// The loop, and the hot half of blocking, which shares it.

#include <derail/sim/world/internal/simulation.hpp>

#include <algorithm>
#include <ranges>
#include <utility>

namespace derail::detail {
namespace {

constexpr std::int64_t furthest_rank = 4;

// The oldest unread message of any wanted kind.
bool take_unread(Task& task, std::span<const MessageKind* const> wanted) {
  EventList* oldest = nullptr;
  for (std::uint32_t choice = 0; choice < wanted.size(); ++choice) {
    if (wanted[choice]->type_number >= task.process.ports.size()) continue;
    EventList& unread = task.process.ports[wanted[choice]->type_number].unread;
    if (unread.front() == nullptr) continue;
    if (oldest == nullptr || unread.front()->arrival < oldest->front()->arrival) {
      oldest = &unread;
      task.mail_choice = choice;
    }
  }
  if (oldest == nullptr) return false;
  task.mail = oldest->pop();
  --task.process.unread;
  return true;
}

}  // namespace

Scheduler::~Scheduler() {
  while (due_ != nullptr) discard(std::exchange(due_, due_->next));
  for (Event* event : queue_.take_all()) discard(event);
}

[[gnu::noinline]] void Scheduler::run() {
  main_unwinding_.catcher = __builtin_frame_address(0);
  while (!finished_) {
    try {
      attention_ = muted_ = false;
      if (outside_) std::exchange(outside_, nullptr)();
      while (!attention_) {
        if (Task* task = advance<false>()) enter(*task);
      }
    } catch (const Unwind&) {  // NOLINT(bugprone-empty-catch): getting here is its purpose
    } catch (...) {
      sim_.judge.report_exception();
    }
    current_ = nullptr;
    main_unwinding_.attempts = 0;
  }
  for (const auto& process : sim_.processes | std::views::reverse) kill(*process);
}

void Scheduler::finish() {
  finished_ = attention_ = muted_ = true;
  sim_.close();
}

// Handles events until one resumes a task. A task that blocks runs this on its own stack, and
// so passes control straight to the next task, or keeps it. There it stops at any event that
// needs the thread's stack.
template <bool OnTask>
DERAIL_INLINE Task* Scheduler::advance() {
  while (!attention_) {
    if (due_ == nullptr) {
      due_ = queue_.pop_instant();
      sim_.now = due_->time;
      if (due_->next != nullptr) [[unlikely]]
        order_ties();
    }
    Event* const event = due_;
    Task* task = nullptr;
    if (event->kind != nullptr) [[likely]] {
      if (OnTask && sim_.processes[event->to]->has_handler(*event->kind)) return nullptr;
      due_ = event->next;
      task = deliver<OnTask>(event);
    } else {
      if (OnTask && event->alarm != nullptr && event->alarm->task == nullptr) return nullptr;
      due_ = event->next;
      task = ring(event);
    }
    if (task != nullptr && !attention_) return task;
  }
  return nullptr;
}

template <bool OnTask>
DERAIL_INLINE Task* Scheduler::deliver(Event* event) {
  Process& process = *sim_.processes[event->to];
  if (process.state != Process::State::running || sim_.network.watchful()) [[unlikely]] {
    if (!sim_.network.admit(event)) return nullptr;
  }
  ++sim_.events;
  sim_.digest.add(static_cast<std::uint64_t>(event->time.time_since_epoch().count()) +
                  process.label.hash() + event->kind->name.hash());
  count_step();
  if (OnTask || !process.has_handler(*event->kind) || attention_)
    return hand_to_task(process, event);
  Handler* const handler = process.ports[event->kind->type_number].handler.get();

  // The handler takes its message out before it can send, so the event is free for reuse.
  release(event);
  current_ = &process;
  running_handler_ = handler;
  handler->handle(event->payload, Address(event->from));
  current_ = nullptr;
  sim_.judge.after_step();
  return nullptr;
}

DERAIL_INLINE Task* Scheduler::hand_to_task(Process& process, Event* event) {
  for (auto receiver = process.receivers.begin(); receiver != process.receivers.end(); ++receiver) {
    Task& task = **receiver;
    for (std::uint32_t choice = 0; choice < task.wanted.size(); ++choice) {
      if (task.wanted[choice] != event->kind) continue;
      if (process.receivers.size() == 1) [[likely]] {
        process.receivers.clear();
      } else {
        process.receivers.erase(receiver);
      }
      task.wanted = {};
      task.mail = event;
      task.mail_choice = choice;
      if (task.alarm.event != nullptr) disarm(task.alarm);
      return &task;
    }
  }
  event->arrival = steps_;
  process.port(*event->kind).unread.push(event);
  ++process.unread;
  return nullptr;
}

void Scheduler::order_ties() {
  if (!sim_.decider.replaying() && !sim_.plan.rates[Fault::reorder]) return;
  const auto of_a_node = [](const Event* event) {
    return event->kind != nullptr || (event->alarm != nullptr && event->alarm->owner != nullptr);
  };
  ranked_.clear();
  std::size_t tied = 0;
  for (Event* event = due_; event != nullptr; event = event->next) {
    ranked_.emplace_back(0, event);
    tied += of_a_node(event) ? 1 : 0;
  }
  if (tied < 2) return;
  bool moved = false;
  for (auto& [place, event] : ranked_) {
    if (of_a_node(event)) place = rank(*event);
    moved |= place != 0;
  }
  if (!moved) return;
  ++sim_.fired[Fault::reorder];
  std::ranges::sort(
      ranked_, {}, [](const auto& entry) { return std::pair(entry.first, entry.second->arrival); });
  EventList ordered;
  for (const auto& entry : ranked_) ordered.push(entry.second);
  due_ = ordered.front();
}

// Each event has its own decision, at its own address: lower ranks go first.
std::int64_t Scheduler::rank(const Event& event) {
  const Stream stream = event.kind != nullptr
                            ? sim_.network.stream_of(event) / "order"
                            : Stream("order") / event.alarm->owner->label / event.alarm->label;
  return sim_.decider.number(stream, event.index, {0, -1000, 1000}, [&](Dice& dice) {
    const bool moves = dice.chance(sim_.plan.rates[Fault::reorder]);
    return moves ? dice.between(-furthest_rank, furthest_rank) : 0;
  });
}

void Scheduler::discard(Event* event) {
  if (event->kind != nullptr) {
    event->kind->destroy(event->payload);
  } else if (event->alarm == nullptr) {
    --cancelled_;
  }
  release(event);
}

void Scheduler::requeue(EventList& events) {
  while (Event* event = events.pop()) {
    event->time = sim_.now;
    push(event);
  }
}

// A node that sends for ever without blocking takes no steps, but it does come here.
void Scheduler::grow_pool() {
  if (pool_.capacity() > step_budget_) exceed_budget();
  pool_.grow();
}

// This returns, so that the engine's own work is never cut short. The node stops at its next call.
void Scheduler::exceed_budget() {
  if (muted_) return;
  sim_.judge.record({.kind = Failure::Kind::out_of_budget,
                     .law = std::string(step_budget_law),
                     .violation = {"too many steps", fmt::format("at most {} steps", step_budget_),
                                   fmt::format("still going at {}", to_string(sim_.now))}});
}

DERAIL_INLINE Jump Scheduler::suspend(Task& task) {
  task.waiting_since = sim_.now;
  current_ = nullptr;
  sim_.judge.after_step();
  Task* const next = advance<true>();
  task_ = next;
  if (next == nullptr) return switcher_.leave(task.fiber->context, main_context_);
  current_ = &next->process;
  return next == &task ? Jump{} : switcher_.leave(task.fiber->context, next->fiber->context);
}

Jump Scheduler::await_mail(std::span<const MessageKind* const> wanted, Duration timeout) {
  if (muted_) [[unlikely]]
    return {};
  Task& task = task_ != nullptr ? *task_ : blocking_task();
  if (task.process.unread > 0 && take_unread(task, wanted)) return {};
  task.wanted = wanted;
  task.process.receivers.push_back(&task);
  if (timeout != Duration::max()) {
    task.alarm.kind = Alarm::Kind::sleep;
    task.alarm.label = wanted[0]->name;
    arm(task.alarm, sim_.after(task.process, timeout));
  }
  return suspend(task);
}

Mail Scheduler::take_mail(bool must_have_one) {
  switcher_.arrive();
  if (muted_) [[unlikely]] {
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
  return detail::Process::of(*this).sim.scheduler.await_mail(wanted, timeout);
}

detail::Mail Node::take_mail(bool must_have_one) {
  return detail::Process::of(*this).sim.scheduler.take_mail(must_have_one);
}

}  // namespace derail
