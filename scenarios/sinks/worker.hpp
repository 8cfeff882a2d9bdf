#pragma once

#include <derail/scenarios/sinks/deployment.hpp>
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
  [[nodiscard]] virtual bool answers(const Recorded& answer, Span awaited) const;

  /// True once the records are durably in the span's sink. Blocks.
  bool put(Span span, std::string records);
  /// Blocks until the tracker has recorded the span.
  void record(Span span);

  Node& self_;
  const Deployment& deployment_;
  /// For each lane that it holds, the first offset that is in no span yet.
  boost::container::flat_map<LaneRef, Offset> next_;
  std::deque<Span> queue_;

 private:
  void enqueue(LaneRef lane, Range range);
  void report();
  [[noreturn]] void follow_source();
  void write_spans();

  std::list<std::optional<Span>> awaited_;
  /// The tasks that are writing. Each ends when no span waits.
  std::size_t writers_ = 0;
  Signal assigned_, answered_;
};

}  // namespace derail::scenarios::sinking
