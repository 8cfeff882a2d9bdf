// How the scheduler ends a run that has failed, and stops code that must not go on.

#include <derail/sim/world/nodes/internal/scheduler.hpp>

#include <boost/core/demangle.hpp>
#include <cxxabi.h>

#include <exception>
#include <typeinfo>
#include <utility>

namespace derail::detail {
namespace {

// Halted code that keeps calling from behind a catch (...) or a destructor is thrown at anyway.
constexpr int attempts_before_forcing = 1000;
// A task that catches this many and goes on will never end.
constexpr int throws_before_abandoning = 100;
// Nor will one that makes this many calls from where it cannot be thrown at.
constexpr int failed_calls_before_abandoning = 1'000'000;

}  // namespace

void Scheduler::fail(Failure found) {
  DERAIL_ASSERT(!run_.failure);
  found.time = run_.now;
  if (current_ != nullptr) found.node = current_->label.text();
  found.missing_calls = run_.missing_calls;
  run_.digest.add(hash_name(found.law));
  if (run_.tracer.on()) {
    run_.tracer.end_call();
    run_.tracer.add(current_,
                    {.kind = StepKind::violation,
                     .subject = found.law,
                     .text = fmt::format("breaks \"{}\": {}", found.law, found.violation.cause)});
  }
  run_.failure = std::move(found);
  finish();
}

void Scheduler::fail_with_exception() {
  if (halted_) return;
  Failure found{.kind = Failure::Kind::exception, .law = std::string(no_exception_law)};
  const std::type_info* const type = abi::__cxa_current_exception_type();
  found.violation = {boost::core::demangle(type->name()), "no exception", "an exception"};
  try {
    throw;
  } catch (const std::exception& error) {
    found.violation.actual = error.what();
  } catch (...) {  // NOLINT(bugprone-empty-catch): its type is all that can be said of it
  }
  fail(std::move(found));
}

void Scheduler::give_up(std::exception_ptr error) {
  if (finished_) return;
  run_.error = std::move(error);
  finish();
  interrupt();
}

void Scheduler::interrupt() {
  interrupted_ = halted_ = true;
  if (task_ != nullptr && current_ != nullptr) {
    // Newer tasks may use this one's variables, so it waits for its turn to be unwound.
    jump(switcher_.leave(task_->fiber->context, main_context_));
    switcher_.arrive();
  }
  unwind_if_possible();
}

[[gnu::noinline]] void Scheduler::unwind_if_possible() {
  Unwinding& state = unwinding();
  if (current_ == nullptr) return;
  if (state.forbidden > 0 || std::uncaught_exceptions() > 0) {
    if (task_ != nullptr && ++state.failed_calls > failed_calls_before_abandoning) {
      abandon_task("a destructor or a NoUnwinding scope to give up when its calls fail",
                   "keeps trying");
    }
    return;
  }
  if (state.unwinder.way_is_clear()) return state.unwinder.unwind();
  if (++state.attempts > attempts_before_forcing) throw_regardless();
}

[[gnu::noinline]] void Scheduler::unwind() {
  if (unwinding().unwinder.way_is_clear()) unwinding().unwinder.unwind();
  throw_regardless();
}

void Scheduler::drop_frames() {
  DERAIL_ASSERT(halted_ && acting() != nullptr);
  if (void* const exception = std::exchange(unwinding().exception, nullptr)) {
    abi::__cxa_free_exception(exception);
  }
  (current_ != nullptr ? unwinding().unwinder : victim_unwinder_).drop_frames();
}

void Scheduler::throw_regardless() {
  if (task_ != nullptr && ++task_->unwinding.throws > throws_before_abandoning) {
    abandon_task("catch (...) to throw again, so that a crash unwinds", "caught it and went on");
  }
  throw Unwind(unwinding());
}

void Scheduler::abandon_task(std::string_view expected, std::string_view actual) {
  if (!run_.failure) {
    fail({.kind = Failure::Kind::exception,
          .law = std::string(no_exception_law),
          .violation = {"a task will not end", std::string(expected),
                        fmt::format("the task {} of {} {}", task_->name.text(),
                                    task_->process.name(), actual)}});
  }
  // Its frames are lost, but the exception that was unwinding them is ours to free.
  if (void* const exception = task_->unwinding.exception) abi::__cxa_free_exception(exception);
  ended_task_ = task_;
  ended_task_abandoned_ = true;
  jump(switcher_.leave(task_->fiber->context, main_context_));
  std::terminate();
}

void unwind_if_possible(Scheduler& scheduler) { scheduler.unwind_if_possible(); }

}  // namespace derail::detail
