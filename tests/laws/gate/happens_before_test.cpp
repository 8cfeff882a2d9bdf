#include <derail/laws/gate/happens_before.hpp>
#include <derail/model/gate/gates.hpp>

#include <gtest/gtest.h>

#include <map>
#include <stdexcept>

namespace derail::laws {
namespace {

using gate::StationId;
using Events = std::vector<EventId>;
constexpr StationId one{1};
constexpr StationId two{2};
constexpr StationId three{3};

std::string cause(const Verdict& verdict) {
  return verdict.holds() ? "none" : verdict.violation().cause;
}

/// Station 1 asks, and station 2 answers.
struct Conversation {
  explicit Conversation(DeliveryPromise promise = {}) : graph(3, promise) {
    question = graph.produced(one);
    EXPECT_TRUE(graph.delivered(two, question).holds());
    answer = graph.produced(two);
  }

  HappensBefore graph;
  EventId question;
  EventId answer;
};

TEST(HappensBefore, ExplainsAnAnswerBeforeItsQuestion) {
  Conversation talk;
  const Verdict verdict = talk.graph.delivered(three, talk.answer);
  ASSERT_FALSE(verdict.holds());
  EXPECT_EQ(verdict.violation(),
            (Violation{"causal order broken",
                       "1#1 before 2#1, as station 2 had delivered it before producing 2#1",
                       "station 3 delivered 2#1 without 1#1"}));
  EXPECT_FALSE(talk.graph.has_delivered(three, talk.answer));
  EXPECT_EQ(cause(talk.graph.delivered(three, talk.question)), "none");
  EXPECT_EQ(cause(talk.graph.delivered(three, talk.answer)), "none");
}

TEST(HappensBefore, JudgesOnlyThePromisedOrder) {
  Conversation fifo({DeliveryOrder::Fifo});
  const EventId afterthought = fifo.graph.produced(two);
  EXPECT_EQ(cause(fifo.graph.delivered(three, afterthought)), "FIFO order broken");
  EXPECT_EQ(cause(fifo.graph.delivered(three, fifo.answer)), "none");
  Conversation any({DeliveryOrder::Any});
  EXPECT_EQ(cause(any.graph.delivered(three, any.graph.produced(two))), "none");
}

TEST(HappensBefore, CatchesRepeatsUnlessAllowed) {
  Conversation strict;
  EXPECT_EQ(cause(strict.graph.delivered(two, strict.question)), "delivered twice");
  Conversation lax({.exactly_once = false});
  EXPECT_EQ(cause(lax.graph.delivered(two, lax.question)), "none");
  EXPECT_EQ(lax.graph.delivery_count(two), 1);
}

TEST(HappensBefore, CatchesInventedEventsAndUnknownStations) {
  Conversation talk;
  for (const EventId event : {EventId{one, 0}, {one, 2}, {StationId{0}, 1}, {StationId{4}, 1}}) {
    EXPECT_EQ(cause(talk.graph.delivered(one, event)), "event invented");
  }
  EXPECT_THROW(talk.graph.produced(StationId{0}), std::out_of_range);
  EXPECT_THROW(std::ignore = talk.graph.causal_past({three, 1}), std::out_of_range);
}

TEST(HappensBefore, SaysWhoLacksWhat) {
  HappensBefore graph(2);
  EXPECT_TRUE(graph.complete());
  for (int count = 0; count < 6; ++count) {
    EXPECT_TRUE(graph.delivered(one, graph.produced(one)).holds());
  }
  EXPECT_EQ(graph.delivered_everywhere().violation().actual,
            "station 2 lacks 1#1, 1#2, 1#3, 1#4 and 2 more");
  for (const EventId event : graph.lacks(two)) EXPECT_TRUE(graph.delivered(two, event).holds());
  EXPECT_TRUE(graph.delivered_everywhere().holds());
}

TEST(HappensBefore, RewindForgetsDeliveriesButNotWhatWasProducedFromThem) {
  Conversation talk;
  const EventId aside = talk.graph.produced(three);
  EXPECT_TRUE(talk.graph.delivered(two, aside).holds());
  talk.graph.rewind(two, 0);
  EXPECT_EQ(talk.graph.lacks(two), (Events{talk.question, talk.answer, aside}));
  EXPECT_EQ(talk.graph.causal_past(talk.graph.produced(two)), (Events{talk.question, talk.answer}));
  EXPECT_TRUE(talk.graph.delivered(two, aside).holds());
  EXPECT_EQ(talk.graph.causal_past(talk.graph.produced(two)).size(), 4);
}

TEST(HappensBefore, AgreesWithVersionVectorsOnEveryAttempt) {
  HappensBefore graph(4);
  std::map<StationId, gate::VersionVector> progress;
  std::map<EventId, gate::VersionVector> deps;
  std::map<std::string, int> causes;
  std::uint64_t state = 1;
  const auto below = [&](std::uint32_t bound) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    return static_cast<std::uint32_t>(state >> 33) % bound;
  };
  for (int step = 0; step < 5000; ++step) {
    const StationId station{1 + below(4)};
    EventId event{StationId{1 + below(4)}};
    event.number = progress[station][event.sender] + below(3);
    if (below(15) == 0) {
      event = graph.produced(station);
      deps[event] = progress[station];
      deps[event].raise(station, event.number);
    }
    if (!deps.contains(event)) continue;
    const Verdict verdict = graph.delivered(station, event);
    ASSERT_EQ(verdict.holds(),
              gate::Causal::deliverable(progress[station], event.sender, deps[event]));
    if (verdict.holds()) progress[station].merge(deps[event]);
    ++causes[cause(verdict)];
  }
  EXPECT_EQ(causes.size(), 4);
}

TEST(HappensBeforeWithAPast, NumbersOnFromItAndKnowsItsRepeats) {
  constexpr gate::StationId sender{1}, receiver{2};
  constexpr std::uint64_t earlier = std::uint64_t{1} << 32;
  HappensBefore graph(2, {}, earlier, "s");
  const EventId next = graph.produced(sender);
  EXPECT_EQ(next.number, earlier + 1);
  EXPECT_TRUE(graph.delivered(receiver, next).holds());
  EXPECT_EQ(graph.delivered(receiver, {sender, 7}).violation().actual, "s2 delivered 1#7 again");
  EXPECT_EQ(graph.delivered(receiver, {sender, earlier + 2}).violation().cause, "event invented");
}

}  // namespace
}  // namespace derail::laws
