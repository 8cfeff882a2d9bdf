#pragma once

#include <functional>
#include <memory>

namespace derail {

class World;

namespace detail {

class Scheduler;

/// Unwinds the running code of a crashed node, unless that would end the program, as in a
/// destructor. Only then does it return.
void unwind_if_possible(Scheduler& scheduler);

template <class T>
struct KeptState {
  std::function<std::unique_ptr<T>()> make;
  std::unique_ptr<T> value;
  std::unique_ptr<T> decoy;
  Scheduler* scheduler;
  const bool* halted;
};

}  // namespace detail

/// A handle to state that lives outside the nodes and so survives their crashes: a checker, a
/// reference model, or saved state whose writes never fail. From World::keep.
///
/// A crashed node cannot reach it. Code that runs on after the crash, such as a destructor or
/// the caller of a SQLite function, is unwound here, or else given a throwaway T.
template <class T>
class Kept {
 public:
  T& operator*() const {
    if (*state_->halted) [[unlikely]]
      return decoy();
    return *state_->value;
  }
  T* operator->() const { return &**this; }

 private:
  friend World;
  explicit Kept(detail::KeptState<T>& state) : state_(&state) {}

  [[nodiscard, gnu::noinline]] T& decoy() const {
    detail::unwind_if_possible(*state_->scheduler);
    if (!state_->decoy) state_->decoy = state_->make();
    return *state_->decoy;
  }

  detail::KeptState<T>* state_;
};

}  // namespace derail
