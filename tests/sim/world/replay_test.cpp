// A run and the replay of its decisions, through their text, are one run.

#include "staging.hpp"

namespace derail::staging {
namespace {

/// Gives the number of seeds that broke a law.
int expect_replays(const Build& build, std::uint64_t seeds = 50) {
  int failures = 0;
  for (std::uint64_t seed = 0; seed < seeds && !testing::Test::HasFailure(); ++seed) {
    DecisionList listed;
    const auto record = [&](const Decision& taken) {
      listed.decisions.push_back({taken.stream, taken.index, taken.outcome});
    };
    const RunResult run = run_seed(build, {}, find_strategy(), seed, {.on_decision = record});
    for (Decision& taken : listed.decisions)
      taken.outcome = parse_outcome(to_string(taken.outcome));
    const RunResult replayed = simulate(build, {}, listed);
    EXPECT_EQ(replayed.digest, run.digest) << "seed " << seed;
    EXPECT_EQ(replayed.unused.size(), 0) << "seed " << seed;
    failures += run.failure ? 1 : 0;
  }
  return failures;
}

TEST(Replay, KeepsATaskWaitingForAnOperationThatAFailureForestalled) {
  const int failures = expect_replays([](World& world) {
    const Law law = world.always("law");
    world.add_node("client", [](Node& self) {
      for (const int id : self.operations("put", 20)) self.note("put {}", id);
      self.send(self.peers(), Ping{});
    });
    world.add_node("server", [=](Node& self) {
      if (!self.receive<Ping>(60ms)) law.fail("late", "a ping", "none");
    });
  });
  EXPECT_GT(failures, 10);
}

TEST(Replay, KeepsAnOperationThatWasDueInTheInstantOfAFailure) {
  const Build build = [](World& world) {
    const Law law = world.always("law");
    world.add_node("a", [=](Node& self) {
      self.on_operation("put", 1, [](int) {});
      self.after("alarm", 5ms, [=] { law.fail("rang", "", ""); });
    });
  };
  DecisionList recorded;
  const RunResult run = simulate(
      build, {}, list_of({"op/a/put#0 = at 5ms", "order/a/alarm#0 = -1"}),
      {.on_decision = [&](const Decision& taken) { recorded.decisions.push_back(taken); }});
  EXPECT_EQ(simulate(build, {}, recorded).digest, run.digest);
}

TEST(Replay, FindsAChoiceThatIsNamedLikeANumberOrADuration) {
  expect_replays(
      [](World& world) { world.parameter("timeout", {"1s", "60s", "1000us", "07", "2"}, ""); });
}

struct Routed {
  static constexpr std::string_view message_name = "orders/Put#2";
};

TEST(Replay, FindsAMessageWhoseNameHasSeparators) {
  expect_replays([](World& world) {
    world.add_node("a", [](Node& self) { self.send(self.address(), Routed{}); });
  });
}

TEST(Replay, StopsAFloodOfMessagesAtTheSameSend) {
  const Build flood = [](World& world) {
    world.step_budget(500);
    world.add_node("b", [](Node&) {});
    world.add_node("a", [](Node& self) {
      for (;;) self.send(self.peers(), Ping{});
    });
  };
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    DecisionList listed;
    const auto record = [&](const Decision& decision) { listed.decisions.push_back(decision); };
    const RunResult run = run_seed(flood, {}, find_strategy(), seed, {.on_decision = record});
    EXPECT_EQ(broken_law(run), step_budget_law);
    EXPECT_EQ(simulate(flood, {}, listed).digest, run.digest) << seed;
  }
}

TEST(Replay, CannotMistakeANodeForARole) {
  const Staged run = stage([](World& world) {
    world.role("Primary", [] { return Address(1); });
    world.add_node("primary", [](Node&) {});
    world.add_node("standby", [](Node&) {});
  });
  ASSERT_TRUE(run.failure);
  EXPECT_EQ(run.failure->violation.actual, "primary names both a node and a role");
}

TEST(Replay, TakesTheOneDurationOfAnOutcomeAfterByOrFor) {
  const Build build = [](World& world) {
    const auto store = world.store<int>("store");
    world.add_node("a", [=](Node& self) {
      self.on<Ping>([&](Ping) { self.note("ping"); });
      if (self.restarts() > 0) return self.note("back");
      self.send(self.address(), Ping{});
      static_cast<void>(store.write("set", [](int& value) { value = 1; }));
    });
  };
  for (const std::string word : {"by", "for"}) {
    const auto with = [&](const std::string& entry) {
      return stage(build, {entry + word + " 7ms"});
    };
    EXPECT_TRUE(has_line(with("net/a>a/Ping/duplicate#0 = copy delayed "), "7ms a ping"));
    EXPECT_TRUE(has_line(with("store/store/a/set/fault#0 = crash before "), "7.05ms a back"));
    EXPECT_TRUE(has_line(with("store/store/a/set/fault#0 = lands late "),
                         "7.05ms  store.set() of a lands late"));
  }
}

}  // namespace
}  // namespace derail::staging
