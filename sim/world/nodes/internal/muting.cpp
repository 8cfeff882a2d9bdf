// How the scheduler stops code that must not go on.

#include <derail/sim/world/internal/simulation.hpp>

#include <cxxabi.h>

#include <exception>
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

void Scheduler::interrupt() {
  attention_ = muted_ = true;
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

void Scheduler::throw_regardless() {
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
