// Crashes, pauses, and the store calls that they can fall between.

#include "staging.hpp"

#include <memory>

namespace derail::staging {
namespace {

using Log = std::vector<int>;

void append(Log& log, int value) { log.push_back(value); }

/// Runs `action` when it is destroyed.
template <class F>
struct AtExit {
  explicit AtExit(F function) : action(std::move(function)) {}
  [[gnu::noinline]] ~AtExit() { action(); }
  F action;
};

struct StoreRun : Staged {
  Log log;
};

StoreRun stage_with_store(const std::function<void(Node&, Store<Log>)>& main,
                          const Lines& entries) {
  StoreRun run;
  static_cast<Staged&>(run) = stage(
      [&](World& world) {
        world.call_latency(1ms, 1ms);
        const auto store = world.store<Log>("log");
        world.add_node("a", main, store);
        world.always("seen", [&run, store] {
          run.log = store.peek();
          return true;
        });
      },
      entries);
  return run;
}

void write_twice(Node& self, Store<Log> store) {
  if (self.restarts() > 0) return self.note("restarted");
  for (const int value : {1, 2}) self.note("{}", store.write("add", append, value).has_value());
}

TEST(StoreCalls, HaveFourOutcomes) {
  const auto with = [](const std::string& outcome) {
    return stage_with_store(write_twice, {"store/log/a/add/fault#0 = " + outcome});
  };
  const Lines first_fails{"1ms a false", "2ms a true"};
  EXPECT_EQ(with("done").log, (Log{1, 2}));
  EXPECT_EQ(with("refused").log, (Log{2}));
  EXPECT_EQ(with("refused").notes, first_fails);
  EXPECT_EQ(with("done but reported failed").log, (Log{1, 2}));
  EXPECT_EQ(with("done but reported failed").notes, first_fails);
  EXPECT_EQ(with("lands late by 1h").log, (Log{2, 1}));
  EXPECT_EQ(with("lands late by 1h").notes, first_fails);
}

TEST(StoreCalls, CanHaveACrashOrPauseOnEitherSide) {
  const auto with = [](const std::string& outcome) {
    return stage_with_store(write_twice, {"store/log/a/add/fault#1 = " + outcome + " for 10ms"});
  };
  EXPECT_EQ(with("crash before").log, (Log{1}));
  EXPECT_EQ(with("crash after").log, (Log{1, 2}));
  EXPECT_EQ(with("crash after").notes, (Lines{"1ms a true", "12ms a restarted"}));
  EXPECT_TRUE(has_line(with("pause before"), "12ms a calls log.add(2)"));
  EXPECT_TRUE(has_line(with("pause after"), "2ms a calls log.add(2)"));
  EXPECT_EQ(with("pause after").notes, (Lines{"1ms a true", "12ms a true"}));
}

TEST(StoreCalls, NeverHaveAnOutcomeThatIsRuledOut) {
  const Staged run = stage(
      [](World& world) {
        world.add_node("a", write_twice, world.store<Log>("log").never(CallOutcome::late));
      },
      {"store/log/a/add/fault#0 = lands late by 1s"});
  ASSERT_EQ(run.unused.size(), 1);
  EXPECT_TRUE(
      run.unused[0].misfit.starts_with("one of: done, refused, done but reported failed, crash"));
}

TEST(Crash, InAHandlerStopsItAtTheCall) {
  const StoreRun run = stage_with_store(
      [](Node& self, Store<Log> store) {
        self.after("work", 1ms, [&self, store] { write_twice(self, store); });
      },
      {"store/log/a/add/fault#0 = crash after for 10ms"});
  EXPECT_EQ(run.log, (Log{1}));
  EXPECT_EQ(run.notes, (Lines{"12ms a restarted"}));
}

TEST(Crash, InsideADestructorGivesAFailureAndUnwindsLater) {
  int failures = 0;
  bool went_on = false;
  const StoreRun run = stage_with_store(
      [&](Node& self, Store<Log> store) {
        if (self.restarts() > 0) return;
        {
          const AtExit flush([&] {
            for (const int value : {1, 2, 3}) failures += store.write("add", append, value) ? 0 : 1;
          });
        }
        self.sleep(1ms);
        went_on = true;
      },
      {"store/log/a/add/fault#1 = crash before"});
  EXPECT_EQ(run.log, (Log{1}));
  EXPECT_EQ(failures, 2);
  EXPECT_FALSE(went_on);
}

TEST(Crash, BelowACLibraryGivesAFailureAndUnwindsLater) {
  bool failed = false;
  bool went_on = false;
  stage_with_store(
      [&](Node& self, Store<Log> store) {
        if (self.restarts() > 0) return;
        {
          const NoUnwinding in_callback(self);
          failed = !store.write("add", append, 1);
        }
        self.note("back");
        went_on = true;
      },
      {"store/log/a/add/fault#0 = crash after"});
  EXPECT_TRUE(failed);
  EXPECT_FALSE(went_on);
}

TEST(Crash, KeepsDestructorsFromStoresNetworkAndCheckers) {
  int counted = -1;
  const Staged run = stage(
      [&](World& world) {
        const auto store = world.store<Log>("log");
        const auto count = world.keep<int>(0);
        const Law law = world.always("dead code is silent");
        const Probe probe = world.sometimes("dead code runs");
        const Address peer = world.add_node("peer", [=](Node& self) {
          self.receive<Ping>();
          law.fail("a message got out", "", "");
        });
        world.add_node("a", [=](Node& self) {
          const AtExit last_words([&] {
            static_cast<void>(store.write("add", append, 1));
            self.send(peer, Ping{});
            self.after("timer", 1ms, [] {});
            self.sleep(1s);
            ++*count;
            probe.reach();
            law.fail("a checker was reached", "", "");
          });
          self.serve();
        });
        world.eventually("nothing is written", [=, &counted] {
          counted = *count;
          return store.peek().empty();
        });
      },
      {"fault/crash/a#0 = crash a at 5ms for 5ms"});
  EXPECT_EQ(broken_law(run), "");
  EXPECT_EQ(counted, 0);
  EXPECT_FALSE(run.probes[0].reached);
}

TEST(Crash, UnwindsTasksNewestFirstWhicheverOfThemCrashed) {
  Log order;
  stage_with_store(
      [&](Node& self, Store<Log> store) {
        if (self.restarts() > 0) return;
        const AtExit first([&] { order.push_back(0); });
        for (const int id : {1, 2}) {
          self.spawn("helper", [&, id] {
            const AtExit later([&] { order.push_back(id); });
            self.serve();
          });
        }
        static_cast<void>(store.write("add", append, 1));
      },
      {"store/log/a/add/fault#0 = crash before"});
  EXPECT_EQ(order, (Log{2, 1, 0}));
}

TEST(Crash, LeaksNothingWhereverItFalls) {
  struct Parcel {
    std::shared_ptr<int> token;
  };
  const auto token = std::make_shared<int>();
  std::uint64_t crashes = 0;
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    const auto busy = [&token](Node& self, Store<Log> store) {
      const auto on_the_stack = token;  // NOLINT(performance-unnecessary-copy-initialization)
      self.every("tick", 30ms, [&self, token] { self.send(self.peers(), Parcel{token}); });
      self.spawn("reader", [&self, token] {
        for (;;) {
          const auto parcel = self.receive<Parcel>();
          self.sleep(20ms);
        }
      });
      for (const int id : self.operations("put", 10)) {
        const auto keep_token = [](Log& log, int value, const Parcel&) { log.push_back(value); };
        static_cast<void>(store.write("add", keep_token, id, Parcel{token}));
      }
      self.serve();
    };
    const RunResult run = run_seed(
        [&](World& world) {
          world.fault_phase(100ms, 300ms);
          const auto store = world.store<Log>("log");
          for (const char* name : {"a", "b", "c"}) world.add_node(name, busy, store);
        },
        {}, find_strategy(), seed);
    ASSERT_EQ(broken_law(run), "") << seed;
    ASSERT_EQ(token.use_count(), 1) << seed;
    crashes += run.faults[Fault::crash];
  }
  EXPECT_GT(crashes, 200);
}

TEST(Crash, GetsPastACatchAllThatThrowsAgain) {
  int cleanups = 0;
  const Staged run = stage(
      [&](World& world) {
        world.add_node("a", [&](Node& self) {
          try {
            for (;;) self.sleep(100ms);
          } catch (...) {
            ++cleanups;
            throw;
          }
        });
      },
      {"fault/crash/a#0 = crash a at 5ms for 5ms"});
  EXPECT_EQ(broken_law(run), "");
  EXPECT_EQ(cleanups, 2);
}

TEST(Crash, NamesATaskThatSwallowsItForEver) {
  const Staged run = stage([](World& world) {
    world.add_node("a", [](Node& self) {
      for (;;) {
        try {
          self.receive<Ping>();
        } catch (...) {  // NOLINT(bugprone-empty-catch): the mistake under test
        }
      }
    });
  });
  ASSERT_TRUE(run.failure);
  EXPECT_EQ(run.failure->violation.cause, "a task will not end");
}

TEST(Crash, CanFollowAProbe) {
  const Staged run = stage(
      [](World& world) {
        const Probe promoted = world.sometimes("promoted");
        world.add_node("a", [=](Node& self) {
          promoted.reach();
          self.sleep(1ms);
          self.note("start {}", self.restarts());
        });
      },
      {"probe/a/promoted#0 = crash for 5ms"});
  EXPECT_EQ(run.notes, (Lines{"6ms a start 1"}));
}

TEST(Restart, ByTheNodeItselfWorksAfterHealingToo) {
  const Staged run = stage([](World& world) {
    const auto done = world.keep<bool>(false);
    world.add_node("a", [=](Node& self) {
      self.note("up");
      *done = self.restarts() > 0;
      self.sleep(2s);
      if (!*done) self.restart(1s);
    });
    world.eventually("it comes back", [=] { return *done; });
  });
  EXPECT_EQ(run.notes, (Lines{"0s a up", "3s a up"}));
  EXPECT_EQ(run.faults[Fault::crash], 0);
}

TEST(Pause, HoldsTimersAndMessagesInTheirOrder) {
  const Staged run = stage(
      [](World& world) {
        const Address a = world.add_node("a", [](Node& self) {
          self.on<Ping>([&self](Ping) { self.note("message"); });
          self.sleep(20ms);
          self.note("timer");
        });
        world.add_node("b", [=](Node& self) {
          self.sleep(10ms);
          self.send(a, Ping{});
        });
      },
      {"fault/pause/a#0 = pause a at 5ms for 95ms"});
  EXPECT_EQ(run.notes, (Lines{"100ms a message", "100ms a timer"}));
}

TEST(Spared, NodesNeverCrashOrPauseByChance) {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    const RunResult run = run_seed(
        [](World& world) {
          world.spare(world.add_node("a", write_twice, world.store<Log>("log")));
        },
        {}, find_strategy(), seed);
    ASSERT_EQ(run.faults[Fault::crash] + run.faults[Fault::pause], 0) << seed;
  }
}

TEST(Spared, NodesTakeNoShareOfACountOfCrashes) {
  const auto build = [](World& world) {
    for (const char* name : {"a", "b", "c"}) world.spare(world.add_node(name, [](Node&) {}));
    world.add_node("d", [](Node&) {});
  };
  const Settings settings{{"faults", "off"}, {"faults.crash", "2"}, {"duration", "1h"}};
  std::uint64_t crashes = 0;
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    const Plan plan{.seed = seed, .longest_outage = {1}};
    crashes += simulate(build, settings, plan).faults[Fault::crash];
  }
  EXPECT_NEAR(static_cast<double>(crashes) / 300, 2, 0.3);
}

// Each call goes one level down, through a frame of the kind that the next letter names.
[[gnu::noinline]] void block_below(Node& self, std::string_view frames, std::string& seen) {
  if (frames.empty()) return self.sleep(24h);
  if (frames[0] == 'd') {
    const AtExit note([&] { seen += std::uncaught_exceptions() == 1 ? 'd' : '?'; });
    block_below(self, frames.substr(1), seen);
  } else if (frames[0] == 't') {
    try {
      block_below(self, frames.substr(1), seen);
    } catch (const std::exception&) {
      seen += '?';
    }
  } else if (frames[0] == 'a') {
    try {
      block_below(self, frames.substr(1), seen);
    } catch (...) {
      seen += '?';
      throw;
    }
    seen += 'a';
    self.sleep(1ms);
  } else {
    block_below(self, frames.substr(1), seen);
  }
  if (frames[0] == 'a') seen += '?';
}

// The engine remembers how a chain of calls unwinds, so the first time and the later ones differ.
TEST(Crash, UnwindsEachChainOfCallsAlikeEveryTime) {
  const std::vector<std::pair<std::string, std::string>> chains{
      {"---", ""},  {"d--", "d"}, {"--d", "d"}, {"d-d", "dd"}, {"ddd", "ddd"},
      {"dt-", "d"}, {"-td", "d"}, {"a--", "a"}, {"da-", "ad"}, {"-a-", "a"}};
  for (int round = 0; round < 3; ++round) {
    for (const auto& chain : chains) {
      std::string seen;
      const Staged run = stage([&](World& world) {
        world.add_node("a", [&](Node& self) { block_below(self, chain.first, seen); });
      });
      EXPECT_EQ(broken_law(run), "");
      EXPECT_EQ(seen, chain.second) << chain.first << " in round " << round;
      EXPECT_EQ(std::uncaught_exceptions(), 0);
    }
  }
}

// g++ does not list such a destructor as being in an exception's way.
TEST(Crash, InsideADestructorWithATryBlockEndsOnlyItsNode) {
  for (int round = 0; round < 2; ++round) {
    const StoreRun run = stage_with_store(
        [](Node& self, Store<Log> store) {
          struct Flush {
            Store<Log> store;
            [[gnu::noinline]] ~Flush() {
              try {
                static_cast<void>(store.write("add", append, 1));
              } catch (const std::exception&) {
                ADD_FAILURE();
              }
            }
          };
          if (self.restarts() > 0) return self.note("restarted");
          static_cast<void>(Flush{store});
          self.note("went on");
        },
        {"store/log/a/add/fault#0 = crash after for 10ms"});
    EXPECT_EQ(broken_law(run), "");
    EXPECT_EQ(run.notes, (Lines{"11ms a restarted"}));
  }
}

TEST(StoreCalls, AreAllTracedWhenOneIsMadeInsideAnother) {
  const StoreRun run = stage_with_store(
      [](Node&, Store<Log> store) {
        const auto size = [](const Log& log) { return log.size(); };
        static_cast<void>(
            store.read("outer", [&](const Log&) { return *store.read("size", size); }));
      },
      {});
  EXPECT_TRUE(has_line(run, "1ms a calls log.outer()"));
  EXPECT_TRUE(has_line(run, "2ms a calls log.size() = 0"));
}

TEST(StoreCalls, AreTracedEvenIfTheRunEndsInside) {
  const StoreRun run = stage_with_store(
      [](Node&, Store<Log> store) {
        static_cast<void>(store.write("add", [](Log& log, int at) { log.at(at) = 1; }, 7));
      },
      {});
  EXPECT_EQ(broken_law(run), no_exception_law);
  EXPECT_TRUE(has_line(run, "1ms a calls log.add(7)"));
}

TEST(Crash, NamesADestructorThatRetriesForEver) {
  const Staged run = stage([](World& world) {
    const auto lease = world.store<int>("lease");
    world.add_node("a", [=](Node& self) {
      const AtExit release([=] {
        while (!lease.write("release", [](int& holder) { holder = 0; })) {
        }
      });
      self.serve();
    });
  });
  ASSERT_TRUE(run.failure);
  EXPECT_EQ(run.failure->violation.cause, "a task will not end");
}

TEST(Pause, InAHandlerHoldsTheMessagesThatCameBeforeTheHandlerDid) {
  const Staged run = stage(
      [](World& world) {
        const auto log = world.store<Log>("log");
        world.add_node("a", [=](Node& self) {
          for (const int id : {1, 2}) self.send(self.address(), Ping{id});
          self.sleep(5ms);
          self.on<Ping>([&self, log](Ping ping) {
            if (log.write("append", append, ping.id)) self.note("stored {}", ping.id);
          });
        });
      },
      {"store/log/a/append/fault#0 = pause after for 10ms"});
  EXPECT_EQ(run.notes, (Lines{"5ms a stored 1", "15ms a stored 2"}));
}

}  // namespace
}  // namespace derail::staging
