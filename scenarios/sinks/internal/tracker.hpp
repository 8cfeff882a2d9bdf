#pragma once

#include <derail/scenarios/sinks/deployment.hpp>
#include <derail/sim/world/nodes/sync.hpp>

#include <boost/container/flat_set.hpp>
#include <boost/dynamic_bitset.hpp>

#include <deque>

namespace derail::scenarios::sinking {

/// Keeps the coverage store, and gives each lane to a worker along with its gaps. Who holds what
/// is not saved: two workers may write one lane, and the store must not mind.
class Tracker {
 public:
  Tracker(Node& self, const Deployment* deployment);

 private:
  struct Member {
    boost::container::flat_set<LaneRef> lanes;
    Time heard_at{};
  };

  void hear(const Report& report, std::size_t worker);
  void replace_silent_workers();
  void hand_over(LaneRef lane);
  [[nodiscard]] bool is_silent(std::size_t worker) const;

  // One task makes all calls to the store. Whoever asked for one that fails asks again.
  [[noreturn]] void run();
  void record(const Received<Record>& request);
  void recover(LaneRef lane);
  void plan_audits();
  void audit(LaneRef lane, Offset up_to);
  std::optional<Ranges> read_gaps(LaneRef lane, Offset up_to);

  Node& self_;
  const Deployment& deployment_;
  CoveragePointer store_;
  std::vector<Member> members_;
  /// By lane.
  std::vector<std::size_t> holders_;
  std::vector<Offset> seen_whole_;

  Signal work_;
  std::deque<Received<Record>> to_record_;
  std::deque<std::pair<LaneRef, Offset>> to_audit_;
  /// By lane.
  boost::dynamic_bitset<> to_recover_;
};

}  // namespace derail::scenarios::sinking
