#pragma once

#include <derail/scenarios/sinks/ports.hpp>
#include <derail/sim/world/nodes/sync.hpp>

#include <boost/container/flat_set.hpp>
#include <boost/dynamic_bitset.hpp>

#include <deque>

namespace derail::scenarios::sinking {

/// Keeps the coverage store, and gives each lane to a worker along with its gaps. Who holds what
/// is not saved: two workers may write one lane, and the store must not mind. Whoever asked for a
/// call that fails asks again. Derive from it to change one step.
class Tracker {
 public:
  Tracker(Node& self, const Deployment* deployment);
  virtual ~Tracker() = default;

 protected:
  virtual void hear(const Report& report, std::size_t worker);
  [[nodiscard]] virtual bool is_silent(std::size_t worker) const;
  virtual void hand_over(LaneRef lane);

  /// Each connection's task calls this, so several calls can be under way. Blocks.
  virtual void record(Span span, Address from);
  /// Tells the lane's holder what is left to write. Blocks.
  virtual void recover(LaneRef lane);
  /// It is called for each error of the store, and stops the tracker if that tells of damage.
  virtual void report(const coverage::Error& error);

  /// Blocks, and gives nothing if the store failed.
  std::optional<Ranges> read_gaps(LaneRef lane, Offset up_to);

  Node& self_;
  const Deployment& deployment_;
  TrackerPort port_;
  CoveragePointer store_;
  /// By lane.
  std::vector<std::size_t> holders_;

 private:
  struct Member {
    boost::container::flat_set<LaneRef> lanes;
    Time heard_at{};
  };

  void replace_silent_workers();

  bool open_store();
  /// This task makes all reads, and is also the first connection.
  [[noreturn]] void run();
  /// Starts one more task that records spans until none waits, if the options allow it.
  void open_connection();
  void record_next();
  void recover_next();
  void answer_next_inquiry();
  void plan_audits();
  void audit(LaneRef lane, Offset up_to);
  std::optional<Ranges> read_covered(LaneRef lane);

  std::vector<Member> members_;
  /// By lane.
  std::vector<Offset> seen_whole_;

  std::size_t connections_ = 1;
  Signal work_;
  std::deque<Received<Record>> to_record_;
  std::vector<Received<Inquire>> to_answer_;
  std::deque<std::pair<LaneRef, Offset>> to_audit_;
  /// By lane.
  boost::dynamic_bitset<> to_recover_;
};

}  // namespace derail::scenarios::sinking
