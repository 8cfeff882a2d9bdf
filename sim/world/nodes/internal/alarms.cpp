// The scheduler's timers.

#include <derail/sim/engine/dice.hpp>
#include <derail/sim/world/nodes/internal/scheduler.hpp>

#include <fmt/format.h>

#include <utility>

namespace derail::detail {
namespace {

constexpr std::size_t tolerated_cancellations = 256;

}  // namespace

Duration Scheduler::with_drift(const Process& process, Duration delay) {
  constexpr auto million = static_cast<std::int64_t>(Rate::one);
  // Rounded up, so that a node which sleeps until its clock shows some time never wakes early.
  const Duration passed(scaled(delay.count(), million, million + process.drift_ppm));
  return delay == 0ns ? delay : std::chrono::ceil<std::chrono::microseconds>(passed + 2ns);
}

Alarm& Scheduler::new_alarm(Alarm::Kind kind, Process* owner, const Label& label,
                            std::function<void()>&& action) {
  if (free_alarms_.empty()) {
    free_alarms_.push_front(alarms_.emplace_back());
    alarms_.back().id = {static_cast<std::uint32_t>(alarms_.size() - 1), 1};
  }
  Alarm& alarm = free_alarms_.front();
  free_alarms_.pop_front();
  if (owner != nullptr) owner->alarms.push_back(alarm);
  alarm.kind = kind;
  alarm.label = label;
  alarm.owner = owner;
  alarm.action.swap(action);
  alarm.period = 0ns;
  return alarm;
}

void Scheduler::retire(Alarm& alarm) {
  if (alarm.event != nullptr) disarm(alarm);
  ++alarm.id.generation;
  alarm.owner = nullptr;
  alarm.unlink();
  // Its captures may set timers as they are destroyed, so the slot is freed after them.
  if (alarm.action) std::exchange(alarm.action, nullptr);
  free_alarms_.push_front(alarm);
}

void Scheduler::arm(Alarm& alarm, Time time) {
  DERAIL_SLOW_ASSERT(alarm.event == nullptr);
  Event* const event = new_event();
  event->time = time;
  event->kind = nullptr;
  event->alarm = &alarm;
  if (alarm.owner != nullptr) event->index = alarm.owner->draws.take(~alarm.label.hash());
  alarm.event = event;
  push(event);
  alarm.cause = run_.tracer.context();
}

// The event stays in the queue until it is due, or until such events outnumber the others.
void Scheduler::disarm(Alarm& alarm) {
  std::exchange(alarm.event, nullptr)->alarm = nullptr;
  ++cancelled_;
  if (cancelled_ > tolerated_cancellations && 4 * cancelled_ > 3 * queue_.size()) {
    drop_cancelled();
  }
}

void Scheduler::drop_cancelled() {
  for (Event* event : queue_.take_all()) {
    if (event->cancelled()) {
      discard(event);
    } else {
      queue_.put_back(event);
    }
  }
}

Timer Scheduler::at(Time time, std::function<void()>&& action) {
  DERAIL_ASSERT(time >= run_.now);
  ++world_alarms_;
  Alarm& alarm = new_alarm(Alarm::Kind::world, nullptr, "world", std::move(action));
  arm(alarm, time);
  return alarm.id;
}

void Scheduler::first_at(Time time, std::function<void()>&& action) {
  DERAIL_ASSERT(time > run_.now && first_ == nullptr);
  const Timer timer = at(time, [this, act = std::move(action)] {
    first_ = nullptr;
    act();
  });
  first_ = alarms_[timer.slot].event;
}

Event* Scheduler::with_first_in_front(Event* ties) {
  Event** link = &ties;
  while (*link != first_) link = &(*link)->next;
  *link = first_->next;
  first_->next = ties;
  return first_;
}

Timer Scheduler::run_as(Process& owner, const Label& label, Time time,
                        std::function<void()>&& action) {
  if (!alive()) return {};
  Alarm& alarm = new_alarm(Alarm::Kind::hidden, &owner, label, std::move(action));
  arm(alarm, time);
  return alarm.id;
}

Timer Scheduler::set_timer(Process& owner, const Label& label, Duration delay, Duration period,
                           std::function<void()>&& action) {
  if (!alive()) return {};
  Alarm& alarm = new_alarm(Alarm::Kind::timer, &owner, label, std::move(action));
  alarm.period = period;
  arm(alarm, after(owner, delay));
  return alarm.id;
}

void Scheduler::cancel(Timer timer) {
  if (timer.slot < alarms_.size() && alarms_[timer.slot].id.generation == timer.generation) {
    if (alarms_[timer.slot].kind == Alarm::Kind::world) --world_alarms_;
    retire(alarms_[timer.slot]);
  }
}

Task* Scheduler::ring(Event* event) {
  if (event->cancelled()) {
    discard(event);
    return nullptr;
  }
  Alarm& alarm = *event->alarm;
  Process* const owner = alarm.owner;
  if (owner != nullptr && owner->state == Process::State::paused) {
    owner->held.push(event);
    return nullptr;
  }
  alarm.event = nullptr;
  release(event);
  if (owner != nullptr) {
    run_.events += alarm.kind == Alarm::Kind::timer || alarm.kind == Alarm::Kind::sleep ? 1 : 0;
    run_.digest.add(static_cast<std::uint64_t>(run_.now.time_since_epoch().count()) +
                    owner->label.hash() - alarm.label.hash());
    count_step();
  } else {
    DERAIL_ASSERT(world_alarms_ > 0);
    --world_alarms_;
  }
  if (run_.tracer.on()) [[unlikely]]
    trace_ring(alarm, event);
  if (alarm.task == nullptr) {
    if (!interrupted_) run_action(alarm);
  } else if (!alarm.task->wanted.empty()) {
    stop_receiving(*alarm.task);
  }
  return alarm.task;
}

[[gnu::noinline]] void Scheduler::trace_ring(const Alarm& alarm, const Event* event) {
  run_.tracer.begin_activity(alarm.cause);
  if (alarm.owner == nullptr) return;
  run_.tracer.expect_step_of({Kind::timer_order,
                              site_of(Kind::timer_order, alarm.owner->label, alarm.label),
                              event->index});
  const bool timed_out = alarm.task != nullptr && !alarm.task->wanted.empty();
  if (!timed_out && alarm.kind != Alarm::Kind::timer) return;
  const std::string_view name = alarm.label.text();
  run_.tracer.add(alarm.owner, {.kind = StepKind::timer,
                                .subject = std::string(name),
                                .text = timed_out ? fmt::format("stops waiting for {}", name)
                                                  : fmt::format("runs its {} timer", name),
                                .timed_out = timed_out});
}

// The action runs from a local, since it may cancel its own timer or crash its node.
[[gnu::noinline]] void Scheduler::run_action(Alarm& alarm) {
  std::function<void()> action;
  action.swap(alarm.action);
  const std::uint32_t generation = alarm.id.generation;
  current_ = alarm.owner;
  if (alarm.period == 0ns) {
    retire(alarm);
  } else {
    // Each round follows from the step that set the timer, and not from the round before.
    const StepNumber cause = alarm.cause;
    arm(alarm, after(*alarm.owner, alarm.period));
    alarm.cause = cause;
  }
  action();
  if (alarm.id.generation == generation) action.swap(alarm.action);
  action = nullptr;
  current_ = nullptr;
  end_step();
}

}  // namespace derail::detail
