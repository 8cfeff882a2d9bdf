#include <derail/laws/gate/gtest.hpp>
#include <derail/scenarios/broadcast/broadcast.hpp>
#include <derail/sim/testing/gtest.hpp>

using namespace derail;
using gate::StationId;

/// An event waits for its sender's previous one, and for the one that it replies to.
struct Threaded {
  struct Dep {
    std::uint64_t number;
    StationId parent_sender;
    std::uint64_t parent_number;  // 0 if it replies to nothing.
  };
  using Progress = gate::VersionVector;

  static bool deliverable(const Progress& progress, StationId sender, const Dep& dep) {
    return gate::Fifo::deliverable(progress, sender, dep.number) &&
           progress[dep.parent_sender] >= dep.parent_number;
  }
  static bool stale(const Progress& progress, StationId sender, const Dep& dep) {
    return dep.number <= progress[sender];
  }
  static void advance(Progress& progress, StationId sender, const Dep& dep) {
    progress.raise(sender, dep.number);
  }
};

TEST(Threaded, ObeysTheGateLaws) { EXPECT_TRUE(laws::obeys_gate_laws<Threaded>()); }

Threaded::Dep reply_to_station_one(const scenarios::Posting& posting) {
  const StationId one{1};
  return {posting.id.number, one, posting.id.sender == one ? 0 : posting.knowledge[one]};
}

DERAIL_SCENARIO(threaded, world) {
  const laws::DeliveryPromise promise{.order = laws::DeliveryOrder::Fifo, .exactly_once = true};
  scenarios::broadcast(world, scenarios::through_gate<Threaded>(promise, reply_to_station_one));
}

TEST(Threaded, DeliversUnderFaults) { EXPECT_TRUE(holds("threaded", {.seeds = 200})); }
