#pragma once

#include <derail/sim/program/kernel/internal/thread.hpp>

#include <compare>
#include <map>

namespace derail::kernel {

/// The threads of one node that wait on futexes.
class Futexes {
 public:
  /// Names a word, however it is mapped. A key may hold the host's numbers, so the order of two
  /// keys must never matter.
  struct Key {
    std::uint64_t device = 0, inode = 0;  ///< These are zero for a process's own memory.
    Pid process{};                        ///< This is zero for shared memory.
    std::uint64_t offset = 0;

    auto operator<=>(const Key&) const = default;
  };
  static constexpr std::uint32_t any_bit = ~0U;

  /// Throws EINVAL for a word that is not aligned.
  static Key key_of(const Thread& thread, Pointer word, bool is_private);

  /// Gives 0 once woken, -ETIMEDOUT, or `interrupted` if signals may end the wait.
  Result wait(Thread& thread, const Key& key, Time deadline, std::uint32_t bits,
              bool heeds_signals = true);
  /// These two take those that have waited longest, and give their number.
  int wake(const Key& key, int most, std::uint32_t bits = any_bit);
  int requeue(const Key& from, const Key& to, int most);
  [[nodiscard]] bool has_waiters(const Key& key) const { return waiters_.contains(key); }

 private:
  struct Waiter;
  using Waiters = std::multimap<Key, Waiter*>;

  Waiters waiters_;
};

/// Does what Linux does for a thread that ends: it marks the robust mutexes that the thread holds,
/// and tells whoever joins it.
void release_futexes(Thread& thread);

}  // namespace derail::kernel
