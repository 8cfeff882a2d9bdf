#pragma once

#include <dlfcn.h>

#include <atomic>
#include <string_view>

// A program's own definition of a function takes the place of the C library's, also in the shared
// libraries that it loads. That is how derail answers a node's calls, and passes on all others.
namespace derail::detail {

/// One call of an interposed function.
struct LibcCall {
  std::string_view function;
  const void* return_address;
};

/// The function that a program would have called without derail. It is called like one.
template <class Function>
class Original {
 public:
  constexpr Original(const char* symbol, void (*interceptor)())
      : symbol_(symbol), interceptor_(interceptor) {}

  operator Function*() const {
    void* const known = address_.load(std::memory_order_relaxed);
    return reinterpret_cast<Function*>(known != nullptr ? known : look_up());
  }

 private:
  // A sanitizer interposes on many of the same functions, and must still see their calls.
  [[gnu::noinline]] void* look_up() const {
    return address_ = interceptor_ != nullptr ? reinterpret_cast<void*>(interceptor_)
                                              : dlsym(RTLD_NEXT, symbol_);
  }

  const char* symbol_;
  void (*interceptor_)();
  mutable std::atomic<void*> address_ = nullptr;
};

// A linker takes from a static library only the files that something names. Libc names these.
void link_clock_calls();
void link_entropy_calls();
void link_escape_calls();
void link_lock_calls();
void link_raw_calls();

}  // namespace derail::detail

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types

/// Begins the definition of what replaces `symbol`, and defines `real_NAME`, which is the original.
/// It has another name in C++, so that the C library's declarations and macros do not apply to it.
#define DERAIL_INTERPOSE_AS(attribute, symbol, Result, name, ...)                                  \
  extern "C" [[gnu::weak]] void sanitized_##name() __asm__("__interceptor_" symbol);               \
  [[maybe_unused]] static constinit const Original<Result(__VA_ARGS__)> real_##name{               \
      symbol, sanitized_##name};                                                                   \
  extern "C"                                                                                       \
      [[gnu::visibility("default"), attribute]] Result derail_##name(__VA_ARGS__) __asm__(symbol); \
  Result derail_##name(__VA_ARGS__)

/// This is for a function of the C library. It is not weak, so that it wins over a sanitizer's.
#define DERAIL_INTERPOSE(Result, name, ...) \
  DERAIL_INTERPOSE_AS(gnu::used, #name, Result, name, __VA_ARGS__)

/// This is for a function of libstdc++. It is weak, so that the library can be linked statically.
#define DERAIL_INTERPOSE_CXX(symbol, Result, name, ...) \
  DERAIL_INTERPOSE_AS(gnu::weak, symbol, Result, name, __VA_ARGS__)

// NOLINTEND(bugprone-macro-parentheses)

#define DERAIL_THIS_CALL (LibcCall{{__func__, sizeof __func__ - 1}, __builtin_return_address(0)})
