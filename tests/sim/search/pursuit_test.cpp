#include <derail/sim/search/strategy.hpp>
#include <derail/sim/sim.hpp>

#include <gmock/gmock.h>

#include <set>

namespace derail {
namespace {

using Cue = Pursuit::Cue;

struct Beat {};
struct Echo {};
struct Receipt {};

// Each server leads for a second in turn, and only the leader gives cues but for Echo.
void rotating_leader(World& world) {
  world.fault_phase(3s, 3s);
  const Probe leads = world.sometimes("leads");
  const auto store = world.store<int>("store");
  const std::vector servers{world.address("s0"), world.address("s1"), world.address("s2")};
  const Address client = world.add_node("client", [](Node&) {});
  world.spare(client);
  for (const char* const name : {"s0", "s1", "s2"}) {
    world.add_node(name, [=](Node& self) {
      self.on<Beat>([&self](Beat, Address from) { self.send(from, Echo{}); });
      self.every("beat", 50ms, [=, &self] {
        if (self.address() != servers[self.now().time_since_epoch() / 1s % 3]) return;
        leads.reach();
        self.note("leads at {}", self.now().time_since_epoch().count());
        static_cast<void>(store.write("count", [](int& count) { ++count; }));
        self.send(servers, Beat{});
        self.send(client, Receipt{});
      });
    });
  }
}

Plan pursuing(Cue cue, std::uint64_t seed = 0) {
  return {.seed = seed,
          .pursuit = Pursuit{.seed = seed,
                             .cue = cue,
                             .weights = {1},
                             .scale = Pursuit::Scale::latency,
                             .on_arrival = percent(100)}};
}

std::vector<Outcome> strikes_of(const Plan& plan, const Settings& settings = {}) {
  std::vector<Outcome> strikes;
  simulate(rotating_leader, settings, plan, {.on_decision = [&](const Decision& decision) {
             if (decision.stream == "fault/strike") strikes.push_back(decision.outcome);
           }});
  return strikes;
}

TEST(Pursuit, FollowsTheLeaderByAnyOfItsCues) {
  for (const Cue cue : {Cue::probe, Cue::broadcast, Cue::answer, Cue::call, Cue::line}) {
    std::set<std::string> struck;
    for (const Outcome& strike : strikes_of(pursuing(cue))) {
      struck.insert(strike.what);
      // A leader's first cue may come a beat into its turn.
      const Duration at = strike.at->time_since_epoch();
      if (at % 1s < 60ms) continue;
      EXPECT_THAT(strike.what, testing::StartsWith(fmt::format("cut s{} ", at / 1s)));
    }
    EXPECT_THAT(struck, testing::ElementsAre("cut s0 from s1 s2", "cut s1 from s0 s2",
                                             "cut s2 from s0 s1"));
  }
}

TEST(Pursuit, StaysWithWhoeverLastNotedANewKindOfLine) {
  const std::vector<Outcome> strikes = strikes_of(pursuing(Cue::new_line));
  EXPECT_GT(strikes.size(), 3);
  EXPECT_THAT(strikes, testing::Each(testing::Field(&Outcome::what, "cut s0 from s1 s2")));
}

TEST(Pursuit, UsesNoFaultThatASettingRules) {
  Plan plan = pursuing(Cue::probe);
  plan.pursuit->weights = {100, 100, 100, 100, 1, 0};
  const auto strikes = strikes_of(plan, {{"faults.partition", "off"}, {"faults.clog", "1"}});
  EXPECT_FALSE(strikes.empty());
  EXPECT_THAT(strikes, testing::Each(testing::Field(&Outcome::what, testing::StartsWith("crash"))));
  EXPECT_THAT(strikes_of(plan, {{"faults", "off"}}), testing::IsEmpty());
}

// With latencies of one microsecond, every strike falls in an instant with messages that it stops.
TEST(Pursuit, ReplaysFromItsDecisionsWhenStrikesTieWithMessages) {
  const Settings settings{{"latency", "1us"}};
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    Plan plan = pursuing(Cue::broadcast, seed);
    plan.pursuit->weights = {};
    plan.pursuit->weights[seed % Pursuit::blows] = 1;
    plan.rates[Fault::reorder] = percent(seed < Pursuit::blows ? 0 : 50);
    DecisionList list;
    const auto record = [&](const Decision& decision) { list.decisions.push_back(decision); };
    const RunResult rolled = simulate(rotating_leader, settings, plan, {.on_decision = record});
    EXPECT_GT(std::ranges::count(list.decisions, "fault/strike", &Decision::stream), 3);
    EXPECT_EQ(simulate(rotating_leader, settings, plan).digest, rolled.digest);
    const RunResult replayed = simulate(rotating_leader, settings, list);
    EXPECT_EQ(replayed.digest, rolled.digest) << seed;
    EXPECT_TRUE(replayed.unused.empty());
  }
}

}  // namespace
}  // namespace derail
