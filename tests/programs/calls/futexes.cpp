#include "check.hpp"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <thread>

namespace calls {
namespace {

long futex(void* word, int operation, int value, const timespec* timeout = nullptr,
           unsigned bits = 0) {
  return syscall(SYS_futex, word, operation, value, timeout, nullptr, bits);
}

long requeue(int* from, int* to, int woken, long moved, int expected) {
  return syscall(SYS_futex, from, FUTEX_CMP_REQUEUE, woken, moved, to, expected);
}

// Moving waiters to the word that they are on counts them and wakes none.
void await_waiters(int* word, int count) {
  for (int tries = 0; tries < 5000 && requeue(word, word, 0, count, *word) < count; ++tries) nap(1);
}

}  // namespace

CHECK(futexes, errors) {
  int word = 1;
  const timespec soon{0, 1000}, malformed{0, 1'000'000'000}, negative{-1, 0};
  SHOW(futex(&word, FUTEX_WAIT_PRIVATE, 0));
  SHOW(futex(&word, FUTEX_WAIT_PRIVATE, 1, &soon));
  SHOW(futex(&word, FUTEX_WAIT_PRIVATE, 1, &malformed));
  SHOW(futex(&word, FUTEX_WAIT_PRIVATE, 1, &negative));
  SHOW(futex(&word, FUTEX_WAIT_BITSET_PRIVATE, 1, &soon, 0));
  SHOW(futex(&word, FUTEX_WAIT_BITSET_PRIVATE, 1, &soon, FUTEX_BITSET_MATCH_ANY));
  SHOW(futex(reinterpret_cast<char*>(&word) + 1, FUTEX_WAIT_PRIVATE, 1));
  SHOW(futex(unmapped(), FUTEX_WAIT_PRIVATE, 1));
  SHOW(futex(&word, FUTEX_WAKE_PRIVATE, 1));
  SHOW(requeue(&word, &word, 1, 1, 0));
  const Interruptions interruptions;
  SHOW(futex(&word, FUTEX_WAIT_PRIVATE, 1));
}

CHECK(futexes, timeouts) {
  int word = 0;
  const timespec start = after(CLOCK_MONOTONIC, 0), span{0, 10'000'000};
  SHOW(futex(&word, FUTEX_WAIT, 0, &span));
  SHOW(milliseconds_since(start) >= 10);
  const timespec end = after(CLOCK_REALTIME, 10);
  SHOW(futex(&word, FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME, 0, &end, FUTEX_BITSET_MATCH_ANY));
  SHOW(milliseconds_since(end, CLOCK_REALTIME) >= 0);
}

CHECK(futexes, waking_and_requeueing) {
  int first = 0, second = 0;
  std::thread waiters[5];
  for (std::thread& waiter : waiters) waiter = std::thread([&] { futex(&first, FUTEX_WAIT, 0); });
  await_waiters(&first, 5);
  SHOW(futex(&first, FUTEX_WAKE, 1));
  SHOW(requeue(&first, &second, 1, 2, 0));
  SHOW(futex(&first, FUTEX_WAKE, 100));
  SHOW(futex(&second, FUTEX_WAKE, 100));
  for (std::thread& waiter : waiters) waiter.join();
}

CHECK(futexes, bitsets) {
  int word = 0;
  std::thread waiter([&] { futex(&word, FUTEX_WAIT_BITSET, 0, nullptr, 0b0110); });
  await_waiters(&word, 1);
  SHOW(futex(&word, FUTEX_WAKE_BITSET, 1, nullptr, 0b1001));
  SHOW(futex(&word, FUTEX_WAKE_BITSET, 1, nullptr, 0b0100));
  waiter.join();
}

CHECK(futexes, wake_op) {
  int first = 0, second = 5;
  std::thread waiter([&] { futex(&second, FUTEX_WAIT, 5); });
  await_waiters(&second, 1);
  const int add_if_five = FUTEX_OP(FUTEX_OP_ADD, 2, FUTEX_OP_CMP_EQ, 5);
  SHOW(syscall(SYS_futex, &first, FUTEX_WAKE_OP, 1, 1L, &second, add_if_five));
  SHOW(second);
  futex(&second, FUTEX_WAKE, 1);
  waiter.join();
}

CHECK(futexes, between_processes) {
  const int access = PROT_READ | PROT_WRITE;
  int* shared = static_cast<int*>(mmap(nullptr, 4096, access, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  const pid_t child = in_child([&] { _exit(static_cast<int>(futex(shared, FUTEX_WAIT, 0))); });
  await_waiters(shared, 1);
  SHOW(futex(shared, FUTEX_WAKE, 1));
  SHOW(outcome(child));

  // After a fork, one address in private memory is two words.
  int own = 0;
  const pid_t sleeper = in_child([&] { futex(&own, FUTEX_WAIT, 0); });
  nap();
  SHOW(futex(&own, FUTEX_WAKE, 1));
  kill(sleeper, SIGKILL);
  SHOW(outcome(sleeper));
}

CHECK(futexes, one_file_at_two_addresses) {
  const int file = file_with("a", std::string(8192, '\0')), access = PROT_READ | PROT_WRITE;
  int* whole = static_cast<int*>(mmap(nullptr, 8192, access, MAP_SHARED, file, 0));
  int* half = static_cast<int*>(mmap(nullptr, 4096, access, MAP_SHARED, file, 4096));
  std::thread waiter([&] { futex(half, FUTEX_WAIT, 0); });
  await_waiters(half, 1);
  SHOW(futex(whole, FUTEX_WAKE, 1));
  SHOW(futex(whole + 1024, FUTEX_WAKE, 1));
  futex(half, FUTEX_WAKE, 1);
  waiter.join();
}

}  // namespace calls
