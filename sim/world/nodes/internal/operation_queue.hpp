#pragma once

#include <derail/sim/world/decisions/internal/source.hpp>
#include <derail/sim/world/nodes/operations.hpp>

#include <functional>
#include <optional>
#include <vector>

namespace derail::detail {

struct Process;

/// One node's operations of one kind. Each is a single decision that names its own time, so
/// that removing one moves no other.
class OperationQueue {
 public:
  /// The same object each time, across restarts.
  static OperationQueue& of(RunState& run, Process& process, const Label& name, const Load& load);

  OperationQueue(RunState& run, Process& process, const Label& name, const Load& load);

  /// Blocks the running task until the next operation is due.
  std::optional<int> await_next();
  /// Calls `action` for each operation, from a timer.
  void drive(std::function<void(int)> action);
  /// Counts an operation that the node has left: as completed, or as stuck if the run is over.
  void complete();

  Process& process;

 private:
  /// When the next operation is due.
  Time decide_next();
  int take();

  RunState& run_;
  Label name_;
  Site site_;
  std::vector<TimedOperation> operations_;
  std::size_t next_ = 0;
  std::size_t decided_ = 0;  // How many the source has been told of.
};

}  // namespace derail::detail
