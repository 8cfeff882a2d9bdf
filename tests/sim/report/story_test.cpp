#include <derail/sim/report/failure_page.hpp>
#include <derail/sim/report/story.hpp>
#include <derail/sim/search/strategy.hpp>
#include <derail/sim/world/scenario.hpp>
#include <derail/sim/world/world.hpp>

#include <gmock/gmock.h>

#include <algorithm>
#include <tuple>

namespace derail {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

struct Told {
  TraceLog trace;
  std::optional<Failure> failure;

  [[nodiscard]] Observers observers() {
    return {.on_step = [this](const Step& step) { trace.add(step); }};
  }
  [[nodiscard]] std::string text(const StoryStyle& style = {}) const {
    return failure ? story(trace, *failure, style) : "held";
  }
  [[nodiscard]] std::string page() const { return failure_page(trace, failure, {}); }
};

const Setup& world(std::string_view scenario, std::string_view bug = "") {
  return registered_scenarios().find(scenario).setup_with(bug);
}

Decision decide(std::string stream, std::uint32_t index, std::string_view outcome) {
  return {std::move(stream), index, parse_outcome(outcome)};
}

Told replay(const Setup& setup, std::vector<Decision> decisions, const Settings& settings = {},
            std::size_t window = TraceLog::usual_window) {
  Told told{TraceLog(window)};
  told.failure =
      simulate(setup, settings, DecisionList{std::move(decisions)}, told.observers()).failure;
  return told;
}

Told lost_ack() {
  return replay(
      world("counter", "no_dedup"),
      {decide("op/client/put", 7, "at 2s"), decide("net/server>client/Ack/drop", 0, "dropped")},
      {{"script", "at 1s crash bystander-a"}});
}

std::ptrdiff_t count_lines(const std::string& text) { return std::ranges::count(text, '\n'); }

TEST(Story, TellsTheOperationsThatALawCitesAndNothingAfterThem) {
  EXPECT_THAT(replay(world("stale"), {}).text(),
              AllOf(HasSubstr("  involves  writer: put x 1 is in doubt (from 0s)\n"
                              "            reader: get x gives 1 (1ms to 3ms)\n"),
                    ContainsRegex("5ms +reader +replies: get x gives <b>null</b>"),
                    Not(HasSubstr("get y"))));
}

TEST(Story, TellsALostAcknowledgementAndItsRetry) {
  EXPECT_EQ(lost_ack().text(), R"(Law broken: each put counts once
  cause     put repeated
  expected  put 7 once
  actual    it is there twice

  step      time  who              what
   196        2s  client           begins put 7
   200    2.001s  client → server  Put{7}
   202  2.00105s  server           calls ledger.apply(7)
   203  2.00105s  server           reaches "a put is applied"
!  205  2.00105s  server → client  Ack{7} is lost: the network drops it
   209     2.05s  client           stops waiting for Ack
   211    2.051s  client → server  Put{7}
   212  2.05105s  server           calls ledger.apply(7)
✗  213  2.05105s  server           breaks the law
  201 of 213 steps left out
)");
}

TEST(Story, LeavesOutNodesThatHadNoPartEvenIfTheyCrash) {
  EXPECT_THAT(lost_ack().text(), Not(HasSubstr("bystander")));
}

TEST(Story, BlamesTheLossThatLeavesAGoalUnmet) {
  std::vector<Decision> decisions{decide("net/sender>receiver/Put/drop", 3, "dropped")};
  for (std::uint32_t id = 0; id < 15; ++id) {
    decisions.push_back(decide("op/sender/post", id, "at " + to_string(10ms * (id + 1))));
  }
  EXPECT_THAT(replay(world("mail"), decisions).text(),
              AllOf(StartsWith("Stuck: all mail arrives\n"),
                    ContainsRegex("waiting +receiver waits for Put"), HasSubstr("begins post 3\n"),
                    HasSubstr("Put{3} is lost: the network drops it"),
                    ContainsRegex("stops waiting for Put +\\(x[0-9]+ until"),
                    Not(HasSubstr("Put{9}")), HasSubstr("the law is still unmet")));
}

TEST(Story, BlamesACrashThatKeptAMessageFromArriving) {
  const Told told =
      replay(world("mail"), {decide("op/sender/post", 0, "at 1s"),
                             decide("fault/crash", 0, "crash receiver at 900ms for 1s")});
  EXPECT_THAT(told.text(), AllOf(HasSubstr("crashes for 1s"), HasSubstr("restarts"),
                                 HasSubstr("Put{0} is lost: receiver is down")));
}

TEST(Story, BlamesAPauseThatKeptAMessageFromBeingSent) {
  const Told told = replay(world("takeover"), {decide("fault/pause", 0, "pause primary at 5s")});
  EXPECT_THAT(
      told.text(),
      AllOf(ContainsRegex("!.*primary +pauses"), ContainsRegex("primary +takes the lead"),
            ContainsRegex("standby +takes the lead"), HasSubstr("Heartbeat{…}  (x248 until")));
}

TEST(Story, BlamesOnlyTheCutThatStoppedMessages) {
  const Told told =
      replay(world("takeover"), {decide("fault/partition", 1, "cut primary from standby at 1.01s")},
             {{"script", "at 105ms cut primary from standby for 5ms"}});
  EXPECT_THAT(told.text(),
              AllOf(ContainsRegex("1.01s +links between primary and standby are cut"),
                    HasSubstr("is lost: the link is cut  (x14"), Not(HasSubstr("105ms"))));
}

TEST(Story, TellsOfLateAndDuplicatedMessages) {
  const auto& setup = world("counter", "no_dedup");
  const Decision put = decide("op/client/put", 0, "at 1ms");
  EXPECT_THAT(replay(setup, {put, decide("net/client>server/Put/latency", 0, "700ms")}).text(),
              HasSubstr("Put{0} arrives late  (sent at 1ms)"));
  EXPECT_THAT(replay(setup, {put, decide("net/server>client/Ack/latency", 0, "700ms")}).text(),
              HasSubstr("Ack{0} has not arrived"));
  EXPECT_THAT(
      replay(setup, {put, decide("net/client>server/Put/duplicate", 0, "copy delayed by 3ms")})
          .text(),
      HasSubstr("Put{0} arrives as a duplicate"));
}

TEST(Story, TellsOfAMessageThatWasOvertakenAndNotOfOneJustSent) {
  TraceLog trace;
  for (const int id : {1, 2, 3}) {
    trace.add({.number = static_cast<StepNumber>(id),
               .kind = StepKind::send,
               .node = "a",
               .peer = "b",
               .passage = {"Put{" + std::to_string(id) + "}"}});
  }
  trace.add({.number = 4,
             .time = Time(1ms),
             .kind = StepKind::deliver,
             .node = "b",
             .peer = "a",
             .cause = 2,
             .passage = {"Put{2}", true}});
  EXPECT_THAT(
      story(trace, {.law = "in order", .node = "b"}),
      AllOf(HasSubstr("Put{1} has not arrived"), HasSubstr("Put{2}\n"), Not(HasSubstr("Put{3}"))));
}

TEST(Story, MarksALatencyOfTheUsualRangeThatTheCaseNeeds) {
  const Told told =
      replay(world("counter", "no_dedup"), {decide("op/client/put", 0, "at 1ms"),
                                            decide("net/client>server/Put/latency", 0, "3ms"),
                                            decide("net/server>client/Ack/drop", 0, "dropped")});
  EXPECT_THAT(told.text(),
              ContainsRegex("! +[0-9]+ +4ms +client → server +Put\\{0\\} arrives late"));
}

TEST(Story, TellsEveryDecisionThoughNoStepsLinkItToTheFailure) {
  const Told told =
      replay(world("counter", "no_dedup"),
             {decide("op/client/put", 0, "at 1ms"), decide("op/client/put", 1, "at 9s"),
              decide("fault/crash", 0, "crash bystander-a at 2ms for 1ms"),
              decide("store/ledger/server/apply/latency", 0, "1ms"),
              decide("net/server>client/Ack/drop", 0, "dropped")});
  EXPECT_THAT(told.text(), AllOf(ContainsRegex("bystander-a +crashes for 1ms"),
                                 ContainsRegex("bystander-a +restarts"),
                                 HasSubstr("calls ledger.apply(0)  (takes 1ms)")));
}

TEST(Story, TellsDecisionsThatHaveNoStepOfTheirOwn) {
  const derail::Setup setup = [](World& world) {
    world.parameter("batch", between(1, 9), "how many");
    const Law law = world.always("nobody wakes");
    world.add_node("idler", [](Node& self) { self.on_operation("poke", 5, [](int) {}); });
    world.add_node("sleeper", [=](Node& self) {
      self.sleep(self.choose("nap", 1ms, 9ms));
      self.note("picks {}", self.choose("card", 5));
      law.fail("woke", "sleep", "none");
    });
  };
  const Told told = replay(
      setup, {decide("world/batch", 0, "4"), decide("op/idler/poke", 0, "at 1s"),
              decide("choice/sleeper/nap", 0, "7ms"), decide("choice/sleeper/card", 0, "3")});
  EXPECT_THAT(told.text(), AllOf(ContainsRegex("\n +0s +batch is 4\n"),
                                 ContainsRegex("\n +0s +sleeper +chooses 7ms for \"nap\""),
                                 HasSubstr("picks 3  (chooses 3 for \"card\")"),
                                 ContainsRegex("idler +waits to begin poke 0 at 1s")));
}

TEST(Story, TellsOfNoiseInOneLineAndNotOfWhatItRolls) {
  const Told told =
      replay(world("crowd"), {decide("noise/net/latency", 0, "17")}, {{"lasts", "90ms"}});
  EXPECT_THAT(told.text(),
              AllOf(HasSubstr("noise 17 varies each net latency"), Not(HasSubstr("\n!"))));
}

// The first writer and the landmark are long past, and have no path of steps to the second writer.
void two_writers(World& world) {
  const auto first = world.keep<StepRef>();
  const Law law = world.always("one writer");
  world.add_node("herald", [](Node& self) { self.landmark("opens term {}", 3); });
  world.add_node("first", [=](Node& self) {
    self.after("lease", 1ms, [=, &self] {
      self.note("writes");
      *first = this_step();
    });
  });
  world.add_node("second", [=](Node& self) {
    for (int round = 0; round < 500; ++round) {
      self.sleep(2ms);
      self.note("idles in round {}", round);
    }
    law.check(
        broken("two writers", "one", "two").citing(*first, "the first write").citing({}, "unseen"));
  });
}

TEST(Story, ShowsLandmarksAndTheWayToACitedStep) {
  EXPECT_THAT(
      replay(two_writers, {}).text(),
      AllOf(ContainsRegex("herald +opens term 3"), ContainsRegex("first +runs its lease timer"),
            ContainsRegex("first +writes  ◀ the first write"), Not(HasSubstr("unseen"))));
}

TEST(Story, NamesACitedStepThatALongTraceHasDropped) {
  EXPECT_THAT(
      replay(two_writers, {}, {}, 50).text(),
      AllOf(ContainsRegex("earlier +step [0-9]+: the first write"), HasSubstr("opens term 3")));
}

TEST(Story, HasALineForEachLossOfAPowerCut) {
  const derail::Setup setup = [](World& world) {
    const Law law = world.always("nothing restarts");
    world.add_node("keeper", [=](Node& self) {
      if (self.restarts() > 0) law.fail("restarted", "no restart", "one");
      for (const char* name : {"a", "b", "c"}) std::ignore = self.disk().create(name);
    });
  };
  const Told told =
      replay(setup, {decide("fault/crash", 0, "crash keeper at 1s for 1ms"),
                     decide("disk/keeper/keeper/crash", 0, "power cut loses unsynced")});
  EXPECT_THAT(told.text(),
              ContainsRegex("loses power to disk keeper:\n.* the creation of a is lost\n"
                            ".* the creation of b is lost\n.* the creation of c is lost\n"));
}

struct Shelf {
  int item = 0;
  void put(int next) { item = next; }
  [[nodiscard]] int look() const { return item; }
};

// The keeper saves once, and a flood of notes parts that from the law's breaking.
void keeper_of_one_item(World& world) {
  const auto shelf = world.store<Shelf>("shelf");
  const auto unused = world.store<Shelf>("unused");
  const Law law = world.always("nothing restarts");
  world.add_node("keeper", [=](Node& self) {
    if (self.restarts() > 0) {
      self.sleep(1s);
      law.fail("restarted", "no restart", "one");
    }
    for (int look = 0; look < 2; ++look) std::ignore = unused.read("look", &Shelf::look);
    std::ignore = shelf.write("put", &Shelf::put, 7);
    std::ignore = shelf.read("look", &Shelf::look);
    for (char letter = 'a'; letter <= 'z'; ++letter) {
      for (const char* verb : {"mumbles", "mutters"}) self.note("{} {}", verb, letter);
    }
  });
}

TEST(Story, ShowsWhatANodeLastStoredBeforeItsCrashAndNotItsIdleReads) {
  const std::string text =
      replay(keeper_of_one_item, {decide("fault/crash", 0, "crash keeper at 1s for 1ms")}).text();
  EXPECT_THAT(text, AllOf(HasSubstr("calls shelf.put(7)"), Not(ContainsRegex("\n +2 .*unused"))));
}

// A recovery reads many times, and removes one file on the way.
TEST(Story, KeepsARareChangeOutOfASeriesOfCalls) {
  const derail::Setup setup = [](World& world) {
    const Law law = world.always("nothing restarts");
    world.add_node("keeper", [=](Node& self) {
      if (self.restarts() == 0) return void(self.disk().create("log"));
      for (int round = 0; round < 20; ++round) {
        if (round == 10) std::ignore = self.disk().remove("log");
        std::ignore = self.disk().list();
      }
      law.fail("restarted", "no restart", "one");
    });
  };
  EXPECT_THAT(replay(setup, {decide("fault/crash", 0, "crash keeper at 1s for 1ms")}).text(),
              AllOf(HasSubstr("calls keeper.remove(log)"), HasSubstr("makes 21 calls to keeper")));
}

TEST(Story, HasSpareLinesOnlyForAShrunkCase) {
  const derail::Setup setup = [](World& world) {
    const Law law = world.always("nobody talks");
    world.add_node("talker", [=](Node& self) {
      self.sleep(self.choose("nap", 1ms, 9ms));
      for (char letter = 'A'; letter <= 'z'; ++letter) self.note("says {}", std::string(2, letter));
      law.fail("talked", "silence", "talk");
    });
  };
  EXPECT_LE(count_lines(replay(setup, {}).text()), 30);
  EXPECT_GT(count_lines(replay(setup, {decide("choice/talker/nap", 0, "7ms")}).text()), 40);
}

struct Gossip {
  int round;
};

// Everyone gossips with the hub for ever, and one node never gets what it needs.
TEST(Story, ShowsTheLastMessagesOfTheStuckNodeAndNotThoseOfBystanders) {
  const derail::Setup setup = [](World& world) {
    world.settle_within(1s);
    const Address hub = world.add_node("hub", [](Node& self) {
      self.on<Gossip>([&self](Gossip gossip, Address from) { self.send(from, gossip); });
    });
    for (int i = 0; i < 20; ++i) {
      world.add_node("n" + std::to_string(i), [=](Node& self) {
        for (int round = 0; round < 20; ++round) {
          self.send(hub, Gossip{round});
          self.receive<Gossip>();
        }
      });
    }
    world.eventually("all are content", [] { return broken("discontent", "none", "n7 is"); });
  };
  EXPECT_THAT(replay(setup, {}).text(),
              AllOf(ContainsRegex("n7 → hub +Gossip\\{19\\}"),
                    ContainsRegex("hub → n7 +Gossip\\{19\\}"), Not(HasSubstr("n8 →"))));
}

TEST(Story, ShowsWhatBecameOfARequestThatWasNeverAnswered) {
  const derail::Setup setup = [](World& world) {
    const Law law = world.always("requests are answered");
    const Address store =
        world.add_node("store", [](Node& self) { self.on<Gossip>([](Gossip) {}); });
    const Address proxy = world.add_node("proxy", [=](Node& self) {
      self.on<Gossip>([=, &self](Gossip gossip) { self.send(store, Gossip{gossip.round + 1}); });
    });
    world.add_node("client", [=](Node& self) {
      self.note("asks");
      const CitedOperation request{.node = "client", .text = "ask", .begin_step = this_step()};
      self.send(proxy, Gossip{1});
      self.sleep(1s);
      law.check(Verdict({"no answer", "an answer", "none"}, {request}));
    });
  };
  EXPECT_THAT(replay(setup, {}).text(), ContainsRegex("proxy → store +Gossip\\{2\\}"));
}

// A cut keeps every rumour from everybody, and the verdict names one node, and one rumour that
// too many steps name for it to be a clue.
TEST(Story, ShowsTheLostMessageThatTheVerdictNamesAndNotThoseToBystanders) {
  const derail::Setup setup = [](World& world) {
    const Law law = world.always("all hear it");
    world.add_node("hub", [](Node& self) {
      self.sleep(10ms);
      for (int round = 100; round < 140; ++round) self.send(self.peers(), Gossip{round});
    });
    for (int i = 0; i < 20; ++i) {
      world.add_node("n" + std::to_string(i), [=](Node& self) {
        for (int wait = 0; wait < 20; ++wait) self.note("has waited {} times for 117", wait);
        self.sleep(1s);
        if (i == 7) law.fail("unheard", "n7 hears rumour 117", "it does not");
      });
    }
  };
  EXPECT_THAT(replay(setup, {}, {{"script", "at 1ms cut hub from n6 n7 n8"}}).text(),
              AllOf(ContainsRegex("hub → n7 +Gossip\\{117\\} is lost"),
                    Not(ContainsRegex("n8 +Gossip\\{117"))));
}

TEST(Story, FitsOneScreenForAnySeed) {
  int failures = 0;
  for (const auto* setup : {&world("counter", "no_dedup"), &world("mail"), &world("takeover")}) {
    for (std::uint64_t seed = 0; seed < 25; ++seed) {
      Told told;
      told.failure = run_seed(*setup, {}, find_strategy(), seed, told.observers()).failure;
      failures += told.failure ? 1 : 0;
      EXPECT_LE(count_lines(told.text()), 30) << told.text();
    }
  }
  EXPECT_GT(failures, 10);
}

TEST(Story, FoldsTheHeartbeatsOfManyLinksIntoOneLine) {
  const std::string text = replay(world("crowd"), {}, {{"nodes", "12"}}).text();
  EXPECT_THAT(text, ContainsRegex("12 links +Heartbeat"));
  EXPECT_LE(count_lines(text), 16) << text;
}

TEST(Story, FoldsTheDecisionsOfACaseThatIsNotShrunk) {
  std::vector<Decision> skews;
  skews.reserve(70);
  for (int node = 0; node < 70; ++node) {
    skews.push_back(
        decide("clock/node-" + std::to_string(node) + "/skew", 0, to_string(2s + 1s * node)));
  }
  EXPECT_THAT(replay(world("crowd"), skews, {{"nodes", "70"}, {"lasts", "20ms"}}).text(),
              ContainsRegex("70 nodes +has a clock that is off by … and drifts 0 ppm  \\(x70\\)"));
}

TEST(Story, LeadsToTheLastStepOfAProcessThatDied) {
  TraceLog trace;
  const Failure failure{.law = "the process does not crash"};
  EXPECT_EQ(story(trace, failure), "Law broken: the process does not crash\n");
  trace.add({.number = 1, .node = "a", .text = "is about to fall"});
  trace.add_death(std::vector{decide("choice/a/size", 0, "256")});
  EXPECT_THAT(story(trace, failure),
              ContainsRegex("a +is about to fall\n.* a +chooses 256 for \"size\""));
}

TEST(Story, IsColouredOnlyOnRequestAndNeverByItsTexts) {
  const Told told = replay(world("markup"), {});
  EXPECT_THAT(told.text(), AllOf(Not(HasSubstr("\x1b")), Not(HasSubstr("\r")),
                                 Not(HasSubstr("\xff")), HasSubstr(R"(\x1b[2J\r\n\xff é)")));
  EXPECT_THAT(told.text({.colour = true}), AllOf(HasSubstr("\x1b[31m"), Not(HasSubstr("\x1b[2J"))));
}

TEST(Inert, SpellsOutOnlyWhatCouldCommandATerminal) {
  EXPECT_EQ(inert(R"(a "b" c:\d → é)"), R"(a "b" c:\d → é)");
  EXPECT_EQ(inert("\t\x7f\xc2\x9b\xe2\x80\xae"), R"(\t\x7f\x9b\u202e)");
  EXPECT_EQ(inert("a\xe2"), R"(a\xe2)");
  EXPECT_THAT(inert("\xf0\x1b[m and more"), AllOf(Not(HasSubstr("\x1b")), HasSubstr("more")));
}

TEST(TraceLog, KeepsTheLatestStepsAndEarlyFaults) {
  const Told told =
      replay(world("crowd"), {decide("fault/crash", 0, "crash node-1 at 5ms for 9ms")},
             {{"lasts", "3s"}}, 100);
  const auto steps = told.trace.steps();
  EXPECT_GT(told.trace.total(), 3000);
  EXPECT_LT(steps.size(), 200);
  EXPECT_EQ(steps.last(100).front().number, told.trace.total() - 99);
  EXPECT_EQ(told.trace.find(1000), nullptr);
  EXPECT_THAT(told.text(), HasSubstr("crashes for 9ms"));
}

TEST(TraceLog, CutsLongTextsInTheMiddle) {
  TraceLog trace;
  trace.add({.number = 1, .text = "calls put(" + std::string(100'000, 'x') + "): refused"});
  trace.add({.number = 2, .text = std::string(100'000, '\x80')});
  EXPECT_THAT(trace.steps()[0].text, AllOf(StartsWith("calls"), testing::EndsWith("): refused")));
  for (const Step& step : trace.steps()) EXPECT_LT(step.text.size(), 2 * TraceLog::longest_text);
}

TEST(FailurePage, HoldsUsersTextOnlyAsData) {
  EXPECT_THAT(replay(world("markup"), {}).page(),
              AllOf(HasSubstr("\\u003c/script>\\u003cimg"), Not(HasSubstr("<img")),
                    Not(HasSubstr("<!--")), Not(HasSubstr("\xff"))));
}

TEST(FailurePage, ShowsARunWithNoSteps) {
  EXPECT_THAT(failure_page(TraceLog(), Failure{.law = "a law"}, {}), HasSubstr("\"a law\""));
}

}  // namespace
}  // namespace derail
