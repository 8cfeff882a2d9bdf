#pragma once

#include <unwind.h>

#include <csetjmp>
#include <cstddef>
#include <cstdint>
#include <memory>

namespace derail::detail {

/// The C++ runtime's record of exceptions being thrown and handled (Itanium ABI).
struct [[gnu::may_alias]] ExceptionsInFlight {
  void* caught = nullptr;
  std::size_t uncaught = 0;
};

ExceptionsInFlight& exceptions_of_thread();

struct CallChain;

/// Ends the code on one stack from within, running its destructors, as a crash must.
///
/// A throw would decode each frame three times: to see that nothing is in its way, to find its
/// catch block, and to unwind. That costs as much as twenty simulated events. But code blocks in
/// few places, so what each chain of calls needs is learnt once, and only the frames up to its last
/// destructor are decoded after that. This changes how soon a crash is over, and nothing else.
class Unwinder {
 public:
  Unwinder() = default;
  Unwinder(const Unwinder&) = delete;
  Unwinder& operator=(const Unwinder&) = delete;
  ~Unwinder();

  /// Returns once `code` has returned or been unwound. Its exceptions pass through.
  void run(void (*code)(void*), void* argument);

  /// From inside `code`: whether no destructor, noexcept function or catch (...) is in the way.
  bool way_is_clear();
  /// Only straight after way_is_clear said so. It does not return, but saying that would keep
  /// compilers from making it a tail call, which leaves one frame fewer to decode.
  void unwind();
  /// From inside `code`: makes run() return at once. What the frames own is leaked.
  [[noreturn]] void drop_frames();
  /// From inside `code`: keeps LeakSanitizer from reporting what the frames own.
  void excuse_leaks() const;

 private:
  static _Unwind_Reason_Code visit(int, _Unwind_Action, _Unwind_Exception_Class, _Unwind_Exception*,
                                   _Unwind_Context* frame, void* self);
  static void on_terminate();
  [[noreturn]] void finish();

  std::uintptr_t base_frame_ = 0;
  ExceptionsInFlight base_exceptions_;
  std::jmp_buf base_;
  std::shared_ptr<CallChain> chain_;
  _Unwind_Exception exception_{};
  struct Progress {
    std::size_t visits = 0;
    std::size_t last_cleanup = 0;
    bool in_chain = false;
    void* caught = nullptr;  ///< The exception that was being handled when it began.
  } progress_;
};

}  // namespace derail::detail
