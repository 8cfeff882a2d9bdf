#pragma once

#include <derail/sim/isolation/internal/child.hpp>

#include <atomic>
#include <cstdint>
#include <optional>

namespace derail {

/// How a process that makes many runs ended in the middle of one.
struct Death {
  std::uint64_t run = 0;
  /// It is empty if the run is not to blame, and is to be made again in a new process.
  std::optional<Failure> failure;
  bool killed = false;  ///< Something outside the process ended it.
};

/// Tells a parent which run its child is making. It must be made before the child is.
class RunMarker {
 public:
  /// The child calls this before each run, with any number that names it.
  void begin(std::uint64_t run) const {
    state_->run.store(run, std::memory_order_relaxed);
    state_->begun.store(state_->begun.load(std::memory_order_relaxed) + 1,
                        std::memory_order_relaxed);
  }
  /// The parent may name the next run itself, in case the child never gets that far.
  void expect(std::uint64_t run) const { state_->run = run; }
  [[nodiscard]] std::uint64_t run() const { return state_->run; }

  /// Waits for a child that gave no answer, and throws what Child::wait throws. What earlier runs
  /// leaked may have used the memory up, so only the first run of a process is blamed for that.
  [[nodiscard]] Death death_of(Child& child) const {
    const std::optional<Failure> failure = child.wait().failure;
    const bool after_leaks = failure && failure->law == memory_law && state_->begun > 1;
    return {run(), after_leaks ? std::nullopt : failure, !failure};
  }

 private:
  struct State {
    std::atomic<std::uint64_t> run, begun;
  };
  Shared<State> state_;
};

}  // namespace derail
