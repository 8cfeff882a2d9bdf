#include <derail/sim/search/strategy.hpp>
#include <derail/sim/sim.hpp>
#include <derail/sim/world/internal/simulation.hpp>

#include <gtest/gtest.h>

namespace derail {
namespace {

struct Heartbeat {};

// s1 is the leader, which the search knows only by what it sends.
void server(Node& self) {
  self.on<Heartbeat>([](Heartbeat) {});
  if (self.name() != "s1") return;
  self.every("beat", 100ms, [&self] { self.send(self.peers(), Heartbeat{}); });
}

// Counts the runs in which s1 loses touch with both other servers for over a second, while the
// client can reach everyone. A stale read needs that.
int runs_that_isolate_a_server(bool has_programs) {
  const Setup setup = [&](World& world) {
    detail::Simulation::of(world).rules.has_programs = has_programs;
    world.fault_phase(2s, 10s);
    for (const char* const name : {"s1", "s2", "s3"}) world.add_node(name, server);
    world.spare(world.add_node("client", [](Node&) {}));
  };
  int runs = 0;
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    std::vector<Step> steps;
    run_seed(setup, {}, find_strategy(), seed,
             {.on_step = [&](const Step& step) { steps.push_back(step); }});
    const auto ends_such_a_cut = [&](const Step& step) {
      if (step.kind != StepKind::mend) return false;
      const Step& cut = *std::ranges::find(steps, step.cause, &Step::number);
      const std::vector<std::string> one{"s1"}, others{"s2", "s3"};
      return cut.subject == "cut" && step.time - cut.time > 1s &&
             ((cut.side == one && cut.other_side == others) ||
              (cut.side == others && cut.other_side == one));
    };
    runs += std::ranges::any_of(steps, ends_such_a_cut) ? 1 : 0;
  }
  return runs;
}

TEST(Swarm, IsolatesAServerForLongerThanItsTimeoutsIfItIsAProgram) {
  EXPECT_GE(runs_that_isolate_a_server(true), 40);
  EXPECT_LE(runs_that_isolate_a_server(false), 8);
}

}  // namespace
}  // namespace derail
