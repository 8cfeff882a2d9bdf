#include <derail/sim/campaign/results.hpp>

#include "staging.hpp"

#include <stdexcept>

namespace derail::staging {
namespace {

void count_every_10ms(Node& self, Kept<int> count) {
  for (;;) {
    self.sleep(10ms);
    ++*count;
  }
}

TEST(Always, EndsTheRunAtTheFirstStepThatBreaksIt) {
  const Staged run = stage([](World& world) {
    const auto count = world.keep<int>(0);
    world.add_node("a", count_every_10ms, count);
    world.always("below three", [=] { return *count < 3; });
  });
  ASSERT_EQ(broken_law(run), "below three");
  EXPECT_EQ(run.failure->time, Time(30ms));
  EXPECT_EQ(run.simulated, 30ms);
}

TEST(Always, CheckedByANodeStopsItThereAndSaysWhatWasSeen) {
  bool went_on = false;
  const Staged run = stage([&](World& world) {
    const Law law = world.always("in order");
    world.add_node("a", [&went_on, law](Node&) {
      law.check_equal("event skipped", 4, 4);
      law.check_equal("event skipped", 5, 7);
      went_on = true;
    });
  });
  ASSERT_EQ(broken_law(run), "in order");
  EXPECT_EQ(run.failure->violation, (Violation{"event skipped", "5", "7"}));
  EXPECT_EQ(run.failure->node, "a");
  EXPECT_FALSE(went_on);
}

TEST(Always, PutsObservedValuesIntoTheDigest) {
  const auto digest_with = [](int value) {
    return stage([=](World& world) {
             const Law law = world.always("watched");
             world.add_node("a", [=](Node&) { law.observe(value); });
           })
        .digest;
  };
  EXPECT_EQ(digest_with(1), digest_with(1));
  EXPECT_NE(digest_with(1), digest_with(2));
}

TEST(Eventually, KeepsTheRunGoingUntilItHolds) {
  const Staged run = stage([](World& world) {
    const auto count = world.keep<int>(0);
    world.add_node("a", count_every_10ms, count);
    world.eventually("counts to 500", [=] { return *count >= 500; });
  });
  EXPECT_EQ(broken_law(run), "");
  EXPECT_GE(run.simulated, 5s);
  EXPECT_LT(run.simulated, 7s);
}

TEST(Finally, IsCheckedOnceWhenTheRunHasSettled) {
  std::vector<int> seen;
  const Staged run = stage([&](World& world) {
    const auto count = world.keep<int>(0);
    world.add_node("a", count_every_10ms, count);
    world.finally("looks", [&seen, count] {
      seen.push_back(*count);
      return true;
    });
    world.eventually("counts to 500", [=] { return *count >= 500; });
  });
  EXPECT_EQ(broken_law(run), "");
  EXPECT_EQ(seen, std::vector{static_cast<int>(run.simulated / 10ms)});
  EXPECT_GE(run.simulated, 5s);
}

TEST(Finally, BreaksAtOnceAndIsNotCalledStuck) {
  const Staged run = stage([](World& world) {
    world.add_node("a", count_every_10ms, world.keep<int>(0));
    world.finally("first", [] { return broken("odd history", "even", "odd"); });
    world.finally("second", [] { return false; });
  });
  ASSERT_EQ(broken_law(run), "first");
  EXPECT_EQ(run.failure->kind, Failure::Kind::violated);
  EXPECT_EQ(run.failure->violation.cause, "odd history");
  EXPECT_LT(run.simulated, 2s);
}

TEST(Finally, IsLeftOutOnceAnotherLawHasBroken) {
  const Staged run = stage([](World& world) {
    world.finally("whole", []() -> bool { throw std::logic_error("checked"); });
    world.eventually("never", [] { return false; });
  });
  EXPECT_EQ(broken_law(run), "never");
}

campaign::Judgement judgement_of(std::initializer_list<Build> worlds) {
  campaign::ScenarioResults results;
  for (const Build& build : worlds) results.totals += campaign::totals_of(stage(build));
  return campaign::judge(results);
}

Build reaching_essential(bool reaches, bool gives_up = false) {
  return [=](World& world) {
    const Probe probe = world.essential("it works");
    world.add_node("a", [=](Node& self) {
      self.sleep(1ms);
      probe.reach_if(reaches);
    });
    world.finally("whole", [&world, gives_up] {
      if (gives_up) world.inconclusive("the history is too long");
      return true;
    });
  };
}

TEST(Essential, ProbeMustBeReachedBySomeRun) {
  EXPECT_EQ(judgement_of({reaching_essential(false)}).name(), "proved_nothing");
  EXPECT_EQ(judgement_of({reaching_essential(false), reaching_essential(true)}).name(), "held");
}

TEST(Inconclusive, RunKeepsItsCampaignFromPassing) {
  EXPECT_EQ(judgement_of({reaching_essential(true), reaching_essential(true, true)}).reason,
            "a check gave up on 1 of its 2 runs");
}

TEST(Eventually, NamesWhoWaitsForWhatWhenStuck) {
  const Staged run = stage([](World& world) {
    world.add_node("a", [](Node& self) {
      self.sleep(3ms);
      self.receive<Ping, Pong>();
    });
    world.eventually("finishes", [] { return false; });
  });
  ASSERT_EQ(broken_law(run), "finishes");
  EXPECT_EQ(run.failure->kind, Failure::Kind::stuck);
  EXPECT_EQ(run.failure->waits, (Lines{"a waits for Ping or Pong since 3ms"}));
}

TEST(Eventually, TellsSlowFromStuckWhenNodesKeepPolling) {
  const auto kind_when = [](bool moving) {
    return stage([=](World& world) {
             const auto count = world.keep<int>(0);
             world.settle_within(2s);
             world.add_node("a", count_every_10ms, count);
             world.eventually(
                 "done", [=] { return broken("short", "all", describe(moving ? *count : 0)); });
           })
        .failure->kind;
  };
  EXPECT_EQ(kind_when(true), Failure::Kind::out_of_budget);
  EXPECT_EQ(kind_when(false), Failure::Kind::stuck);
}

TEST(Healing, EndsEveryFaultAndAllowsNoMore) {
  bool told = false;
  const Staged run = stage(
      [&](World& world) {
        world.on_heal([&] { told = true; });
        const Address a = world.add_node("a", [](Node& self) {
          self.receive<Ping>();
          self.note("heard");
        });
        world.add_node("b", [=](Node& self) {
          self.sleep(10ms);
          self.send(a, Ping{});
        });
      },
      {"world/duration#0 = 100ms", "fault/x#0 = crash a at 1ms",
       "fault/x#1 = pause b at 1ms for 1h", "fault/x#2 = isolate a at 1ms",
       "fault/x#3 = crash b at 101ms", "net/b>a/Ping/drop#0 = dropped"});
  EXPECT_EQ(run.notes, (Lines{"101ms a heard"}));
  EXPECT_EQ(run.unused.size(), 2);
  EXPECT_TRUE(told);
}

TEST(Sometimes, ReportsProbesReachedAndNot) {
  const Staged run = stage([](World& world) {
    const auto count = world.keep<int>(0);
    world.add_node("a", count_every_10ms, count);
    world.sometimes("three", [=] { return *count == 3; });
    world.sometimes("never");
  });
  ASSERT_EQ(run.probes.size(), 2);
  EXPECT_TRUE(run.probes[0].reached);
  EXPECT_FALSE(run.probes[1].reached);
}

TEST(Sometimes, CanBeRuledOutAndIsThenAFailureToReach) {
  const auto run_reaching = [](bool reached) {
    return stage([=](World& world) {
      const Probe pruned = world.sometimes("pruned");
      world.never({"pruned"});
      world.add_node("a", [=](Node&) { pruned.reach_if(reached); });
    });
  };
  EXPECT_TRUE(run_reaching(false).probes.empty());
  EXPECT_EQ(broken_law(run_reaching(false)), "");
  EXPECT_EQ(broken_law(run_reaching(true)), ruled_out_law);
}

TEST(Exceptions, AreFailuresWhereverTheyEscape) {
  const auto fail = []() -> bool { throw std::out_of_range("row 7"); };
  const std::vector<Build> builds{
      [&](World& world) { world.add_node("a", [&](Node&) { fail(); }); },
      [&](World& world) { world.add_node("a", [&](Node& self) { self.after("t", 1ms, fail); }); },
      [&](World& world) {
        world.add_node("a", [](Node& self) { self.serve(); });
        world.always("law", fail);
      },
      [&](World& world) { world.eventually("law", fail); },
      [&](World&) { fail(); },
  };
  for (const Build& build : builds) {
    const Staged run = stage(build);
    ASSERT_EQ(broken_law(run), no_exception_law);
    EXPECT_EQ(run.failure->violation, (Violation{"std::out_of_range", "no exception", "row 7"}));
  }
}

TEST(StepBudget, EndsEveryKindOfSpinning) {
  const std::vector<std::function<void(Node&, Store<int>)>> spinners{
      [](Node& self, Store<int>) {
        while (!self.receive<Ping>(0ms)) continue;
      },
      [](Node& self, Store<int>) {
        for (;;) self.send(self.address(), Ping{});
      },
      [](Node& self, Store<int> store) {
        self.after("poll", 0ms, [=] {
          while (store.read("get", [](int value) { return value; }) != 1) continue;
        });
      },
  };
  for (const auto& spinner : spinners) {
    const Staged run = stage([&](World& world) {
      world.step_budget(500);
      world.add_node("a", spinner, world.store<int>("flag"));
    });
    ASSERT_EQ(broken_law(run), step_budget_law);
    EXPECT_EQ(run.failure->kind, Failure::Kind::out_of_budget);
  }
}

TEST(Always, IsCheckedAfterEachMessageThatWaitedForItsHandler) {
  const Staged run = stage([](World& world) {
    const auto latest = world.keep<int>(0);
    world.always("never one", [=] { return *latest != 1; });
    world.add_node("a", [=](Node& self) {
      for (const int id : {1, 2}) self.send(self.address(), Ping{id});
      self.sleep(5ms);
      self.on<Ping>([=](Ping ping) { *latest = ping.id; });
    });
  });
  EXPECT_EQ(broken_law(run), "never one");
}

TEST(Eventually, IsCheckedSeldomWhileAMessageIsDelayedForDays) {
  int checks = 0;
  const Staged run = stage(
      [&](World& world) {
        world.eventually("holds", [&] { return ++checks > 0; });
        world.add_node("a", [](Node& self) { self.send(self.address(), Ping{}); });
      },
      {"net/a>a/Ping/latency#0 = 2d"});
  EXPECT_GE(run.simulated, 48h);
  EXPECT_LT(checks, 200);
}

}  // namespace
}  // namespace derail::staging
