#pragma once

#include <derail/sim/engine/time.hpp>

#include <cstdint>
#include <functional>
#include <string_view>

namespace derail::detail {

/// Shows whoever watches a thread that its runs are still taking steps, and where they are. The
/// counts can lie in memory that another process reads, so watching needs no signal, which would
/// interrupt the system calls of the code under test.
class Pulse {
 public:
  struct Counts {
    std::uint64_t steps = 0;  ///< Those of the run that is under way.
    std::uint64_t runs = 0;   ///< It grows when a run begins or ends.
    std::uint64_t waits = 0;  ///< The number of Waiting objects that are alive.

    bool operator==(const Counts&) const = default;
  };

  struct Position {
    Time time{};
    std::string_view node;  ///< It is empty unless a node's code is running.
  };

  /// While one lives, the time that passes is derail's own, and no part of a step.
  class Waiting {
   public:
    Waiting();
    Waiting(const Waiting&) = delete;
    Waiting& operator=(const Waiting&) = delete;
    ~Waiting();
  };

  /// Begins a run. `locate` must be safe to call in a signal handler.
  explicit Pulse(std::function<Position()> locate);
  Pulse(const Pulse&) = delete;
  Pulse& operator=(const Pulse&) = delete;
  ~Pulse();

  /// The counts of this thread. A run counts its steps here, from zero.
  static Counts& counts();
  /// Makes this thread count in `shared` from its next run on.
  static void count_in(Counts& shared);
  /// Says where this thread's run is, if it has one.
  static Position position();

 private:
  std::function<Position()> locate_;
  const Pulse* outer_;
  std::uint64_t outer_steps_;
};

}  // namespace derail::detail
