// syscall() gets the same answers as the functions that it goes around. The standard library uses
// it for the futexes below std::future, std::latch and atomic waits.

#include <derail/sim/world/libc/internal/calls.hpp>

#include <linux/futex.h>
#include <sched.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <climits>

namespace derail::detail {

void link_raw_calls() {}

namespace {

using Arguments = std::array<Word, 6>;

template <class T>
T* pointer_in(Word argument) {
  return reinterpret_cast<T*>(argument);  // NOLINT(performance-no-int-to-ptr)
}

Word real_system_call(Word number, const Arguments& arguments);

// libstdc++ lets atomics that are not ints share sixteen futexes by their addresses, and calls the
// kernel only for one that has waiters. A run must not depend on addresses, so here all sixteen are
// one, and while a task waits for any, all have a waiter.
class SharedFutexes {
#if defined(_GLIBCXX_RELEASE) && _GLIBCXX_RELEASE <= 15
  static constexpr std::size_t count = 16;
  static auto& futex(std::size_t index) {
    return std::__detail::__waiter_pool_base::_S_for(
        pointer_in<void>(static_cast<Word>(index * 4)));
  }

 public:
  explicit SharedFutexes(const void* address) : entered_(key_of(address) == &futex(0)) {
    for (std::size_t i = 0; entered_ && i < count; ++i) futex(i)._M_enter_wait();
  }
  SharedFutexes(const SharedFutexes&) = delete;
  SharedFutexes& operator=(const SharedFutexes&) = delete;
  ~SharedFutexes() {
    for (std::size_t i = 0; entered_ && i < count; ++i) futex(i)._M_leave_wait();
  }

  static const void* key_of(const void* address) {
    for (std::size_t i = 0; i < count; ++i) {
      if (address == &futex(i)._M_ver) return &futex(0);
    }
    return address;
  }

 private:
  bool entered_;
#else
 public:
  explicit SharedFutexes(const void* /*address*/) {}
  static const void* key_of(const void* address) { return address; }
#endif
};

Word wait_at_futex(Libc& libc, Arguments arguments, const LibcCall& call) {
  const auto* const word = pointer_in<const std::atomic<std::uint32_t>>(arguments[0]);
  const auto* const time = pointer_in<const timespec>(arguments[3]);
  const bool relative = (arguments[1] & FUTEX_CMD_MASK & INT_MAX) == FUTEX_WAIT;
  const clockid_t clock =
      (arguments[1] & FUTEX_CLOCK_REALTIME) != 0 ? CLOCK_REALTIME : CLOCK_MONOTONIC;
  const Duration timeout = time == nullptr ? Waits::forever
                           : relative      ? duration_of(*time)
                                           : libc.until(clock, *time);
  int error = EAGAIN;
  if (libc.allows(Escape::thread)) {
    error = libc.wait_really(timeout, [&](const timespec& end) {
      arguments[1] = FUTEX_WAIT_BITSET | (arguments[1] & FUTEX_PRIVATE_FLAG);
      arguments[3] = reinterpret_cast<Word>(&end);
      arguments[5] = FUTEX_BITSET_MATCH_ANY;
      return real_system_call(SYS_futex, arguments) == 0 ? 0 : errno;
    });
  } else if (*word == static_cast<std::uint32_t>(arguments[2])) {
    const SharedFutexes shared(word);
    error = libc.waits.wait(SharedFutexes::key_of(word), "a future or an atomic", timeout, call);
  }
  return error == 0 ? 0 : failed_with(error);
}

// A law or the set-up may wake a task too, and real threads may wait at the same futex.
Word use_futex(Libc& libc, const Arguments& arguments, const LibcCall& call) {
  const int command = static_cast<int>(arguments[1]) & FUTEX_CMD_MASK;
  if ((command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) && Libc::of_node() != nullptr) {
    return wait_at_futex(libc, arguments, call);
  }
  if (command != FUTEX_WAKE && command != FUTEX_WAKE_BITSET) {
    return real_system_call(SYS_futex, arguments);
  }
  const int woken = libc.waits.wake(SharedFutexes::key_of(pointer_in<void>(arguments[0])),
                                    static_cast<int>(arguments[2]));
  return woken + real_system_call(SYS_futex, arguments);
}

// Gives nothing for a call that the simulator does not answer.
std::optional<Word> simulate_system_call(Word number, const Arguments& arguments) {
  const auto [a, b, c, d, e, f] = arguments;
  const auto first = static_cast<int>(a);
  switch (number) {
    case SYS_clock_gettime: return clock_gettime(first, pointer_in<timespec>(b));
    case SYS_gettimeofday: return gettimeofday(pointer_in<timeval>(a), pointer_in<void>(b));
#ifdef SYS_time
    case SYS_time: return time(pointer_in<time_t>(a));
#endif
    case SYS_nanosleep: return nanosleep(pointer_in<timespec>(a), pointer_in<timespec>(b));
    case SYS_clock_nanosleep: {
      const int error = clock_nanosleep(first, static_cast<int>(b), pointer_in<timespec>(c),
                                        pointer_in<timespec>(d));
      return error == 0 ? 0 : failed_with(error);
    }
    case SYS_sched_yield: return sched_yield();
    case SYS_getrandom: return getrandom(pointer_in<void>(a), b, static_cast<unsigned>(c));
    case SYS_read:
      return read_entropy(first, pointer_in<void>(b), c) ? std::optional(c) : std::nullopt;
    default: return std::nullopt;
  }
}

#define DERAIL_REFUSE(name, refused)                           \
  case SYS_##name: {                                           \
    const LibcCall call{"syscall(" #name ")", return_address}; \
    return refused;                                            \
  }
#define DERAIL_REFUSE_CHANGE(name, path) \
  DERAIL_REFUSE(name, refuses(Escape::file_write, call, text_at(path)))

bool refuses_system_call(Word number, const Arguments& arguments, const void* return_address) {
  const auto [a, b, c, d, e, f] = arguments;
  const auto first = static_cast<int>(a);
  const auto escape_by_clone = [](Word flags) {
    return (flags & CLONE_THREAD) != 0 ? Escape::thread : Escape::process;
  };
  switch (number) {
    DERAIL_REFUSE(clone, refuses(escape_by_clone(a), call))
    DERAIL_REFUSE(clone3, a != 0 && refuses(escape_by_clone(*pointer_in<Word>(a)), call))
    DERAIL_REFUSE(execve, refuses(Escape::process, call, text_at(a)))
    DERAIL_REFUSE(execveat, refuses(Escape::process, call, text_at(b)))
    DERAIL_REFUSE(kill, first != getpid() && refuses(Escape::process, call))
    DERAIL_REFUSE(socket, refuses(Escape::socket, call))
    DERAIL_REFUSE(socketpair, refuses(Escape::socket, call))
    DERAIL_REFUSE(connect, refuses(Escape::socket, call))
    DERAIL_REFUSE(sendto, refuses_write(first, call))
    DERAIL_REFUSE(sendmsg, refuses_write(first, call))
    DERAIL_REFUSE(io_uring_setup, refuses(Escape::file_write, call))
    DERAIL_REFUSE(io_setup, refuses(Escape::file_write, call))
    DERAIL_REFUSE(openat, refuses_open(text_at(b), static_cast<int>(c), call))
    DERAIL_REFUSE(openat2, c != 0 && refuses_open(text_at(b), *pointer_in<int>(c), call))
    DERAIL_REFUSE(write, refuses_write(first, call))
    DERAIL_REFUSE(writev, refuses_write(first, call))
    DERAIL_REFUSE(pwrite64, refuses_write(first, call))
    DERAIL_REFUSE(pwritev, refuses_write(first, call))
    DERAIL_REFUSE(ftruncate, refuses_write(first, call))
    DERAIL_REFUSE(fallocate, refuses_write(first, call))
    DERAIL_REFUSE(close, refuses_close(first, first, call))
    DERAIL_REFUSE(close_range, refuses_close(first, static_cast<int>(b), call))
    DERAIL_REFUSE_CHANGE(truncate, a)
    DERAIL_REFUSE_CHANGE(mkdirat, b)
    DERAIL_REFUSE_CHANGE(mknodat, b)
    DERAIL_REFUSE_CHANGE(unlinkat, b)
    DERAIL_REFUSE_CHANGE(renameat, b)
    DERAIL_REFUSE_CHANGE(renameat2, b)
    DERAIL_REFUSE_CHANGE(linkat, d)
    DERAIL_REFUSE_CHANGE(symlinkat, c)
    DERAIL_REFUSE_CHANGE(fchmodat, b)
#ifdef SYS_open  // Newer architectures have none of these.
    DERAIL_REFUSE(fork, refuses(Escape::process, call))
    DERAIL_REFUSE(vfork, refuses(Escape::process, call))
    DERAIL_REFUSE(open, refuses_open(text_at(a), static_cast<int>(b), call))
    DERAIL_REFUSE_CHANGE(creat, a)
    DERAIL_REFUSE_CHANGE(mkdir, a)
    DERAIL_REFUSE_CHANGE(rmdir, a)
    DERAIL_REFUSE_CHANGE(unlink, a)
    DERAIL_REFUSE_CHANGE(rename, a)
    DERAIL_REFUSE_CHANGE(link, b)
    DERAIL_REFUSE_CHANGE(symlink, b)
    DERAIL_REFUSE_CHANGE(chmod, a)
#endif
    default: return false;
  }
}

}  // namespace

DERAIL_INTERPOSE(Word, syscall, Word number, Word a, Word b, Word c, Word d, Word e, Word f) {
  const Arguments arguments{a, b, c, d, e, f};
  const void* const return_address = __builtin_return_address(0);
  number = static_cast<int>(number);
  if (number == SYS_futex && Libc::of_run() != nullptr) {
    return use_futex(*Libc::of_run(), arguments, {"futex", return_address});
  }
  if (Libc::of_node() == nullptr) return real_system_call(number, arguments);
  if (const auto result = simulate_system_call(number, arguments)) return *result;
  if (refuses_system_call(number, arguments, return_address)) return -1;
  if (!Libc::of_node()->allows(Escape::process)) return real_system_call(number, arguments);
  const pid_t caller = getpid();
  const Word result = real_system_call(number, arguments);
  return getpid() == caller ? result : after_fork(result);
}

namespace {

Word real_system_call(Word number, const Arguments& arguments) {
  const auto [a, b, c, d, e, f] = arguments;
  return real_syscall(number, a, b, c, d, e, f);
}

}  // namespace
}  // namespace derail::detail
