#include <derail/sim/program/kernel/internal/calls.hpp>
#include <derail/sim/program/kernel/internal/futexes.hpp>
#include <derail/sim/program/kernel/internal/timers.hpp>

#include <linux/futex.h>

#include <algorithm>

namespace derail::kernel {

/// It lives on the stack of a waiting thread, which a crash may unwind.
struct Futexes::Waiter {
  Waiter(Futexes& futexes, Thread& its_thread, const Key& key, std::uint32_t its_bits)
      : all(futexes.waiters_), thread(its_thread), bits(its_bits), place(all.emplace(key, this)) {}
  Waiter(const Waiter&) = delete;
  Waiter& operator=(const Waiter&) = delete;
  ~Waiter() {
    if (!woken) all.erase(place);
  }

  Waiters& all;
  Thread& thread;
  std::uint32_t bits;
  Waiters::iterator place;
  bool woken = false;
};

Futexes::Key Futexes::key_of(const Thread& thread, Pointer word, bool is_private) {
  if (word.address % sizeof(std::uint32_t) != 0) throw CallError{EINVAL};
  if (!is_private && thread.process.shares_memory) {
    for (const Mapping& mapping : thread.memory().map()) {
      if (word < mapping.begin || word >= mapping.end || !mapping.is_shared()) continue;
      return {.device = mapping.device,
              .inode = mapping.inode,
              .offset = mapping.offset + (word.address - mapping.begin.address)};
    }
  }
  return {.process = thread.process.pid, .offset = word.address};
}

Result Futexes::wait(Thread& thread, const Key& key, Time deadline, std::uint32_t bits,
                     bool heeds_signals) {
  Waiter waiter(*this, thread, key, bits);
  if (heeds_signals) return thread.wait([&] { return waiter.woken; }, deadline);
  while (!waiter.woken && thread.kernel.clock.now() < deadline) thread.block(deadline);
  return waiter.woken ? 0 : -ETIMEDOUT;
}

int Futexes::wake(const Key& key, int most, std::uint32_t bits) {
  int count = 0;
  for (auto [place, end] = waiters_.equal_range(key); place != end && count < most;) {
    Waiter& waiter = *place++->second;
    if ((waiter.bits & bits) == 0 || waiter.thread.is_retired()) continue;
    waiters_.erase(waiter.place);
    waiter.woken = true;
    waiter.thread.wake();
    ++count;
  }
  return count;
}

int Futexes::requeue(const Key& from, const Key& to, int most) {
  std::vector<Waiter*> moved;
  for (auto [place, end] = waiters_.equal_range(from); place != end && std::ssize(moved) < most;) {
    moved.push_back(place++->second);
  }
  for (Waiter* const waiter : moved) {
    waiters_.erase(waiter->place);
    waiter->place = waiters_.emplace(to, waiter);
  }
  return static_cast<int>(moved.size());
}

namespace {

/// A word that a call names.
struct FutexWord {
  FutexWord(Thread& its_thread, Pointer its_address, bool is_private)
      : thread(its_thread),
        futexes(*thread.kernel.futexes),
        address(its_address),
        key(Futexes::key_of(thread, address, is_private)) {}

  [[nodiscard]] std::uint32_t load() const { return thread.memory().read<std::uint32_t>(address); }
  void store(std::uint32_t value) const { thread.memory().write(address, value); }
  [[nodiscard]] bool is_own_lock(std::uint32_t value) const {
    return std::cmp_equal(value & FUTEX_TID_MASK, number_of(thread.tid));
  }

  Thread& thread;
  Futexes& futexes;
  Pointer address;
  Futexes::Key key;
};

Result wait_on_word(const FutexWord& word, std::uint32_t expected, Time deadline,
                    std::uint32_t bits) {
  if (word.load() != expected) return -EAGAIN;
  const Result result = word.futexes.wait(word.thread, word.key, deadline, bits);
  return result == interrupted && deadline != never ? -EINTR : result;
}

// FUTEX_WAKE_OP changes a word, and then asks something of its old value.
bool change_and_compare(const FutexWord& word, std::uint32_t encoded) {
  const auto twelve_bits = [&](int lowest) {
    return static_cast<std::int32_t>(encoded << (20 - lowest)) >> 20;
  };
  auto operand = static_cast<std::uint32_t>(twelve_bits(12));
  if ((encoded >> 28 & FUTEX_OP_OPARG_SHIFT) != 0) operand = 1U << operand % 32;
  const std::uint32_t old = word.load();
  const std::array changes{operand, old + operand, old | operand, old & ~operand, old ^ operand};
  const std::strong_ordering order = static_cast<std::int32_t>(old) <=> twelve_bits(0);
  const std::array comparisons{std::is_eq(order),   std::is_neq(order), std::is_lt(order),
                               std::is_lteq(order), std::is_gt(order),  std::is_gteq(order)};
  const std::size_t change = encoded >> 28 & 7;
  const std::size_t comparison = encoded >> 24 & 15;
  if (change >= changes.size() || comparison >= comparisons.size()) throw CallError{ENOSYS};
  word.store(changes[change]);
  return comparisons[comparison];
}

// Threads have no priorities here, so a lock that would pass one on is an ordinary lock.
Result lock_word(const FutexWord& word, Time deadline) {
  while (true) {
    const std::uint32_t value = word.load();
    if (word.is_own_lock(value)) return -EDEADLK;
    if ((value & FUTEX_TID_MASK) == 0) {
      word.store(number_of(word.thread.tid) | (value & FUTEX_OWNER_DIED) |
                 (word.futexes.has_waiters(word.key) ? FUTEX_WAITERS : 0));
      return 0;
    }
    word.store(value | FUTEX_WAITERS);
    const Result error =
        word.futexes.wait(word.thread, word.key, deadline, Futexes::any_bit, false);
    if (error != 0) return error;
  }
}

Result unlock_word(const FutexWord& word) {
  if (!word.is_own_lock(word.load())) return -EPERM;
  word.store(0);
  word.futexes.wake(word.key, 1);
  return 0;
}

void release_robust_mutexes(Thread& thread) {
  struct Head {
    Pointer first;
    std::uint64_t word_offset;
    Pointer pending;  ///< The mutex that the thread was just taking or releasing.
  };
  const auto head = thread.memory().read<Head>(thread.robust_list);
  // The lowest bit of a link tells the kind of the mutex.
  const auto entry_of = [](Pointer link) { return Pointer{link.address & ~1ULL}; };
  const auto release = [&](Pointer entry) {
    const FutexWord word(thread, entry + head.word_offset, false);
    const std::uint32_t value = word.load();
    if (!word.is_own_lock(value)) return;
    word.store((value & FUTEX_WAITERS) | FUTEX_OWNER_DIED);
    word.futexes.wake(word.key, 1);
  };
  Pointer entry = entry_of(head.first);
  for (int count = 0; entry != thread.robust_list && count < ROBUST_LIST_LIMIT; ++count) {
    release(entry);
    entry = entry_of(thread.memory().read<Pointer>(entry));
  }
  if (head.pending) release(entry_of(head.pending));
}

}  // namespace

void release_futexes(Thread& thread) {
  try {
    if (thread.robust_list) release_robust_mutexes(thread);
    if (!thread.id_to_clear) return;
    const FutexWord word(thread, thread.id_to_clear, false);
    word.store(0);
    word.futexes.wake(word.key, 1);
  } catch (const CallError&) {  // NOLINT(bugprone-empty-catch): Linux too gives up on bad memory
  }
}

Result sys_futex(Thread& thread, Pointer word, int operation, std::uint32_t value, Pointer timeout,
                 Pointer other_word, std::uint32_t other_value) {
  const bool is_private = (operation & FUTEX_PRIVATE_FLAG) != 0;
  const FutexWord first(thread, word, is_private);
  Futexes& futexes = first.futexes;
  const clockid_t clock =
      (operation & FUTEX_CLOCK_REALTIME) != 0 ? CLOCK_REALTIME : CLOCK_MONOTONIC;
  const auto deadline = [&](clockid_t on, int flags) {
    const Duration time = timeout_at(thread.memory(), timeout);
    return thread.kernel.clock.deadline(delay_of(thread, on, flags, time));
  };
  // Some operations pass a second count in place of the timeout.
  const int count = static_cast<int>(value);
  const int other_count = static_cast<int>(timeout.address);

  switch (const int command = operation & FUTEX_CMD_MASK) {
    case FUTEX_WAIT: return wait_on_word(first, value, deadline(clock, 0), Futexes::any_bit);
    case FUTEX_WAIT_BITSET:
      if (other_value == 0) return -EINVAL;
      return wait_on_word(first, value, deadline(clock, TIMER_ABSTIME), other_value);
    case FUTEX_WAKE: return futexes.wake(first.key, std::max(count, 1));
    case FUTEX_WAKE_BITSET:
      return other_value == 0 ? -EINVAL : futexes.wake(first.key, std::max(count, 1), other_value);
    case FUTEX_REQUEUE:
    case FUTEX_CMP_REQUEUE: {
      const FutexWord second(thread, other_word, is_private);
      if (count < 0 || other_count < 0) return -EINVAL;
      if (command == FUTEX_CMP_REQUEUE && first.load() != other_value) return -EAGAIN;
      const int woken = futexes.wake(first.key, count);
      return woken + futexes.requeue(first.key, second.key, other_count);
    }
    case FUTEX_WAKE_OP: {
      const FutexWord second(thread, other_word, is_private);
      const bool wakes_both = change_and_compare(second, other_value);
      const int woken = futexes.wake(first.key, std::max(count, 1));
      return woken + (wakes_both ? futexes.wake(second.key, std::max(other_count, 1)) : 0);
    }
    case FUTEX_LOCK_PI: return lock_word(first, deadline(CLOCK_REALTIME, TIMER_ABSTIME));
    case FUTEX_LOCK_PI2: return lock_word(first, deadline(clock, TIMER_ABSTIME));
    case FUTEX_TRYLOCK_PI: {
      const Result result = lock_word(first, thread.kernel.clock.now());
      return result == -ETIMEDOUT ? -EAGAIN : result;
    }
    case FUTEX_UNLOCK_PI: return unlock_word(first);
    default: thread.kernel.owner.lacks("requeueing to a futex with priorities"); return -ENOSYS;
  }
}

Result sys_set_tid_address(Thread& thread, Pointer word) {
  thread.id_to_clear = word;
  return number_of(thread.tid);
}

Result sys_set_robust_list(Thread& thread, Pointer head) {
  thread.robust_list = head;
  return 0;
}

}  // namespace derail::kernel
