#include <derail/sim/world/libc/internal/libc.hpp>
#include <derail/sim/world/libc/internal/waits.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <ranges>

namespace derail::detail {

// A standard lock whose wait was cut short by a crash comes here. See throws_on_error.
DERAIL_INTERPOSE_CXX("_ZSt20__throw_system_errori", void, throw_system_error, int error) {
  if (Libc* const libc = Libc::of_node(); libc != nullptr && libc->halted()) libc->stop();
  real_throw_system_error(error);
}

namespace {

// The pthread locks are declared not to throw, so once std::mutex::lock is inlined, its caller
// cannot be unwound from them. It can from the throw that follows an error. But C code would take
// an error for a bug or ignore it, so this looks for that throw in the machine code after the call:
// a conditional jump, and on either side of it a call. Where it finds none, frames are dropped.
[[gnu::no_sanitize_address]] bool throws_on_error([[maybe_unused]] const LibcCall& call) {
#ifdef __x86_64__
  using Code = const unsigned char*;
  constexpr unsigned char call_opcode = 0xe8;
  constexpr int reach = 32;
  const auto target_of = [](Code operand) {
    std::int32_t distance = 0;
    std::memcpy(&distance, operand, sizeof distance);
    return operand + sizeof distance + distance;
  };
  const auto soon_throws = [&](Code start) {
    const auto thrower = reinterpret_cast<Code>(&derail_throw_system_error);
    return std::ranges::any_of(std::views::iota(start, start + reach), [&](Code code) {
      return *code == call_opcode && target_of(code + 1) == thrower;
    });
  };
  const auto start = static_cast<Code>(call.return_address);
  Dl_info own{}, other{};
  dladdr(start, &own);
  for (Code code = start; code < start + reach; ++code) {
    const bool near = (code[0] | 1) == 0x75;  // je or jne
    const bool far = code[0] == 0x0f && (code[1] | 1) == 0x85;
    if (!near && !far) continue;
    const Code target = near ? code + 2 + static_cast<signed char>(code[1]) : target_of(code + 2);
    // These bytes may be part of another instruction, and then lead anywhere.
    if (dladdr(target + reach, &other) == 0 || other.dli_fbase != own.dli_fbase) continue;
    if (soon_throws(code) || soon_throws(target)) return true;
  }
#endif
  return false;
}

}  // namespace

inline Waits::Hold* Waits::newest_hold(const void* lock, Owner owner) {
  for (Hold& hold : holds_ | std::views::reverse) {
    if (hold.lock == lock && hold.owner == owner) return &hold;
  }
  return nullptr;
}

int Waits::acquire(void* lock, const LockType& type, Duration timeout, const LibcCall& call) {
  const Owner owner = running_owner();
  if (!is_free(lock, type, owner)) [[unlikely]]
    return acquire_contended(lock, type, timeout, call);
  return take_real_lock(holds_.emplace_back(lock, owner, type), timeout);
}

inline int Waits::take_real_lock(Hold& hold, Duration timeout) {
  if (!libc_.needs_real_locks()) return 0;
  const int error = (timeout == only_try ? hold.type->try_lock : hold.type->lock)(hold.lock);
  hold.real = error == 0;
  if (error != 0) end_hold(hold);
  return error;
}

[[gnu::noinline]] int Waits::acquire_contended(void* lock, const LockType& type, Duration timeout,
                                               const LibcCall& call) {
  const Owner owner = running_owner();
  if (timeout == only_try) return EBUSY;
  const Hold* const own = newest_hold(lock, owner);
  if (own != nullptr && !own->type->shared && type.again == LockType::Again::fails) return EDEADLK;

  // Code that was halted before it came here is a destructor, which should run to its end.
  if (!libc_.halted()) {
    for (Hold& hold : holds_) hold.contended |= hold.lock == lock;
    Waiter waiter(lock, &type, timeout, owner, scheduler_.current_task());
    const bool granted = block(waiter, type.name, timeout, call);
    if (!libc_.halted()) {
      return granted ? take_real_lock(*newest_hold(lock, owner), timeout) : ETIMEDOUT;
    }
    // It must not go on into what the holder has left half done, if that can be helped.
    if (scheduler_.unwinding().forbidden == 0) {
      if (throws_on_error(call)) return EDEADLK;
      libc_.stop();
    }
  }
  holds_.emplace_back(lock, owner, type).contended = true;
  return 0;
}

std::optional<int> Waits::release(void* lock) {
  Hold* hold = newest_hold(lock, running_owner());
  if (hold == nullptr) [[unlikely]] {
    if (libc_.halted()) return 0;  // The crash has released it.
    const auto other = std::ranges::find(holds_, lock, &Hold::lock);
    if (other == holds_.end()) return std::nullopt;
    // As in glibc, anyone can unlock a plain mutex.
    if (other->type->again != LockType::Again::waits) return EPERM;
    hold = &*other;
  }
  end_hold(*hold);
  return 0;
}

inline void Waits::end_hold(Hold& hold) {
  void* const lock = hold.lock;
  const bool contended = hold.contended;
  if (hold.real) hold.type->unlock(lock);
  holds_.erase(holds_.begin() + (&hold - holds_.data()));
  if (contended) hand_over(lock);
}

// The lock goes straight to the next waiter, so a task that unlocks and locks again starves nobody.
[[gnu::noinline]] void Waits::hand_over(void* lock) {
  for (Hold& hold : holds_) hold.contended |= hold.lock == lock;
  for (auto next = waiters_.begin(); next != waiters_.end();) {
    Waiter& waiter = *next++;
    if (waiter.address != lock || waiter.type == nullptr) continue;
    if (waiter.owner.node->state == Process::State::down) continue;
    if (!is_free(lock, *waiter.type, waiter.owner)) continue;
    holds_.emplace_back(lock, waiter.owner, *waiter.type).contended = true;
    waiter.unlink();
    scheduler_.wake(*waiter.task);
    if (!waiter.type->shared) return;
  }
}

void Waits::release_all(const Process& node) {
  for (std::size_t i = holds_.size(); i-- > 0;) {
    if (holds_[i].owner.node == &node) end_hold(holds_[i]);
  }
}

int Waits::wait(const void* address, std::string_view name, Duration timeout,
                const LibcCall& call) {
  if (libc_.halted()) libc_.stop();
  Waiter waiter(address, nullptr, timeout, running_owner(), scheduler_.current_task());
  const bool woken = block(waiter, name, timeout, call);
  if (libc_.halted()) libc_.stop();
  return woken ? 0 : ETIMEDOUT;
}

// Gives whether the waiter was woken. It has left the list either way.
bool Waits::block(Waiter& waiter, std::string_view name, Duration timeout, const LibcCall& call) {
  if (waiter.task == nullptr && !waiter.patient) {
    libc_.pass_time(timeout);
  } else if (waiter.task == nullptr) {
    const auto violation = [&] {
      return Violation{
          fmt::format("a handler waits for {}", name),
          "only tasks to block. Move the call into Node::spawn",
          fmt::format("a handler, timer or constructor blocks in {}", plain_name(call))};
    };
    libc_.fail(no_deadlock_law, violation, call);
  } else if (waiter.type != nullptr && waiter.patient && would_deadlock(waiter)) {
    const auto violation = [&] {
      return Violation{"a cycle of locks", "the holder of a lock to go on",
                       fmt::format("the task {} waits for {} whose holder waits for that task",
                                   waiter.task->name.text(), name)};
    };
    libc_.fail(no_deadlock_law, violation, call);
  } else {
    waiters_.push_back(waiter);
    libc_.block(timeout, name);
    if (!waiter.is_linked()) return true;
    waiter.unlink();
  }
  return false;
}

bool Waits::would_deadlock(const Waiter& first) const {
  std::vector<const Waiter*> chain{&first};
  for (std::size_t i = 0; i < chain.size(); ++i) {
    const Waiter& waiter = *chain[i];
    for (const Hold& hold : holds_) {
      if (!excludes(hold, waiter.address, *waiter.type, waiter.owner)) continue;
      if (hold.owner == first.owner) return true;
      const auto next = std::ranges::find(waiters_, hold.owner, &Waiter::owner);
      if (next == waiters_.end() || next->type == nullptr || !next->patient) continue;
      if (std::ranges::count(chain, &*next) == 0) chain.push_back(&*next);
    }
  }
  return false;
}

int Waits::wake(const void* address, int most) {
  int woken = 0;
  for (auto next = waiters_.begin(); next != waiters_.end() && woken < most;) {
    Waiter& waiter = *next++;
    if (waiter.address != address || waiter.type != nullptr) continue;
    if (waiter.owner.node->state == Process::State::down) continue;
    waiter.unlink();
    scheduler_.wake(*waiter.task);
    ++woken;
  }
  return woken;
}

std::size_t Waits::count_waiting(const void* address) const {
  return std::ranges::count(waiters_, address, &Waiter::address);
}

bool Waits::is_held(const void* lock) const {
  return std::ranges::find(holds_, lock, &Hold::lock) != holds_.end();
}

}  // namespace derail::detail
