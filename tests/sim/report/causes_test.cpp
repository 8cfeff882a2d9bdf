// What each step names as its cause, and which decisions it carries.

#include <derail/sim/report/trace_log.hpp>

#include "sim/world/staging.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <stdexcept>
#include <tuple>

namespace derail::staging {
namespace {

using testing::ElementsAre;

TraceLog traced(const Build& build, const Lines& decisions = {}) {
  TraceLog trace;
  simulate(build, {}, list_of(decisions), {.on_step = [&](const Step& step) { trace.add(step); }});
  return trace;
}

const Step& step_that(const TraceLog& trace, std::string_view begins) {
  const auto steps = trace.steps();
  const auto found =
      std::ranges::find_if(steps, [&](const Step& step) { return step.text.starts_with(begins); });
  if (found == steps.end()) throw std::out_of_range("no step begins with " + std::string(begins));
  return *found;
}

Lines causes_of(const TraceLog& trace, std::string_view begins) {
  Lines texts;
  for (const Step* step = &step_that(trace, begins); step->cause != no_step;) {
    step = trace.find(step->cause);
    texts.push_back(step->text);
  }
  return texts;
}

struct Tally {
  int total = 0;
  StepRef step;
  void add(int amount) { total += amount; }
};

TEST(Causes, LeadThroughUnreadMailSignalsSleepsAndCallsToTheOperation) {
  const auto build = [](World& world) {
    const auto tally = world.store<Tally>("tally");
    const Law law = world.always("nothing is added");
    const Address server = world.add_node("server", [=](Node& self) {
      Signal ready(self);
      self.spawn("worker", [&] {
        ready.wait();
        self.sleep(1ms);
        if (tally.write("add", &Tally::add, 1)) law.fail("added", "nothing", "one");
      });
      self.every("noise", 300us, [&] { self.note("ticks"); });
      self.sleep(5ms);
      self.receive<Ping>();
      ready.notify();
      self.serve();
    });
    world.add_node("client", [=](Node& self) {
      for (const int id : self.operations("ping", 1)) self.send(server, Ping{id});
    });
  };
  EXPECT_THAT(causes_of(traced(build, {"op/client/ping#0 = at 1ms"}), "breaks"),
              ElementsAre("calls tally.add(1)", "receives Ping{0} from client",
                          "sends Ping{0} to server", "begins ping 0"));
}

TEST(Causes, OfARepeatingTimerAreTheStepThatSetIt) {
  const auto build = [](World& world) {
    world.add_node("a", [](Node& self) {
      self.note("sets it");
      self.every("tick", 1ms, [&self] {
        if (self.now() == Time(9ms)) self.note("has had nine");
      });
    });
  };
  EXPECT_THAT(causes_of(traced(build), "has had"),
              ElementsAre("runs its tick timer", "sets it", "starts"));
}

TEST(Causes, OfAReadOfBytesThatCameEarlierAreTheirDelivery) {
  const auto build = [](World& world) {
    const Address server = world.add_node("server", [](Node& self) {
      auto listener = self.listen(80).value();
      auto connection = listener.accept().value();
      self.sleep(1s);
      self.note("reads {}", connection.read_until("\n").value());
    });
    world.add_node("client", [=](Node& self) {
      auto connection = self.connect(server, 80).value();
      std::ignore = connection.write("hi\n");
      self.serve();
    });
    world.fault_phase(2s, 2s);
  };
  EXPECT_THAT(causes_of(traced(build), "reads").at(0), testing::StartsWith("receives \"hi"));
}

void pings_at_10ms(World& world) {
  const Address b = world.add_node("b", [](Node& self) { self.on<Ping>([](Ping) {}); });
  world.add_node(
      "a", [=](Node& self) { self.after("go", 10ms, [=, &self] { self.send(b, Ping{1}); }); });
}

TEST(Causes, OfALossIncludeTheCutOrTheCrash) {
  const TraceLog cut = traced(pings_at_10ms, {"fault/partition#0 = cut a from b at 5ms"});
  EXPECT_EQ(step_that(cut, "loses").depends_on, step_that(cut, "links").number);
  const TraceLog crash = traced(pings_at_10ms, {"fault/crash#0 = crash a b at 10.5ms"});
  EXPECT_EQ(crash.find(step_that(crash, "misses").depends_on)->node, "b");
  EXPECT_EQ(crash.find(step_that(crash, "misses").depends_on)->cause, no_step);
}

TEST(Causes, OfALawThatIsCheckedAtTheEndAreWhatItCites) {
  const auto build = [](World& world) {
    const auto tally = world.store<Tally>("tally");
    world.add_node("a", [=](Node& self) {
      std::ignore = tally.write("mark", [](Tally& marked) { marked.step = this_step(); });
      self.note("goes on");
    });
    world.eventually("never",
                     [=] { return broken("no", "yes", "no").citing(tally.peek().step, "here"); });
  };
  const TraceLog trace = traced(build);
  EXPECT_THAT(causes_of(trace, "breaks"), ElementsAre("calls tally.mark()", "starts"));
  ASSERT_EQ(trace.cited().size(), 1);
  EXPECT_EQ(trace.cited()[0].words, "here");
}

TEST(StepDecisions, AreOnTheStepsThatTheyShape) {
  const TraceLog trace =
      traced(pings_at_10ms, {"net/a>b/Ping/latency#0 = 4ms", "net/a>b/Ping/receiver#0 = pause"});
  EXPECT_EQ(step_that(trace, "sends").decisions.at(0).words, "takes 4ms");
  EXPECT_EQ(step_that(trace, "pauses").decisions.at(0).words, "just after it gets Ping from a");
  EXPECT_EQ(causes_of(trace, "pauses").at(0), "receives Ping{1} from a");
}

TEST(StepDecisions, TellOfTheOrderWithinAnInstant) {
  const auto build = [](World& world) {
    world.add_node("a", [](Node& self) {
      self.after("one", 1ms, [] {});
      self.after("two", 1ms, [] {});
    });
  };
  const TraceLog trace = traced(build, {"order/a/one#0 = 1"});
  const Step& one = step_that(trace, "runs its one");
  EXPECT_GT(one.number, step_that(trace, "runs its two").number);
  EXPECT_EQ(one.decisions.at(0).words, "\"one\" goes after others of its instant");
}

}  // namespace
}  // namespace derail::staging
