#pragma once

#include <derail/sim/engine/internal/unwinding.hpp>
#include <derail/sim/engine/jump.hpp>

#include <cerrno>
#include <cstddef>
#include <memory>
#include <span>
#include <utility>

namespace derail::detail {

/// A stack that can be left and resumed: a fiber's, or the thread's own.
struct Context {
  void* resume_point = nullptr;
  ExceptionsInFlight exceptions;  ///< Its own, so that a task may block inside a catch block.
  int own_errno = 0;
  const void* stack_bottom = nullptr;
  std::size_t stack_size = 0;
  void* sanitizer_frames = nullptr;
};

/// Does the bookkeeping on either side of a jump.
class Switcher {
 public:
  Switcher();

  DERAIL_INLINE Jump leave(Context& from, Context& to) {
    from.exceptions = thread_exceptions_;
    thread_exceptions_ = to.exceptions;
    from.own_errno = std::exchange(thread_errno_, to.own_errno);
    if (sanitized_) [[unlikely]]
      announce_leaving(from, to);
    return {to.resume_point, &from.resume_point};
  }

  /// To be called after every jump, taken or not.
  void arrive() {
    if (arriving_ != nullptr) [[unlikely]]
      announce_arrival();
  }

  /// This is `errno`, without the call that finds it.
  int& thread_errno() { return thread_errno_; }

 private:
  void announce_leaving(Context& from, Context& to);
  void announce_arrival();

  ExceptionsInFlight& thread_exceptions_ = exceptions_of_thread();
  int& thread_errno_ = errno;
  bool sanitized_;
  Context* leaving_ = nullptr;
  Context* arriving_ = nullptr;
};

/// A stack above a large guard, which runs one job after another.
class Fiber {
 public:
  static constexpr std::size_t stack_size = std::size_t{1} << 20;

  /// Runs on the fiber once it is jumped to, and gives the jump with which to leave it.
  using Job = Jump (*)(void* argument);

  /// Reuses one of the thread's idle fibers if it can.
  static std::unique_ptr<Fiber> start(Job job, void* argument);
  /// For a fiber whose job has returned.
  static void recycle(std::unique_ptr<Fiber> fiber);

  explicit Fiber(std::size_t serial);
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  ~Fiber();

  Context context;

 private:
  [[noreturn]] static void main(boost::context::detail::transfer_t from);

  std::span<std::byte> mapping_;  ///< The guard, and above it the stack.
  Job job_ = nullptr;
  void* argument_ = nullptr;
};

}  // namespace derail::detail
