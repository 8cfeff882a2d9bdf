#pragma once

#include <derail/sim/engine/label.hpp>
#include <derail/sim/engine/time.hpp>

#include <cstddef>
#include <cstdint>
#include <vector>

// Coordination between the tasks of one node.
namespace derail {

class Node;

namespace detail {
struct Task;
}

/// Lets tasks wait for something that another task, a handler or a timer of their node does.
class Signal {
 public:
  /// A run that is stuck says that a task "waits for" `what`.
  explicit Signal(Node& node, Label what = "a signal or a lock") : node_(node), what_(what) {}
  Signal(const Signal&) = delete;
  Signal& operator=(const Signal&) = delete;
  ~Signal();

  /// Blocks until the next notify.
  void wait();
  /// Blocks until the next notify. Gives false if `timeout` passed first.
  bool wait(Duration timeout);

  /// Wakes every waiting task, once the caller has blocked or returned.
  void notify();
  /// Wakes only the task that has waited longest.
  void notify_one();

 private:
  void wake(std::size_t count);

  Node& node_;
  Label what_;
  std::vector<detail::Task*> waiting_;
};

/// Keeps other tasks out of a component while one is blocked inside it. Use std::lock_guard.
/// A std::mutex does the same inside a node.
class Mutex {
 public:
  explicit Mutex(Node& node) : node_(node), released_(node) {}

  /// Blocks until every task that asked earlier has had its turn.
  void lock();
  void unlock();

 private:
  Node& node_;
  Signal released_;
  std::uint64_t tickets_ = 0;
  std::uint64_t serving_ = 0;
};

/// Marks code that no exception may pass through, such as a callback from a C library. If the
/// node crashes inside, calls return at once with a failure, and unwinding starts at the first
/// call after the last such scope has ended.
class NoUnwinding {
 public:
  explicit NoUnwinding(Node& node);
  NoUnwinding(const NoUnwinding&) = delete;
  NoUnwinding& operator=(const NoUnwinding&) = delete;
  ~NoUnwinding();

 private:
  int& depth_;
};

}  // namespace derail
