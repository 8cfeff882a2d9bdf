#include <derail/sim/engine/internal/fiber.hpp>

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <new>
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

// A function touches only the parts of its frame that it uses, so a large frame can reach past a
// small guard into another task's stack. A guard costs only address space, of which the first
// fibers, which are all that most worlds need, can have plenty.
std::size_t guard_size(std::size_t serial) {
  constexpr std::size_t first_fibers = 64;
  constexpr std::size_t share_of_limit = 16'384;
  const auto page = static_cast<std::size_t>(getpagesize());
  rlimit address_space{};
  getrlimit(RLIMIT_AS, &address_space);
  const std::size_t wanted = std::size_t{serial < first_fibers ? 2048U : 64U} << 20;
  const std::size_t pages = std::min(wanted, address_space.rlim_cur / share_of_limit) / page;
  // An odd number keeps the stacks from competing for the same entries of the TLB.
  return (pages | 1) * page;
}

std::span<std::byte> map_stack(std::size_t guard) {
  const std::size_t size = guard + Fiber::stack_size;
  void* const start = mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  const std::span mapping(static_cast<std::byte*>(start), size);
  if (mprotect(&mapping[guard], Fiber::stack_size, PROT_READ | PROT_WRITE) == 0) return mapping;
  munmap(start, size);
  throw std::bad_alloc();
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

Fiber::Fiber(std::size_t serial) : mapping_(map_stack(guard_size(serial))) {
  std::byte* const top = mapping_.data() + mapping_.size();
  context.stack_bottom = top - stack_size;
  context.stack_size = stack_size;
  // Stacks that all began at one offset in their page would compete for the same cache sets.
  const std::size_t offset = serial * 448 % 2048;
  const auto entry = fcontext::make_fcontext(top - offset, stack_size - offset, main);
  context.resume_point = fcontext::jump_fcontext(entry, this).fctx;
}

Fiber::~Fiber() {
  if (__asan_unpoison_memory_region != nullptr) {
    __asan_unpoison_memory_region(context.stack_bottom, context.stack_size);
  }
  munmap(mapping_.data(), mapping_.size());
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
  fiber->context.own_errno = 0;
  fiber->job_ = job;
  fiber->argument_ = argument;
  return fiber;
}

void Fiber::recycle(std::unique_ptr<Fiber> fiber) { idle_fibers.push_back(std::move(fiber)); }

}  // namespace derail::detail
