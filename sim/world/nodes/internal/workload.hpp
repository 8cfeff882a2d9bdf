#pragma once

#include <derail/sim/engine/internal/stream.hpp>
#include <derail/sim/world/nodes/operations.hpp>

#include <functional>
#include <optional>
#include <vector>

namespace derail::detail {

struct Process;

/// One node's operations of one kind. Each is a single decision that names its own time, so
/// that removing one moves no other.
class Workload {
 public:
  /// The same object each time, across restarts.
  static Workload& of(Process& process, const Label& name, const Load& load);

  Workload(Process& process, const Label& name, const Load& load);

  /// Blocks the running task until the next operation is due.
  std::optional<int> await_next();
  /// Calls `action` for each operation, from a timer.
  void drive(std::function<void(int)> action);
  /// Counts an operation that the node has got past, unless a crash is unwinding it.
  void complete();

  Process& process;

 private:
  struct Operation {
    std::uint32_t id;
    Time at;
    std::size_t listed_at;  ///< Its position in a replay's script.
  };

  void roll(const Load& load);
  void read_script();
  /// When the next operation is due.
  Time decide_next();
  int take();

  Label name_;
  Stream<3> stream_;
  std::vector<Operation> operations_;
  std::size_t next_ = 0;
  std::size_t recorded_ = 0;
};

}  // namespace derail::detail
