#include <derail/sim/engine/input_error.hpp>

#include "staging.hpp"

namespace derail::staging {
namespace {

// At 10ms each node sends a Ping to each other, and notes those that it gets.
void everyone_pings(World& world) {
  for (const char* name : {"a", "b", "c", "d"}) {
    world.add_node(name, [](Node& self) {
      self.on<Ping>([&self](Ping, Address from) { self.note("from {}", self.name_of(from)); });
      self.sleep(10ms);
      self.send(self.peers(), Ping{});
    });
  }
}

Lines heard_by(const std::string& node, const Lines& entries, const Settings& settings = {}) {
  Lines heard = stage(everyone_pings, entries, settings).notes;
  std::erase_if(heard, [&](const std::string& line) {
    return line.find(" " + node + " from") == std::string::npos;
  });
  return heard;
}

TEST(Network, DropsDelaysAndDuplicatesTheListedMessages) {
  EXPECT_EQ(heard_by("a", {"net/b>a/Ping/drop#0 = dropped", "net/c>a/Ping/latency#0 = 1h",
                           "net/d>a/Ping/duplicate#0 = copy delayed by 5ms"}),
            (Lines{"11ms a from d", "15ms a from d", "3600.01s a from c"}));
}

TEST(Network, OrdersOneTickByArrivalUnlessDecidedOtherwise) {
  EXPECT_EQ(heard_by("a", {}), (Lines{"11ms a from b", "11ms a from c", "11ms a from d"}));
  EXPECT_EQ(heard_by("a", {"net/b>a/Ping/order#0 = 1", "net/d>a/Ping/order#0 = -1"}),
            (Lines{"11ms a from d", "11ms a from c", "11ms a from b"}));
}

TEST(Network, CutsBothWaysOrOne) {
  const Lines both{"fault/partition#0 = cut a from b c at 5ms"};
  EXPECT_EQ(heard_by("a", both), (Lines{"11ms a from d"}));
  EXPECT_EQ(heard_by("b", both), (Lines{"11ms b from c", "11ms b from d"}));
  const Lines one_way{"fault/partition#0 = cut a to b at 5ms"};
  EXPECT_EQ(heard_by("a", one_way).size(), 3);
  EXPECT_EQ(heard_by("b", one_way).size(), 2);
}

TEST(Network, LosesWhatIsInFlightWhenALinkIsCutButNothingAfterItMends) {
  EXPECT_EQ(heard_by("a", {}, {{"script", "at 10.5ms isolate a"}}), Lines{});
  EXPECT_EQ(heard_by("a", {}, {{"script", "at 1ms isolate a for 5ms"}}).size(), 3);
  EXPECT_EQ(heard_by("a", {}, {{"script", "at 1ms isolate a; at 2ms mend"}}).size(), 3);
}

TEST(Network, HoldsMessagesOnACloggedLink) {
  EXPECT_EQ(heard_by("a", {"fault/clog#0 = clog b to a at 5ms for 95ms"}),
            (Lines{"11ms a from c", "11ms a from d", "100ms a from b"}));
}

TEST(Network, LosesMessagesToANodeThatIsDown) {
  const Staged run = stage(everyone_pings, {"fault/crash/a#0 = crash a at 10.5ms for 1ms"});
  EXPECT_TRUE(has_line(run, "11ms a misses Ping{0} from b: it is down"));
}

// The sender sends one Ping each millisecond, and the receiver checks that their ids never fall.
void numbered_pings(World& world) {
  const Law in_order = world.always("pings arrive in order");
  const Address to = world.add_node("b", [=](Node& self) {
    for (int last = 0;;) {
      const int id = self.receive<Ping>().message.id;
      self.note("{}", id);
      if (id < std::exchange(last, id)) in_order.fail("overtaken", "", "");
    }
  });
  world.spare(world.add_node("a", [=](Node& self) {
    for (int id = 0; id < 40; ++id, self.sleep(1ms)) self.send(to, Ping{id});
  }));
}

TEST(OrderedLinks, HoldMessagesBehindALateOneButNotBehindALostOne) {
  const Lines notes = stage(numbered_pings,
                            {"net/a>b/Ping/latency#0 = 5ms", "net/a>b/Ping/drop#1 = dropped",
                             "net/a>b/Ping/order#2 = -1"},
                            {{"link_order", "fifo"}})
                          .notes;
  EXPECT_EQ(Lines(notes.begin(), notes.begin() + 3), (Lines{"5ms b 0", "5ms b 2", "5ms b 3"}));
  EXPECT_EQ(notes.size(), 39);
}

TEST(OrderedLinks, GoOnAfterAPausedReceiverCrashes) {
  const Staged run =
      stage(numbered_pings, {},
            {{"link_order", "fifo"}, {"script", "at 1.5ms pause b; at 9.5ms crash b for 1ms"}});
  EXPECT_EQ(run.notes.at(1), "11ms b 10");
  EXPECT_EQ(run.notes.back(), "40ms b 39");
}

TEST(OrderedLinks, KeepTheirOrderUnderEveryFault) {
  const auto ordered = [](World& world) {
    world.ordered_links();
    world.fault_phase(40ms, 40ms);
    numbered_pings(world);
  };
  EXPECT_TRUE(run_seed(ordered, {{"link_order", "any"}}, find_strategy(), 0).failure);
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    ASSERT_EQ(broken_law(run_seed(ordered, {}, find_strategy(), seed)), "") << seed;
  }
}

TEST(Topologies, AddALatencyForEachHop) {
  EXPECT_EQ(heard_by("a", {}, {{"topology", "line"}}),
            (Lines{"11ms a from b", "12ms a from c", "13ms a from d"}));
  EXPECT_EQ(heard_by("a", {}, {{"topology", "Ring"}}),
            (Lines{"11ms a from b", "11ms a from d", "12ms a from c"}));
  EXPECT_EQ(heard_by("b", {}, {{"topology", "star"}}),
            (Lines{"11ms b from a", "12ms b from c", "12ms b from d"}));
  EXPECT_EQ(heard_by("a", {}, {{"topology", "a d, d c, c b"}}),
            (Lines{"11ms a from d", "12ms a from c", "13ms a from b"}));
}

TEST(Topologies, LoseAllThatCrossesACutLink) {
  EXPECT_EQ(heard_by("a", {"fault/partition#0 = cut b from c at 1ms"}, {{"topology", "line"}}),
            (Lines{"11ms a from b"}));
}

TEST(Topologies, MustConnectAllNodes) {
  EXPECT_THROW(stage(everyone_pings, {}, {{"topology", "a b, c d"}}), InputError);
}

TEST(Network, RefusesAnAddressThatIsNoNode) {
  const Staged run = stage([](World& world) {
    world.add_node("a", [](Node& self) { self.send(Address(7), std::string(100, 'x')); });
  });
  EXPECT_EQ(broken_law(run), no_exception_law);
}

void chatter(World& world) {
  world.topology({Topology::mesh, Topology::ring, Topology::star, Topology::line});
  const auto store = world.store<int>("count");
  const Probe heard = world.sometimes("heard");
  for (const char* name : {"a", "b", "c", "d"}) {
    world.add_node(name, [=](Node& self) {
      self.on<Ping>([=](Ping) { heard.reach(); });
      for (const int id : self.operations("say", 8)) {
        self.send(self.peers()[self.choose("peer", 3)], Ping{id});
        if (self.rarely("nap")) self.sleep(self.choose("length", 1ms, 20ms));
        static_cast<void>(store.write("add", [](int& count) { return ++count; }));
        self.note("clock {}", self.clock().time_since_epoch().count());
      }
    });
  }
}

TEST(Search, FiresEveryKindOfFaultButNoneThatIsOff) {
  const auto totals = [](const Settings& settings) {
    PerFault<std::uint64_t> fired;
    for (std::uint64_t seed = 0; seed < 200; ++seed) {
      const RunResult run = run_seed(chatter, settings, find_strategy(), seed);
      for (const FaultInfo& info : all_faults) fired[info.fault] += run.faults[info.fault];
    }
    return fired;
  };
  const auto usual = totals({});
  const auto only_loss = totals({{"faults", "off"}, {"faults.loss", "50%"}});
  for (const FaultInfo& info : all_faults) {
    const bool has_no_place = info.fault == Fault::disk || info.fault >= Fault::split;
    EXPECT_EQ(usual[info.fault] > 0, !has_no_place) << info.name;
    EXPECT_EQ(only_loss[info.fault] > 0, info.fault == Fault::loss) << info.name;
  }
}

TEST(Search, IsNotChangedByWatchingAndIsReplayedByItsDecisions) {
  for (const Strategy& strategy : strategies()) {
    for (std::uint64_t seed = 0; seed < 150; ++seed) {
      const RunResult plain = run_seed(chatter, {}, strategy, seed);
      DecisionList listed;
      const RunResult watched =
          run_seed(chatter, {}, strategy, seed,
                   {[&](const Decision& decision) { listed.decisions.push_back(decision); },
                    [](const Step&) {}});
      ASSERT_EQ(watched.digest, plain.digest) << seed;
      for (const Matching matching : {Matching::by_index, Matching::by_time}) {
        listed.matching = matching;
        const RunResult replayed = simulate(chatter, {}, listed);
        ASSERT_EQ(replayed.digest, plain.digest) << seed;
        ASSERT_EQ(replayed.events, plain.events) << seed;
        ASSERT_EQ(replayed.faults, plain.faults) << seed;
        ASSERT_TRUE(replayed.unused.empty()) << seed;
      }
    }
  }
}

TEST(Search, AimsAtFirstCallsAndAtWhatFollowsAFault) {
  const auto struck_indexes = [](Plan plan) {
    std::vector<std::uint32_t> indexes;
    const auto writer = [](World& world) {
      world.without({Fault::crash, Fault::pause});
      world.add_node("a", [store = world.store<int>("count")](Node&) {
        for (int i = 0; i < 100; ++i) static_cast<void>(store.write("add", [](int& n) { ++n; }));
      });
    };
    plan.seed = 3;
    simulate(writer, {}, plan, {[&](const Decision& taken) {
               if (taken.stream.ends_with("/fault")) indexes.push_back(taken.index);
             }});
    return indexes;
  };
  EXPECT_TRUE(struck_indexes({.aim_at_aftermath = percent(100), .aftermath = 1}).empty());
  const auto first_only = struck_indexes({.aim_at_first = percent(100)});
  EXPECT_EQ(first_only.at(0), 0);
  EXPECT_LT(first_only.size(), 15);
  EXPECT_EQ(struck_indexes(
                {.aim_at_first = percent(100), .aim_at_aftermath = percent(100), .aftermath = 1})
                .size(),
            100);
}

}  // namespace
}  // namespace derail::staging
