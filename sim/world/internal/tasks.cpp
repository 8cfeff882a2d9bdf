// The scheduler's starting and ending of nodes and their tasks.

#include <derail/sim/world/internal/simulation.hpp>

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace derail::detail {

void Scheduler::start(Process& process) {
  process.state = Process::State::running;
  set_chore(process, "start", sim_.now, [this, &process] {
    if (sim_.tracer.on()) {
      sim_.tracer.add(&process, {.kind = StepKind::start,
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
  // The node gets the task only once it has a stack, of which the system may have no more.
  auto made = std::make_unique<Task>(process, name, std::move(body));
  made->fiber = Fiber::start(task_main, made.get());
  Task& task = *process.tasks.emplace_back(std::move(made));
  task.alarm.owner = &process;
  task.alarm.task = &task;
  task.alarm.label = name;
  wake(task);
}

void Scheduler::wake(Task& task) {
  if (task.alarm.event != nullptr) disarm(task.alarm);
  task.alarm.kind = Alarm::Kind::wake;
  arm(task.alarm, sim_.now);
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
  set_chore(process, kind.name, sim_.now, [this, &process, &kind] {
    while (Event* event = port(process, kind).unread.pop()) {
      Handler* const current = port(process, kind).handler.get();
      running_handler_ = current;
      release(event);
      current_ = &process;
      current->handle(event->payload, Address(event->from));
      current_ = nullptr;
      sim_.judge.after_step();
      if (muted_) return;
      if (process.state == Process::State::paused) return handle_unread(process, kind);
    }
  });
}

[[gnu::noinline]] Jump Scheduler::task_main(void* argument) {
  Task& task = *static_cast<Task*>(argument);
  Scheduler& self = task.process.sim.scheduler;
  self.switcher_.arrive();
  task.started = true;
  try {
    task.unwinding.unwinder.run([](void* started) { static_cast<Task*>(started)->body(); }, &task);
  } catch (...) {
    self.sim_.judge.report_exception();
  }
  // What it captured may call the engine as it is destroyed, but cannot be unwound from there.
  ++task.unwinding.forbidden;
  task.body = nullptr;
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
  auto& tasks = ended->process.tasks;
  const auto is_ended = [&](const auto& other) { return other.get() == ended; };
  // From the back, where those that come and go are.
  tasks.erase(std::find_if(tasks.rbegin(), tasks.rend(), is_ended).base() - 1);
  sim_.judge.after_step();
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
  const bool was_muted = std::exchange(muted_, true);
  ++main_unwinding_.forbidden;
  process.state = Process::State::down;
  process.receivers.clear();
  process.unread = 0;
  while (!process.alarms.empty()) retire(process.alarms.front());
  ports_.each_of(process.index, [this](Port& own) {
    while (Event* event = own.unread.pop()) discard(event);
    own.handler.reset();
  });
  replaced_handler_.reset();
  while (!process.tasks.empty()) unwind_task(*process.tasks.back());
  process.object.reset();
  process.open_workloads = 0;
  while (Event* event = process.held.pop()) discard(event);
  --main_unwinding_.forbidden;
  muted_ = was_muted || finished_;
}

void Scheduler::unwind_task(Task& task) {
  if (task.alarm.event != nullptr) disarm(task.alarm);
  task.leave_queue();
  if (task.mail != nullptr) discard(std::exchange(task.mail, nullptr));
  if (task.started) {
    enter(task);
  } else {
    Fiber::recycle(std::move(task.fiber));
    task.process.tasks.pop_back();
  }
}

}  // namespace derail::detail
