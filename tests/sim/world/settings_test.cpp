#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/world/settings/outline.hpp>

#include "staging.hpp"

#include <gmock/gmock.h>

#include <set>

namespace derail::staging {
namespace {

struct Drawn {
  std::set<int> sizes;
  std::set<std::string> modes;
};

void configurable(World& world, Drawn& drawn) {
  const int size = world.parameter("size", between(2, 4).allowing(1, 50), "how many");
  drawn.sizes.insert(size);
  drawn.modes.emplace(world.parameter("mode", {"fast", {"safe", 3}, {"odd", 0}}, "how"));
  world.parameter("wait", between(1ms, 1s), "how long");
  for (int i = 0; i < size; ++i) {
    world.add_node("n" + std::to_string(i), [](Node& self) { self.note("up"); });
  }
  world.role("the leader", [] { return Address(1); });
  world.always("safe");
  world.eventually("live", [] { return true; });
  if (size == 4) world.sometimes("large");
}

Drawn drawn_with(const Settings& settings) {
  Drawn drawn;
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    simulate([&](World& world) { configurable(world, drawn); }, settings, Plan{.seed = seed});
  }
  return drawn;
}

void plain(World& world) {
  Drawn ignored;
  configurable(world, ignored);
}

std::string refusal(std::string_view key, std::string_view value) {
  static const Outline declared = outline(plain);
  try {
    declared.check(key, value);
  } catch (const InputError& error) {
    return error.what();
  }
  return "";
}

TEST(Parameters, AreDrawnForEachRunUnlessSet) {
  EXPECT_EQ(drawn_with({}).sizes, (std::set{2, 3, 4}));
  EXPECT_EQ(drawn_with({}).modes, (std::set<std::string>{"fast", "safe"}));
  EXPECT_EQ(drawn_with({{"size", "30"}}).sizes, (std::set{30}));
  EXPECT_EQ(drawn_with({{"size", "7 .. 8"}}).sizes, (std::set{7, 8}));
  EXPECT_EQ(drawn_with({{"mode", " ODD "}}).modes, (std::set<std::string>{"odd"}));
}

TEST(Parameters, AreSimplestInAReplayUnlessListed) {
  EXPECT_EQ(stage(plain).notes.size(), 2);
  EXPECT_EQ(stage(plain, {"world/size#0 = 3"}).notes.size(), 3);
}

TEST(Outlines, KnowWhatAnyRunDeclares) {
  const Outline declared = outline(plain, {{"size", "not a number"}});
  EXPECT_EQ(declared.nodes, (Lines{"n0", "n1", "n2", "n3"}));
  EXPECT_EQ(declared.probes, Lines{"large"});
  EXPECT_EQ(declared.always, Lines{"safe"});
  EXPECT_EQ(declared.eventually, Lines{"live"});
  ASSERT_EQ(declared.parameters.size(), 3);
  EXPECT_EQ(declared.parameters[0].usual, "2..4");
}

TEST(Settings, ThatAreWrongSayWhatIsAllowed) {
  EXPECT_EQ(refusal("size", "51"),
            "`size` must be a number from 1 to 50, or a range LOW..HIGH, not `51`");
  EXPECT_EQ(refusal("mode", "slow"), "`mode` must be one or more of fast, safe, odd, not `slow`");
  EXPECT_EQ(refusal("faults.loss", "5"),
            "`faults.loss` must be off, auto, or a chance such as 5% or 0.05, not `5`");
  EXPECT_EQ(refusal("script", "at 1s crash the boss"),
            "there is no node or role `the boss`. Nodes: n0, n1, n2, n3; roles: the leader");
  EXPECT_TRUE(refusal("sise", "3")
                  .starts_with("there is no parameter `sise`. The scenario has: size, mode, wait. "
                               "All have: duration, "));
  const Settings wrong{{"wait", "5"},       {"duration", "2s..1s"},     {"latency", "-1ms"},
                       {"tick", "0"},       {"topology", "tree"},       {"faults", "lots"},
                       {"steps", "ten"},    {"script", "crash n0"},     {"faults.crash", "5%"},
                       {"settle", "9999d"}, {"faults.duplicate", "nan"}};
  for (const auto& [key, value] : wrong) EXPECT_NE(refusal(key, value), "") << key;
  EXPECT_EQ(refusal("script", "AT 1s Cut n0, n1 and n2 from the rest for 2 s; at 2s mend"), "");
  EXPECT_NE(refusal("script", "at 400d mend"), "");
  EXPECT_EQ(refusal("faults.loss", " 2.5 %"), "");
}

TEST(Scripts, ActOnRolesAndStretchTheFaultPhase) {
  const Staged run = stage(plain, {}, {{"script", "at 20s crash the leader; at 30s restart n1"}});
  EXPECT_TRUE(has_line(run, "20s n1 crashes"));
  EXPECT_EQ(run.notes.back(), "30s n1 up");
  EXPECT_THROW(stage(plain, {}, {{"script", "at 2s crash n0"}, {"duration", "1s"}}), InputError);
}

TEST(Scripts, TakeRolesInLists) {
  const std::string script = "at 1s crash n0 and the leader";
  EXPECT_EQ(refusal("script", script), "");
  const Staged run = stage(plain, {}, {{"script", script}});
  EXPECT_TRUE(has_line(run, "1s n0 crashes"));
  EXPECT_TRUE(has_line(run, "1s n1 crashes"));
}

TEST(Scripts, SayWhenARoleHasNoHolder) {
  const auto leaderless = [](World& world) {
    world.add_node("n0", [](Node&) {});
    world.role("the leader", [] { return std::nullopt; });
  };
  const Settings settings{{"script", "at 1s crash the leader"}};
  const Staged missed = stage(leaderless, {}, settings);
  EXPECT_EQ(missed.notes, Lines{"1s  the step `crash the leader at 1s` finds no node"});
  EXPECT_EQ(missed.probes.at(0).name, "the script strikes the leader");
  EXPECT_FALSE(missed.probes.at(0).reached);
  EXPECT_TRUE(stage(plain, {}, settings).probes.at(0).reached);
}

TEST(Scripts, CreditTheRoleOnEachSide) {
  const auto led = [](World& world) {
    plain(world);
    world.role("the follower", [] { return Address(0); });
  };
  const Staged run = stage(led, {}, {{"script", "at 1s cut the leader from the follower"}});
  EXPECT_EQ(std::ranges::count(run.probes, true, &ProbeResult::reached), 2);
}

TEST(Topologies, NameTheNodesThatTheyLeaveOut) {
  EXPECT_EQ(refusal("topology", "n0 n2"), "`topology` must link every node, and leaves out: n1");
  EXPECT_EQ(refusal("topology", "n0 n1"), "");
  EXPECT_THAT([] { stage(plain, {}, {{"topology", "n0 n1"}, {"size", "3"}}); },
              testing::ThrowsMessage<InputError>("the topology has no path from n0 to: n2"));
}

/// How many whole seconds a world that never settles is given, whose usual budget is 10s.
std::int64_t seconds_to_settle(Settings settings) {
  const auto restless = [](World& world) {
    world.parameter("batch", between(2, 4).allowing(1, 100).slow_above(), "");
    world.parameter("gap", between(10ms, 20ms).allowing(1ms, 1h).slow_below(), "");
    world.settle_within(10s);
    world.add_node("poller", [](Node& self) { self.every("poll", 1s, [] {}); });
    world.eventually("never", [] { return false; });
  };
  settings["duration"] = "1ms";
  return stage(restless, {}, settings).simulated / 10s * 10;
}

TEST(Budgets, GrowWithSettingsThatSlowARun) {
  EXPECT_EQ(seconds_to_settle({}), 10);
  EXPECT_EQ(seconds_to_settle({{"batch", "1"}, {"gap", "1h"}, {"latency", "1ms"}}), 10);
  EXPECT_EQ(seconds_to_settle({{"batch", "9"}}), 30);
  EXPECT_EQ(seconds_to_settle({{"batch", "8"}, {"gap", "2ms"}}), 100);
  EXPECT_EQ(seconds_to_settle({{"latency", "1ms..40ms"}, {"call_latency", "4ms"}}), 40);
  EXPECT_EQ(seconds_to_settle({{"batch", "100"}, {"settle", "20s"}}), 20);
}

TEST(Timeouts, GrowWithLatencyUnlessTheyAreSet) {
  const auto patience_with = [](const Settings& settings) {
    Duration patience{};
    const auto range = between(50ms, 60ms).allowing(1ms, 6s).timeout();
    stage([&](World& world) { patience = world.parameter("patience", range, ""); }, {}, settings);
    return patience;
  };
  EXPECT_EQ(patience_with({}), 50ms);
  EXPECT_EQ(patience_with({{"call_latency", "10ms"}}), 250ms);
  EXPECT_EQ(patience_with({{"latency", "1h"}}), 5s);
  EXPECT_EQ(patience_with({{"latency", "1h"}, {"patience", "7ms"}}), 7ms);
  const auto no_room = [](World& world) { world.parameter("wait", between(1s, 2s).timeout(), ""); };
  EXPECT_EQ(broken_law(stage(no_room)), no_exception_law);
}

/// What is said of the setting `key` by a world with two limits, or nothing if it is allowed.
std::string limit_refusal(const Settings& settings, const std::string& key) {
  const auto limited = [](World& world) {
    world.limit({{"latency"}, {"lease"}, 0.1, "it must outlast its renewal"});
    world.limit({{"size", "duration"}, {}, 60, "memory is finite"});
    world.parameter("lease", between(100ms, 200ms).allowing(1ms, 1min).timeout(), "");
    world.parameter("size", between(2, 4).allowing(1, 100), "");
  };
  try {
    outline(limited, settings).check(key, settings.at(key));
  } catch (const InputError& error) {
    return error.what();
  }
  return "";
}

TEST(SettingLimits, RefuseTheWorstEndOfARange) {
  EXPECT_EQ(limit_refusal({{"lease", "100ms..1s"}}, "lease"), "");
  EXPECT_EQ(limit_refusal({{"lease", "50ms..1s"}}, "lease"),
            "`latency / lease` may be at most 0.1, but reaches 0.2 with latency=10ms, lease=50ms: "
            "it must outlast its renewal");
  EXPECT_EQ(limit_refusal({{"lease", "50ms"}, {"latency", "5ms"}}, "lease"), "");
  EXPECT_EQ(limit_refusal({{"size", "1..13"}}, "size"),
            "`size * duration` may be at most 1m, but reaches 65s with size=13, duration=5s: "
            "memory is finite");
}

TEST(SettingLimits, FollowTimeoutsAsFarAsThoseCanGrow) {
  EXPECT_EQ(limit_refusal({{"latency", "1s"}}, "latency"), "");
  EXPECT_NE(limit_refusal({{"latency", "1m"}}, "latency"), "");
}

TEST(SettingLimits, BlameWhatLengthensTheFaultPhaseAndNothingElse) {
  EXPECT_NE(limit_refusal({{"tick", "1m"}}, "tick"), "");
  EXPECT_NE(limit_refusal({{"script", "at 1m mend"}}, "script"), "");
  EXPECT_EQ(limit_refusal({{"duration", "1m"}, {"lease", "1s"}}, "lease"), "");
  EXPECT_THAT(limit_refusal({{"duration", "soon"}}, "duration"), testing::HasSubstr("`soon`"));
}

TEST(SettingLimits, MustNameWhatTheWorldHas) {
  EXPECT_THROW(outline([](World& world) { world.limit({{"sise"}, {}, 1, ""}); }), InputError);
}

TEST(Worlds, RefuseNodesThatCannotBeTold) {
  const auto idle = [](Node&) {};
  const std::vector<Build> builds{
      [&](World& world) { world.add_node("a b", idle); },
      [&](World& world) { world.add_node("from", idle); },
      [&](World& world) { world.address("never-added"); },
      [&](World& world) {
        world.add_node("a", idle);
        world.add_node("A", idle);
      },
  };
  for (const Build& build : builds) EXPECT_EQ(broken_law(stage(build)), no_exception_law);
}

TEST(Worlds, RefuseMoreTasksThanTheSystemHasStacksFor) {
  const Staged run = stage([](World& world) {
    world.add_node("leaker", [](Node& self) {
      while (true) self.spawn("idle", [] {});
    });
  });
  EXPECT_EQ(run.failure.value().violation.actual,
            "leaker cannot start the task idle: a world can have at most 25000 tasks at once");
}

DERAIL_SCENARIO(listed, world, "a summary") { plain(world); }
DERAIL_BUG(listed, broken, world) {
  world.eventually("fails", [] { return false; });
}

TEST(Catalog, FindsScenariosAndBugsOrNamesThose) {
  const Scenario& scenario = registered_scenarios().find("Listed");
  EXPECT_EQ(scenario.summary, "a summary");
  EXPECT_EQ(broken_law(stage(scenario.setup_with("broken"))), "fails");
  EXPECT_EQ(broken_law(stage(scenario.setup_with("none"))), "");
  EXPECT_THROW(static_cast<void>(scenario.setup_with("other")), InputError);
  EXPECT_THROW(static_cast<void>(registered_scenarios().find("other")), InputError);
}

}  // namespace
}  // namespace derail::staging
