#pragma once

#include <derail/sim/engine/jump.hpp>

#include <boost/context/stack_context.hpp>

#include <cstddef>
#include <cstring>
#include <memory>

namespace derail::detail {

/// The C++ runtime's per-thread record of exceptions being thrown and handled (Itanium ABI).
/// Each stack has its own, so that a task may block inside a catch block.
struct ExceptionsInFlight {
  void* caught = nullptr;
  std::size_t uncaught = 0;
};

/// A stack that can be left and resumed: a fiber's, or the thread's own.
struct Context {
  void* resume_point = nullptr;
  ExceptionsInFlight exceptions;
  const void* stack_bottom = nullptr;
  std::size_t stack_size = 0;
  void* sanitizer_frames = nullptr;
};

/// Does the bookkeeping on either side of a jump.
class Switcher {
 public:
  Switcher();

  DERAIL_INLINE Jump leave(Context& from, Context& to) {
    std::memcpy(&from.exceptions, thread_exceptions_, sizeof(ExceptionsInFlight));
    std::memcpy(thread_exceptions_, &to.exceptions, sizeof(ExceptionsInFlight));
    if (sanitized_) [[unlikely]]
      announce_leaving(from, to);
    return {to.resume_point, &from.resume_point};
  }

  /// To be called after every jump, taken or not.
  void arrive() {
    if (arriving_ != nullptr) [[unlikely]]
      announce_arrival();
  }

 private:
  void announce_leaving(Context& from, Context& to);
  void announce_arrival();

  void* thread_exceptions_;
  bool sanitized_;
  Context* leaving_ = nullptr;
  Context* arriving_ = nullptr;
};

/// A stack with a guard page, which runs one job after another.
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

  boost::context::stack_context stack_;
  Job job_ = nullptr;
  void* argument_ = nullptr;
};

/// Whether an exception of a private type, thrown here, would reach the catch block of the
/// function whose frame address is `catcher`, rather than a destructor, a noexcept function or
/// someone else's catch (...).
bool exception_would_reach(const void* catcher);

}  // namespace derail::detail
