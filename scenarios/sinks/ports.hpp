#pragma once

#include <derail/scenarios/sinks/deployment.hpp>

// How a worker and the tracker reach the rest of the system. The laws watch what passes through, so
// a role of your own holds its port and checks nothing. A port dies with its node.
namespace derail::scenarios::sinking {

class WorkerPort {
 public:
  WorkerPort(Node& self, const Deployment& deployment);
  ~WorkerPort();

  /// Each sets the handler of one of the tracker's messages, which can be late or repeated.
  void on_assign(std::function<void(const Assign&)> handler);
  void on_revoke(std::function<void(LaneRef)> handler);

  /// Writes an object to the span's sink. An assignment to this life of the worker must have asked
  /// for its offsets. After a Revoke, earlier assignments ask for nothing that is appended later.
  /// Blocks.
  [[nodiscard]] PutResult put(Span span, const std::string& name, std::string records);

 private:
  struct Assignments;

  Node& self_;
  const Deployment& deployment_;
  std::unique_ptr<Assignments> assignments_;
};

/// A worker is named by its place in Deployment::workers.
class TrackerPort {
 public:
  TrackerPort(Node& self, const Deployment& deployment);

  void on_report(std::function<void(const Report&, std::size_t worker)> handler);
  /// The world asks now and then that a lane move to another worker.
  void on_handover(std::function<void(LaneRef)> handler);
  /// The world asks now and then that a lane be read through a window, which may end inside a
  /// range, in a gap or past the partition's end.
  void on_audit(std::function<void(LaneRef, Offset up_to)> handler);

  /// Blocks. A run settles only once `gaps` has shown each lane whole since its last `record`.
  [[nodiscard]] OpenedCoverage open_store() const;

  /// Tells a worker that the span is recorded, which it must be.
  void confirm(Address worker, Span span) const;
  /// Sends an assignment. It must leave out what the latest read of its lane could show as covered.
  /// It goes to another worker than the last only after a handover was asked for, or after that
  /// worker was silent for longer than `patience`.
  void assign(std::size_t worker, Assign assignment);

 private:
  struct Contact {
    Time heard_at{};
    /// When its last silence of more than `patience` ended.
    std::optional<Time> silent_until;
  };
  struct Tenure {
    /// It is empty before the lane's first assignment, and after a handover is asked for.
    std::optional<std::size_t> worker;
    Time assigned_at{};
  };

  [[nodiscard]] bool is_silent(const Contact& contact) const;
  Verdict check_move(LaneRef lane, std::size_t to) const;

  Node& self_;
  const Deployment& deployment_;
  /// By worker.
  std::vector<Contact> contacts_;
  /// By lane.
  std::vector<Tenure> tenures_;
};

}  // namespace derail::scenarios::sinking
