#include <derail/sim/engine/internal/unwinding.hpp>

#include <alloca.h>
#include <cxxabi.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <exception>
#include <functional>
#include <optional>
#include <vector>

extern "C" {
[[gnu::weak]] void __asan_handle_no_return();
[[gnu::weak]] void* __asan_get_current_fake_stack();
[[gnu::weak]] void* __asan_addr_is_in_fake_stack(void* stack, void* address, void** start,
                                                 void** end);
[[gnu::weak]] void __lsan_ignore_object(const void* address);
_Unwind_Reason_Code __gxx_personality_v0(int version, _Unwind_Action actions,
                                         std::uint64_t exception_class,
                                         _Unwind_Exception* exception, _Unwind_Context* frame);
}

namespace derail::detail {

/// The calls below Unwinder::run. Stacks with the same return addresses in the same places unwind
/// alike.
struct CallChain {
  struct Return {
    std::uintptr_t depth;  ///< Of the word that holds it, below the base frame.
    std::uintptr_t address;

    bool operator==(const Return&) const = default;
  };

  std::uintptr_t depth = 0;
  std::vector<Return> returns;  ///< Innermost first.
  bool is_clear = true;
  /// How many frames the unwinder visits until the last destructor has run, once that is known.
  std::optional<std::size_t> visits_needed;
};

namespace {

thread_local Unwinder* unwinding_now = nullptr;
std::atomic<std::terminate_handler> other_terminate_handler;

CallChain::Return return_into(_Unwind_Context* frame, std::uintptr_t base) {
  return {base - _Unwind_GetCFA(frame) + sizeof(void*), _Unwind_GetIP(frame)};
}

[[gnu::no_sanitize_address]] bool is_on_stack(const CallChain::Return& place, std::uintptr_t base) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the unwinder gives places as numbers
  return *reinterpret_cast<const std::uintptr_t*>(base - place.depth) == place.address;
}

// Asks each frame, as the first phase of a throw does, whether it would stop an exception that
// no typed catch clause matches.
CallChain walk_calls(std::uintptr_t base, std::uintptr_t depth) {
  struct Walk {
    std::uintptr_t base;
    CallChain chain;
    _Unwind_Exception foreign{};
  } walk{base, {.depth = depth}};
  _Unwind_Backtrace(
      [](_Unwind_Context* frame, void* state) {
        auto& [top, chain, foreign] = *static_cast<Walk*>(state);
        if (_Unwind_GetCFA(frame) > top) return _URC_END_OF_STACK;
        if (return_into(frame, top).depth > chain.depth) return _URC_NO_REASON;
        chain.returns.push_back(return_into(frame, top));
        if (__gxx_personality_v0(1, _UA_SEARCH_PHASE, 0, &foreign, frame) == _URC_HANDLER_FOUND) {
          chain.is_clear = false;
        }
        return _URC_NO_REASON;
      },
      &walk);
  return std::move(walk.chain);
}

// Tells LeakSanitizer that whatever these words point to is lost on purpose. AddressSanitizer may
// have moved a function's variables to a frame of its own, to which the stack then points.
[[gnu::no_sanitize_address, gnu::noinline]] void ignore_leaks_from(void** word, void** end,
                                                                   bool on_stack) {
  for (; word < end; ++word) {
    __lsan_ignore_object(*word);
    void *start = nullptr, *stop = nullptr;
    if (on_stack && __asan_addr_is_in_fake_stack != nullptr &&
        __asan_addr_is_in_fake_stack(__asan_get_current_fake_stack(), *word, &start, &stop)) {
      ignore_leaks_from(static_cast<void**>(start), static_cast<void**>(stop), false);
    }
  }
}

}  // namespace

ExceptionsInFlight& exceptions_of_thread() {
  return *reinterpret_cast<ExceptionsInFlight*>(abi::__cxa_get_globals());
}

Unwinder::~Unwinder() {
  if (unwinding_now == this) unwinding_now = nullptr;
}

[[gnu::noinline]] void Unwinder::run(void (*code)(void*), void* argument) {
  base_exceptions_ = exceptions_of_thread();
  base_frame_ = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  if (_setjmp(base_) == 0) code(argument);
}

[[gnu::noinline]] bool Unwinder::way_is_clear() {
  constexpr std::size_t most_of_one_depth = 64;
  thread_local std::array<std::vector<std::shared_ptr<CallChain>>, 128> by_depth;

  if (std::uncaught_exceptions() > 0) return false;
  const std::uintptr_t depth =
      base_frame_ - reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  auto& known = by_depth[depth / 16 % by_depth.size()];
  const auto is_there = [&](const CallChain::Return& place) {
    return is_on_stack(place, base_frame_);
  };
  const auto found = std::ranges::find_if(known, [&](const auto& chain) {
    return chain->depth == depth && std::ranges::all_of(chain->returns, is_there);
  });
  if (found != known.end()) {
    chain_ = *found;
  } else {
    if (known.size() == most_of_one_depth) known.clear();
    chain_ = known.emplace_back(std::make_shared<CallChain>(walk_calls(base_frame_, depth)));
  }
  return chain_->is_clear;
}

void Unwinder::unwind() {
  if (chain_->visits_needed == 0U) _longjmp(base_, 1);
  progress_ = {.caught = exceptions_of_thread().caught};
  unwinding_now = this;
  if (const auto other = std::set_terminate(on_terminate); other != on_terminate) {
    other_terminate_handler = other;
  }
  // The runtime counts only its own exceptions, and scope guards go by that count.
  ++exceptions_of_thread().uncaught;
  if (__asan_handle_no_return != nullptr) __asan_handle_no_return();
  _Unwind_ForcedUnwind(&exception_, visit, this);
}

// Called for each frame, and again once its destructors have run, from an address that is not in
// the chain.
_Unwind_Reason_Code Unwinder::visit(int /*version*/, _Unwind_Action /*actions*/,
                                    _Unwind_Exception_Class /*kind*/,
                                    _Unwind_Exception* /*exception*/, _Unwind_Context* frame,
                                    void* self) {
  Unwinder& unwinder = *static_cast<Unwinder*>(self);
  CallChain& chain = *unwinder.chain_;
  auto& [visits, last_cleanup, in_chain, caught] = unwinder.progress_;
  ++visits;
  if (!chain.visits_needed) {
    const CallChain::Return here = return_into(frame, unwinder.base_frame_);
    if (!in_chain) {
      in_chain = here.depth <= chain.returns.front().depth;
    } else if (std::ranges::count(chain.returns, here) == 0) {
      last_cleanup = visits;
    }
    if (here != chain.returns.back()) return _URC_NO_REASON;
    chain.visits_needed = last_cleanup;
  }
  if (visits < *chain.visits_needed) return _URC_NO_REASON;
  unwinder.finish();
}

// Where a destructor has a try block, or objects of its own, g++ lists it like any other function,
// and it shows itself only by calling std::terminate. The frames from there on can only be dropped.
void Unwinder::on_terminate() {
  const auto [caught, uncaught] = exceptions_of_thread();
  if (Unwinder* const self = unwinding_now; self != nullptr && uncaught == 1) {
    // g++ 14 first catches our own exception, and takes the bytes just before it for its header.
    const std::less<const void*> before;
    const bool is_ours = before(self, caught) && before(caught, &self->exception_);
    if (caught == nullptr || caught == self->progress_.caught || is_ours) self->finish();
  }
  if (const auto other = other_terminate_handler.exchange(nullptr)) other();
}

[[gnu::no_sanitize_address]] void Unwinder::excuse_leaks() const {
  if (__lsan_ignore_object != nullptr) {
    __builtin_unwind_init();  // This puts the pointers that are in registers on the stack.
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the base is kept as a number
    auto* const base = reinterpret_cast<void**>(base_frame_);
    ignore_leaks_from(static_cast<void**>(alloca(sizeof(void*))), base, true);
  }
}

void Unwinder::drop_frames() {
  excuse_leaks();
  finish();
}

void Unwinder::finish() {
  unwinding_now = nullptr;
  exceptions_of_thread() = base_exceptions_;
  _longjmp(base_, 1);
}

}  // namespace derail::detail
