#pragma once

#include <derail/scenarios/sinks/ports.hpp>
#include <derail/sim/world/nodes/sync.hpp>

#include <boost/container/flat_map.hpp>

#include <deque>
#include <list>

namespace derail::scenarios::sinking {

/// Cuts its lanes into spans, which several tasks write at once, and so out of order. A span is
/// recorded once it is durable. Derive from it to change one step.
class Worker {
 public:
  Worker(Node& self, const Deployment* deployment);
  virtual ~Worker() = default;

 protected:
  virtual void take(const Assign& assignment);
  /// Writes under way finish, and are recorded. The next holder finds the rest as gaps.
  virtual void release(LaneRef lane);
  /// False if the span is to be tried again. Blocks.
  virtual bool copy(Span span);
  /// True once the records are durably in the span's sink. If they are too large for it, this span
  /// and later ones are cut shorter. Blocks.
  virtual bool put(Span span, std::string records);
  /// Blocks until the tracker has recorded the span.
  virtual void record(Span span);
  /// Ends each call of `record` for that span.
  virtual void hear(const Recorded& answer);

  Node& self_;
  const Deployment& deployment_;
  WorkerPort port_;
  /// For each lane that it holds, the first offset that is in no span yet.
  boost::container::flat_map<LaneRef, Offset> next_;
  std::deque<Span> queue_;

 private:
  /// Where one call of `record` waits. Each has its own signal, so an answer wakes no other.
  struct Waiter {
    explicit Waiter(Node& self) : answered(self, "the tracker's answer") {}

    std::optional<Span> span;
    Signal answered;
  };

  void enqueue(LaneRef lane, Range range);
  void report();
  [[noreturn]] void follow_source();
  void write_spans();

  Offset longest_span_;
  std::list<Waiter> waiters_, idle_waiters_;
  /// The tasks that are writing. Each ends when no span waits.
  std::size_t writers_ = 0;
  Signal assigned_;
};

}  // namespace derail::scenarios::sinking
