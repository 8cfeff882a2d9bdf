#include <derail/sim/engine/internal/fiber.hpp>

#include <boost/context/protected_fixedsize_stack.hpp>

#include <cstdint>
#include <utility>
#include <vector>

// Weak, so that a program built with AddressSanitizer can link a derail built without it.
extern "C" {
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** frames, const void* bottom,
                                                  std::size_t size);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* frames, const void** old_bottom,
                                                   std::size_t* old_size);
[[gnu::weak]] void __asan_unpoison_memory_region(const volatile void* start, std::size_t size);
}

namespace derail::detail {
namespace {

namespace fcontext = boost::context::detail;

thread_local std::vector<std::unique_ptr<Fiber>> idle_fibers;
thread_local std::size_t fibers_made = 0;

// A switch is many times slower when the floating-point status flags of its two sides differ.
// "Inexact" is the one that ordinary arithmetic raises, so all contexts start with it raised.
void raise_inexact_flag() {
  volatile double third = 1;
  third = third / 3;
}

}  // namespace

Switcher::Switcher() : sanitized_(__sanitizer_start_switch_fiber != nullptr) {
  raise_inexact_flag();
}

void Switcher::announce_leaving(Context& from, Context& to) {
  leaving_ = &from;
  arriving_ = &to;
  __sanitizer_start_switch_fiber(&from.sanitizer_frames, to.stack_bottom, to.stack_size);
}

void Switcher::announce_arrival() {
  __sanitizer_finish_switch_fiber(std::exchange(arriving_, nullptr)->sanitizer_frames,
                                  &leaving_->stack_bottom, &leaving_->stack_size);
}

Fiber::Fiber(std::size_t serial)
    : stack_(boost::context::protected_fixedsize_stack(stack_size).allocate()) {
  auto* const top = static_cast<std::byte*>(stack_.sp);
  context.stack_bottom = top - stack_.size;
  context.stack_size = stack_.size;
  // Stacks that all began at one offset in their page would compete for the same cache sets.
  const std::size_t offset = serial * 448 % 2048;
  const auto entry = fcontext::make_fcontext(top - offset, stack_.size - offset, main);
  context.resume_point = fcontext::jump_fcontext(entry, this).fctx;
}

Fiber::~Fiber() {
  if (__asan_unpoison_memory_region != nullptr) {
    __asan_unpoison_memory_region(context.stack_bottom, context.stack_size);
  }
  boost::context::protected_fixedsize_stack(stack_size).deallocate(stack_);
}

// Not instrumented: its first visit only collects `this`, and is not announced.
[[gnu::no_sanitize_address]] void Fiber::main(fcontext::transfer_t from) {
  auto* const self = static_cast<Fiber*>(from.data);
  const auto first = fcontext::jump_fcontext(from.fctx, nullptr);
  *static_cast<void**>(first.data) = first.fctx;
  for (;;) jump(self->job_(self->argument_));
}

std::unique_ptr<Fiber> Fiber::start(Job job, void* argument) {
  if (idle_fibers.empty()) idle_fibers.push_back(std::make_unique<Fiber>(fibers_made++));
  std::unique_ptr<Fiber> fiber = std::move(idle_fibers.back());
  idle_fibers.pop_back();
  fiber->job_ = job;
  fiber->argument_ = argument;
  return fiber;
}

void Fiber::recycle(std::unique_ptr<Fiber> fiber) { idle_fibers.push_back(std::move(fiber)); }

}  // namespace derail::detail
