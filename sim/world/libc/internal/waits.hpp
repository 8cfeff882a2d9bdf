#pragma once

#include <derail/sim/world/libc/internal/interpose.hpp>
#include <derail/sim/world/nodes/internal/scheduler.hpp>

#include <boost/intrusive/list.hpp>

#include <optional>
#include <string_view>
#include <vector>

namespace derail::detail {

class Libc;

/// One way to take one kind of lock.
struct LockType {
  /// What happens when the holder asks for the lock again.
  enum class Again : std::uint8_t { waits, nests, fails };

  std::string_view name;  ///< As in "waits for a mutex".
  Again again = Again::waits;
  bool shared = false;
  /// These take and release the real lock, which keeps other threads out.
  int (*lock)(void*) = nullptr;
  int (*try_lock)(void*) = nullptr;
  int (*unlock)(void*) = nullptr;
};

/// Knows which task holds each lock, and which tasks wait at each address. Addresses are only
/// compared, so they cannot reach a run. Waiters are served in their order.
class Waits {
 public:
  static constexpr Duration forever = Duration::max();
  /// As a timeout, this makes acquire give EBUSY at once.
  static constexpr Duration only_try{-1};

  Waits(Libc& libc, Scheduler& scheduler) : libc_(libc), scheduler_(scheduler) {}

  // These two are the usual case, which SQLite meets at each allocation. They call nothing, and
  // give false if acquire or release is needed. The first is not for a lock that must be real.

  bool acquire_at_once(void* lock, const LockType& type);
  bool release_at_once(const void* lock);

  // These give an error number or zero, as the pthread functions do.

  int acquire(void* lock, const LockType& type, Duration timeout, const LibcCall& call);
  /// Gives nothing if no node holds the lock, so that it can only be a real one.
  std::optional<int> release(void* lock);
  /// Blocks until wake is given that address, or gives ETIMEDOUT.
  int wait(const void* address, std::string_view name, Duration timeout, const LibcCall& call);

  // These are also for code outside nodes.

  /// Gives how many it woke.
  int wake(const void* address, int most);
  [[nodiscard]] std::size_t count_waiting(const void* address) const;
  [[nodiscard]] bool is_held(const void* lock) const;
  /// A process that dies holds nothing, whether or not its code unlocks on the way.
  void release_all(const Process& node);

 private:
  /// A task, or all the handlers and timers of a node.
  struct Owner {
    const Process* node;
    std::uint64_t task;

    bool operator==(const Owner&) const = default;
  };

  struct Hold {
    Hold(void* held, Owner holder, const LockType& how) : lock(held), owner(holder), type(&how) {}

    void* lock;
    Owner owner;
    const LockType* type;
    bool real = false;       ///< Whether the real lock is taken too.
    bool contended = false;  ///< Whether a task may be waiting for the lock.
  };

  using Hook =
      boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;

  /// It lies on the stack of its task, and leaves the list when it is woken.
  struct Waiter : Hook {
    Waiter(const void* at, const LockType* wanted, Duration timeout, Owner who, Task* its_task)
        : address(at), type(wanted), patient(timeout == forever), owner(who), task(its_task) {}

    const void* address;
    const LockType* type;  ///< It is null unless the task waits for a lock.
    bool patient;
    Owner owner;
    Task* task;
  };

  [[nodiscard]] Owner running_owner() const;
  static bool excludes(const Hold& hold, const void* lock, const LockType& type, Owner owner);
  [[nodiscard]] bool is_free(const void* lock, const LockType& type, Owner owner) const;
  Hold* newest_hold(const void* lock, Owner owner);
  int acquire_contended(void* lock, const LockType& type, Duration timeout, const LibcCall& call);
  int take_real_lock(Hold& hold, Duration timeout);
  void end_hold(Hold& hold);
  void hand_over(void* lock);
  bool block(Waiter& waiter, std::string_view name, Duration timeout, const LibcCall& call);
  [[nodiscard]] bool would_deadlock(const Waiter& first) const;

  Libc& libc_;
  Scheduler& scheduler_;
  std::vector<Hold> holds_;
  boost::intrusive::list<Waiter, boost::intrusive::constant_time_size<false>> waiters_;
};

DERAIL_INLINE Waits::Owner Waits::running_owner() const {
  const Task* const task = scheduler_.current_task();
  return {scheduler_.acting(), task != nullptr ? task->serial : 0};
}

DERAIL_INLINE bool Waits::excludes(const Hold& hold, const void* lock, const LockType& type,
                                   Owner owner) {
  return hold.lock == lock && !(type.shared && hold.type->shared) &&
         !(type.again == LockType::Again::nests && hold.owner == owner);
}

DERAIL_INLINE bool Waits::is_free(const void* lock, const LockType& type, Owner owner) const {
  for (const Hold& hold : holds_) {
    if (excludes(hold, lock, type, owner)) return false;
  }
  return true;
}

DERAIL_INLINE bool Waits::acquire_at_once(void* lock, const LockType& type) {
  const Owner owner = running_owner();
  if (holds_.size() == holds_.capacity() || !is_free(lock, type, owner)) return false;
  holds_.emplace_back(lock, owner, type);
  return true;
}

DERAIL_INLINE bool Waits::release_at_once(const void* lock) {
  if (holds_.empty()) return false;
  const Hold& hold = holds_.back();
  if (hold.lock != lock || hold.real || hold.contended || hold.owner != running_owner())
    return false;
  holds_.pop_back();
  return true;
}

}  // namespace derail::detail
