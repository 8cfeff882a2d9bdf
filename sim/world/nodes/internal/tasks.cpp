// The scheduler's starting and ending of nodes and their tasks.

#include <derail/sim/world/nodes/internal/scheduler.hpp>

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace derail::detail {

/// Each stack takes two of the 65,530 mappings that Linux gives a process.
constexpr std::size_t most_tasks = 25'000;

void Scheduler::start(Process& process) {
  DERAIL_ASSERT(process.state == Process::State::down && process.tasks.empty());
  process.state = Process::State::running;
  run_as(process, "start", run_.now, [this, &process] {
    if (run_.tracer.on()) {
      run_.tracer.add(&process, {.kind = StepKind::start,
                                 .text = process.starts == 0 ? "starts" : "restarts",
                                 .cause = process.outage_step});
    }
    ++process.starts;
    if (process.make) {
      process.object = process.make(process);
    } else {
      spawn(process, "main", [&process] { process.main(process); });
    }
  });
}

void Scheduler::spawn(Process& process, const Label& name, std::function<void()> body) {
  if (!alive()) return;
  if (live_tasks_ == most_tasks) {
    throw std::length_error(
        fmt::format("{} cannot start the task {}: a world can have at most {} tasks at once",
                    process.name(), name.text(), most_tasks));
  }
  // The node gets the task only once it has a stack, of which the system may have no more.
  std::list<Task> made;
  Task& task = made.emplace_back(process, name, std::move(body));
  task.place = made.begin();
  task.fiber = Fiber::start(task_main, &task);
  process.tasks.splice(process.tasks.end(), made);
  ++live_tasks_;
  task.serial = ++tasks_made_;
  task.alarm.owner = &process;
  task.alarm.task = &task;
  task.alarm.label = name;
  wake(task);
}

void Scheduler::wake(Task& task) {
  if (task.alarm.event != nullptr) disarm(task.alarm);
  task.alarm.kind = Alarm::Kind::wake;
  arm(task.alarm, run_.now);
}

void Scheduler::listen(Process& process, const MessageKind& kind,
                       std::unique_ptr<Handler> handler) {
  if (!alive()) return;
  Port& own = port(process, kind);
  handler.swap(own.handler);
  if (handler && handler.get() == running_handler_) replaced_handler_ = std::move(handler);
  if (own.unread.front() != nullptr) handle_unread(process, kind);
}

// Messages that came before their handler did. Each is a step, as a delivery is.
void Scheduler::handle_unread(Process& process, const MessageKind& kind) {
  run_as(process, kind.name, run_.now, [this, &process, &kind] {
    while (Event* event = port(process, kind).unread.pop()) {
      Handler* const current = port(process, kind).handler.get();
      running_handler_ = current;
      if (run_.tracer.on()) run_.tracer.begin_activity(run_.tracer.origin(event).step);
      release(event);
      current_ = &process;
      current->handle(event->payload, Address(event->from));
      current_ = nullptr;
      end_step();
      if (halted_) return;
      if (process.state == Process::State::paused) return handle_unread(process, kind);
    }
  });
}

[[gnu::noinline]] Jump Scheduler::task_main(void* argument) {
  Task& task = *static_cast<Task*>(argument);
  Scheduler& self = task.process.scheduler;
  self.switcher_.arrive();
  task.started = true;
  try {
    task.unwinding.unwinder.run([](void* started) { static_cast<Task*>(started)->body(); }, &task);
  } catch (...) {
    self.fail_with_exception();
  }
  // What it captured may call the engine as it is destroyed, but cannot be unwound from there.
  ++task.unwinding.forbidden;
  task.unwinding.unwinder.run(
      [](void* ended) { std::exchange(static_cast<Task*>(ended)->body, nullptr); }, &task);
  self.ended_task_ = &task;
  return self.switcher_.leave(task.fiber->context, self.main_context_);
}

void Scheduler::enter(Task& task) {
  task_ = &task;
  current_ = &task.process;
  jump(switcher_.leave(main_context_, task.fiber->context));
  switcher_.arrive();
  task_ = nullptr;
  current_ = nullptr;
  Task* const ended = std::exchange(ended_task_, nullptr);
  if (ended == nullptr) return;
  if (!std::exchange(ended_task_abandoned_, false)) Fiber::recycle(std::move(ended->fiber));
  forget(*ended);
  end_step();
}

void Scheduler::forget(Task& task) {
  DERAIL_ASSERT(live_tasks_ > 0 && task.mail == nullptr);
  --live_tasks_;
  task.process.tasks.erase(task.place);
}

Task& Scheduler::blocking_task() {
  if (task_ == nullptr || current_ == nullptr) {
    throw std::logic_error(
        "only a task can block: a handler, a timer or a law called sleep, receive or wait. "
        "Move the call into Node::spawn");
  }
  return *task_;
}

void Scheduler::kill(Process& process) {
  DERAIL_ASSERT(current_ == nullptr && task_ == nullptr);
  const bool was_halted = std::exchange(halted_, true);
  const int was_forbidden = main_unwinding_.forbidden++;
  process.state = Process::State::down;
  process.newest_receiver = nullptr;
  process.tasks_in_line = process.unread = 0;
  around_kill(process);
  // If a destructor has its frames dropped, this goes on with the next.
  for (victim_ = &process; victim_ != nullptr;) victim_unwinder_.run(destroy_victim, this);
  around_kill(process);
  main_unwinding_.forbidden = was_forbidden;
  halted_ = was_halted || finished_;
}

void Scheduler::destroy_victim(void* scheduler) {
  Scheduler& self = *static_cast<Scheduler*>(scheduler);
  Process& process = *self.victim_;
  while (!process.alarms.empty()) self.retire(process.alarms.front());
  self.ports_.each_of(process.index, [&self](Port& own) {
    while (Event* event = own.unread.pop()) self.discard(event);
    own.handler.reset();
  });
  self.replaced_handler_.reset();
  while (!process.tasks.empty()) self.unwind_task(process.tasks.back());
  process.object.reset();
  process.open_loops = 0;
  while (Event* event = process.held.pop()) self.discard(event);
  self.victim_ = nullptr;
}

void Scheduler::unwind_task(Task& task) {
  if (task.alarm.event != nullptr) disarm(task.alarm);
  task.leave_queue();
  if (task.mail != nullptr) discard(std::exchange(task.mail, nullptr));
  if (task.started) {
    enter(task);
  } else {
    Fiber::recycle(std::move(task.fiber));
    forget(task);
  }
}

}  // namespace derail::detail
