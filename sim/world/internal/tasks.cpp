// The scheduler's starting and ending of nodes and their tasks.

#include <derail/sim/world/internal/simulation.hpp>

#include <cxxabi.h>

#include <algorithm>
#include <exception>
#include <stdexcept>
#include <utility>

namespace derail::detail {
namespace {

// Muted code that keeps calling from behind a catch (...) or a destructor is thrown at anyway.
constexpr int attempts_before_forcing = 1000;
// A task that catches this many and goes on will never end.
constexpr int throws_before_abandoning = 100;
// Nor will one that makes this many calls from where it cannot be thrown at.
constexpr int failed_calls_before_abandoning = 1'000'000;

}  // namespace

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
  Port& port = process.port(kind);
  handler.swap(port.handler);
  if (handler && handler.get() == running_handler_) replaced_handler_ = std::move(handler);
  if (port.unread.front() != nullptr) handle_unread(process, kind);
}

// Messages that came before their handler did. Each is a step, as a delivery is.
void Scheduler::handle_unread(Process& process, const MessageKind& kind) {
  set_chore(process, kind.name, sim_.now, [this, &process, &kind] {
    while (Event* event = process.port(kind).unread.pop()) {
      Handler* const current = process.port(kind).handler.get();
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
  task.unwinding.catcher = __builtin_frame_address(0);
  try {
    std::exchange(task.body, nullptr)();
  } catch (const Unwind&) {  // NOLINT(bugprone-empty-catch): getting here is its purpose
  } catch (...) {
    self.sim_.judge.report_exception();
  }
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
  std::erase_if(ended->process.tasks, [&](const auto& other) { return other.get() == ended; });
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
  for (Alarm& alarm : alarms_) {
    if (alarm.owner == &process) retire(alarm);
  }
  for (Port& port : std::exchange(process.ports, {})) {
    while (Event* event = port.unread.pop()) discard(event);
  }
  replaced_handler_.reset();
  while (!process.tasks.empty()) unwind_task(*process.tasks.back());
  process.object.reset();
  while (Event* event = process.held.pop()) discard(event);
  --main_unwinding_.forbidden;
  muted_ = was_muted || finished_;
}

void Scheduler::unwind_task(Task& task) {
  if (task.alarm.event != nullptr) disarm(task.alarm);
  if (task.mail != nullptr) discard(std::exchange(task.mail, nullptr));
  if (task.started) {
    enter(task);
  } else {
    Fiber::recycle(std::move(task.fiber));
    task.process.tasks.pop_back();
  }
}

void Scheduler::interrupt(std::function<void()> outside) {
  outside_ = std::move(outside);
  attention_ = muted_ = true;
  if (task_ != nullptr && current_ != nullptr) {
    // Newer tasks may use this one's variables, so it waits for its turn to be unwound.
    jump(switcher_.leave(task_->fiber->context, main_context_));
    switcher_.arrive();
  }
  unwind_if_possible();
}

void Scheduler::unwind_if_possible() {
  Unwinding& state = unwinding();
  if (current_ == nullptr) return;
  if (state.forbidden > 0 || std::uncaught_exceptions() > 0) {
    if (task_ != nullptr && ++state.failed_calls > failed_calls_before_abandoning) {
      abandon_task("a destructor or a NoUnwinding scope to give up when its calls fail",
                   "keeps trying");
    }
    return;
  }
  if (++state.attempts > attempts_before_forcing || exception_would_reach(state.catcher)) unwind();
}

void Scheduler::unwind() {
  if (task_ != nullptr && ++task_->unwinding.throws > throws_before_abandoning) {
    abandon_task("catch (...) to throw again, so that a crash unwinds", "caught it and went on");
  }
  throw Unwind(unwinding());
}

void Scheduler::abandon_task(std::string_view expected, std::string_view actual) {
  sim_.judge.report_endless_task(*task_, expected, actual);
  // Its frames are lost, but the exception that was unwinding them is ours to free.
  if (void* const exception = task_->unwinding.exception) abi::__cxa_free_exception(exception);
  ended_task_ = task_;
  ended_task_abandoned_ = true;
  jump(switcher_.leave(task_->fiber->context, main_context_));
  std::terminate();
}

void unwind_if_possible(Scheduler& scheduler) { scheduler.unwind_if_possible(); }

}  // namespace derail::detail
