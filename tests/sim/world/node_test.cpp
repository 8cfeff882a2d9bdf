#include "staging.hpp"

#include <map>
#include <mutex>
#include <stdexcept>

namespace derail::staging {
namespace {

// Nothing is ever sent as a const Ping, so a wait for one would never end.
static_assert(Message<Ping> && !Message<const Ping>);

TEST(Tasks, BlockOnVirtualTime) {
  const Staged run = stage([](World& world) {
    const Address server = world.add_node("server", [](Node& self) {
      const auto [ping, from] = self.receive<Ping>();
      self.sleep(20ms);
      self.send(from, Pong{ping.id + 1});
    });
    world.add_node("client", [=](Node& self) {
      self.send(server, Ping{1});
      if (!self.receive<Pong>(5ms)) self.note("nothing yet");
      self.note("got {}", self.receive<Pong>(1h)->message.id);
    });
  });
  EXPECT_EQ(run.notes, (Lines{"5ms client nothing yet", "22ms client got 2"}));
  EXPECT_EQ(run.events, 4);
  EXPECT_LT(run.simulated, 2s);
}

TEST(Tasks, GetMessagesInTheOrderThatTheyBeganToWait) {
  const Staged run = stage([](World& world) {
    world.add_node("a", [](Node& self) {
      self.spawn("hasty", [&] { self.note("hasty {}", self.receive<Ping>(5ms).has_value()); });
      self.spawn("either",
                 [&] { self.note("either {}", self.receive<Pong, Ping>().message.index()); });
      self.spawn("pong", [&] { self.note("pong {}", self.receive<Pong>().message.id); });
      self.spawn("ping", [&] { self.note("ping {}", self.receive<Ping>().message.id); });
      self.sleep(10ms);
      self.send(self.address(), Ping{1});
      self.sleep(10ms);
      self.send(self.address(), Pong{2});
      self.sleep(10ms);
      self.send(self.address(), Ping{3});
      self.serve();
    });
  });
  EXPECT_EQ(run.notes,
            (Lines{"5ms a hasty false", "11ms a either 1", "21ms a pong 2", "31ms a ping 3"}));
}

TEST(Tasks, ReceiveTheOldestOfTheKindsAskedFor) {
  struct Other {};
  const Staged run = stage([](World& world) {
    world.add_node("a", [](Node& self) {
      self.send(self.address(), Other{});
      self.send(self.address(), Pong{1});
      self.send(self.address(), Ping{2});
      self.sleep(10ms);
      while (const auto got = self.receive<Ping, Pong>(0ms))
        self.note("kind {}", got->message.index());
    });
  });
  EXPECT_EQ(run.notes, (Lines{"10ms a kind 1", "10ms a kind 0"}));
}

TEST(Tasks, MayBlockInsideCatchBlocks) {
  const auto hold_an_exception = [](Node& self, const char* text, Duration pause) {
    try {
      throw std::runtime_error(text);
    } catch (const std::exception&) {
      self.sleep(pause);
      try {
        throw;
      } catch (const std::exception& again) {
        self.note("{}", again.what());
      }
    }
  };
  const Staged run = stage([&](World& world) {
    world.add_node("a", hold_an_exception, "first", 1ms);
    world.add_node("b", hold_an_exception, "second", 2ms);
  });
  EXPECT_EQ(run.notes, (Lines{"1ms a first", "2ms b second"}));
}

TEST(Tasks, TakeALockInTurn) {
  const Staged run = stage([](World& world) {
    world.add_node("a", [](Node& self) {
      Mutex mutex(self);
      for (int id = 0; id < 2; ++id) {
        self.spawn("worker", [&, id] {
          for (int round = 0; round < 2; ++round) {
            const std::lock_guard lock(mutex);
            self.sleep(1ms);
            self.note("{}", id);
          }
        });
      }
      self.serve();
    });
  });
  EXPECT_EQ(run.notes, (Lines{"1ms a 0", "2ms a 1", "3ms a 0", "4ms a 1"}));
}

TEST(Tasks, WaitForASignalOrATimeout) {
  const Staged run = stage([](World& world) {
    world.add_node("a", [](Node& self) {
      Signal signal(self);
      self.after("ring", 15ms, [&] { signal.notify(); });
      for (int i = 0; i < 3; ++i) self.note("{}", signal.wait(10ms));
    });
  });
  EXPECT_EQ(run.notes, (Lines{"10ms a false", "15ms a true", "25ms a false"}));
}

TEST(Tasks, AreWokenOneAtATimeLongestWaitingFirst) {
  const Staged run = stage([](World& world) {
    world.add_node("a", [](Node& self) {
      Signal signal(self);
      for (const int id : {1, 2, 3}) {
        self.spawn("waiter", [&, id] {
          signal.wait();
          self.note("{}", id);
        });
      }
      for (int turn = 0; turn < 2; ++turn) {
        self.sleep(1ms);
        signal.notify_one();
      }
      self.serve();
    });
  });
  EXPECT_EQ(run.notes, (Lines{"1ms a 1", "2ms a 2"}));
}

TEST(Handlers, CannotBlock) {
  struct Sleeper {
    explicit Sleeper(Node& self) { self.sleep(1ms); }
  };
  const Staged run = stage([](World& world) { world.add_node<Sleeper>("a"); });
  ASSERT_EQ(broken_law(run), no_exception_law);
  EXPECT_TRUE(run.failure->violation.actual.starts_with("only a task can block"));
}

TEST(Handlers, GetWhatArrivedBeforeThemAndMayReplaceThemselves) {
  const Staged run = stage([](World& world) {
    world.add_node("a", [](Node& self) {
      for (int id = 0; id < 2; ++id) self.send(self.address(), Ping{id});
      self.sleep(5ms);
      self.on<Ping>([&self, name = std::string(40, 'x')](Ping first) {
        self.on<Ping>([&self](Ping second, Address from) {
          self.note("then {} from {}", second.id, self.name_of(from));
        });
        self.note("first {} {}", first.id, name.size());
      });
    });
  });
  EXPECT_EQ(run.notes, (Lines{"5ms a first 0 40", "5ms a then 1 from a"}));
}

TEST(Timers, RepeatUntilCancelled) {
  const Staged run = stage([](World& world) {
    world.add_node("a", [](Node& self) {
      Timer tick;
      tick = self.every("tick", 10ms, [&] {
        self.note("tick");
        if (self.now() == Time(20ms)) self.cancel(tick);
      });
      self.cancel(self.after("never", 1ms, [&] { self.note("cancelled"); }));
      self.sleep(50ms);
      self.after("reuses the slot", 1ms, [&] { self.note("later"); });
      self.cancel(tick);
      self.serve();
    });
  });
  EXPECT_EQ(run.notes, (Lines{"10ms a tick", "20ms a tick", "51ms a later"}));
}

TEST(Timers, ThatAreCancelledDoNotPileUp) {
  const Staged run = stage([](World& world) {
    world.step_budget(5000);  // Which also bounds the events pending.
    world.add_node("a", [](Node& self) {
      for (int i = 0; i < 50'000; ++i) self.cancel(self.after("timeout", 24h, [] {}));
    });
  });
  EXPECT_EQ(broken_law(run), "");
}

TEST(Operations, ComeAtTheirListedTimesAndGoOnAfterARestart) {
  const Build as_task = [](World& world) {
    world.add_node("a", [](Node& self) {
      for (const int id : self.operations("put", 20)) self.note("put {}", id);
    });
  };
  const Build as_handler = [](World& world) {
    world.add_node("a", [](Node& self) {
      self.on_operation("put", 20, [&self](int id) { self.note("put {}", id); });
    });
  };
  for (const Build& build : {as_task, as_handler}) {
    const Staged run = stage(build, {"op/a/put#7 = at 30ms", "op/a/put#2 = at 10ms",
                                     "op/a/put#20 = at 1s", "fault/x#0 = crash a at 20ms for 1s"});
    EXPECT_EQ(run.notes, (Lines{"10ms a put 2", "1.02s a put 7"}));
    ASSERT_EQ(run.unused.size(), 1);
    EXPECT_EQ(run.unused[0].position, 2);
  }
}

TEST(Choices, AreSimplestUnlessListedAndSayWhenAnOutcomeDoesNotFit) {
  const Staged run = stage(
      [](World& world) {
        world.add_node("a", [](Node& self) {
          for (int i = 0; i < 3; ++i) self.note("{}", self.choose("key", 5));
          self.sleep(self.choose("nap", 1ms, 9ms));
          self.note("{}", self.rarely("retry"));
        });
      },
      {"choice/a/key#1 = 4", "choice/a/key#2 = 5", "choice/a/nap#0 = 7ms",
       "rare/a/retry#0 = Taken"});
  EXPECT_EQ(run.notes, (Lines{"0s a 0", "0s a 4", "0s a 0", "7ms a true"}));
  ASSERT_EQ(run.unused.size(), 1);
  EXPECT_EQ(run.unused[0].misfit, "a number from 0 to 4");
}

TEST(Choices, AreNotMovedByANewDrawElsewhere) {
  const auto keys = [](bool with_new_draw) {
    std::vector<std::size_t> drawn;
    simulate(
        [&](World& world) {
          if (with_new_draw) world.add_node("new", [](Node& self) { self.choose("key", 9); });
          world.add_node("a", [&](Node& self) {
            for (int i = 0; i < 20; ++i) {
              if (with_new_draw) self.choose("other", 9);
              drawn.push_back(self.choose("key", 1000));
            }
          });
        },
        {}, Plan{.seed = 7});
    return drawn;
  };
  EXPECT_EQ(keys(false), keys(true));
  EXPECT_NE(keys(false)[0], keys(false)[1]);
}

TEST(Clocks, SkewDriftAndJump) {
  const Staged run = stage(
      [](World& world) {
        world.add_node("a", [](Node& self) {
          for (int i = 0; i < 3; ++i) {
            const auto shown = std::chrono::floor<std::chrono::milliseconds>(self.clock());
            self.note("{}", describe(shown - ClockReading(1h)));
            self.sleep(110ms);
          }
        });
      },
      {"clock/a/skew#0 = 2s", "clock/a/drift ppm#0 = 100000",
       "fault/clock/a#0 = move the clock of a by -5s at 150ms"});
  EXPECT_EQ(run.notes, (Lines{"0s a 2s", "100.001ms a 2.11s", "200.002ms a -2.78s"}));
}

struct Named {
  static constexpr std::string_view message_name = "Hello";
};
template <class T>
struct Wrapped {
  T inner;
};

TEST(Messages, AreNamedAndShownWithoutHelp) {
  EXPECT_EQ((detail::kind_of<Wrapped<std::map<long, Ping>>>.name.text()), "Wrapped");
  EXPECT_EQ(detail::kind_of<Named>.name.text(), "Hello");
  struct Row {
    std::string key;
    std::optional<Ping> ping;
    std::vector<bool> flags;
    Duration age;
    const int* address;
  };
  EXPECT_EQ(describe(Row{"a\n", Ping{3}, {true}, 5ms, nullptr}), R"({"a\n", {3}, [true], 5ms, …})");
  struct Derived : Ping {
    int more;
  };
  EXPECT_EQ(describe(Derived{}), "{…}");
  struct WithArray {
    int values[3];
  };
  EXPECT_EQ(describe(WithArray{}), "{…}");
  struct WithLaterArray {
    int id;
    char key[4];
  };
  EXPECT_EQ(describe(WithLaterArray{}), "{…}");
  EXPECT_EQ(describe(std::vector<int>(10, 1)), "[1, 1, 1, 1, 1, 1, 1, 1, …]");
  EXPECT_EQ(describe(std::map<int, std::uint8_t>{{1, 2}}), "[{1, 2}]");
}

}  // namespace
}  // namespace derail::staging
