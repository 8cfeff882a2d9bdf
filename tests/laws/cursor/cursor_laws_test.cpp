#include <derail/laws/cursor/checkers.hpp>

#include "laws/cursor/verdicts.hpp"

namespace derail::laws {
namespace {

using router::Position;

TEST(MonotoneCursor, MayStayButNotGoBack) {
  MonotoneCursor cursor("a's cursor");
  EXPECT_HOLDS(cursor.moved_to(Position{2, 0}));
  EXPECT_HOLDS(cursor.moved_to(Position{2, 0}));
  EXPECT_EQ(told(cursor.moved_to(Position{1, 9})),
            "cursor went back: a's cursor at 2.0 or later; it is at 1.9");
}

TEST(CursorWithin, MayReachTheEndButNotPassIt) {
  EXPECT_HOLDS(check_cursor_within("a's cursor", 4, 4));
  EXPECT_EQ(told(check_cursor_within("a's cursor", 5, 4)),
            "cursor ahead of durable data: a's cursor no later than 4, where durable data ends; "
            "it is at 5");
}

class Deliveries : public testing::Test {
 protected:
  void SetUp() override {
    for (const int event : {4, 2, 6}) EXPECT_HOLDS(stream.owe(event));
    EXPECT_HOLDS(stream.deliver(2));
  }

  OrderedDelivery stream{"a"};
};

TEST_F(Deliveries, MayIncludeEventsThatAreNotOwedOrNotYet) {
  for (const int event : {3, 4, 5, 6}) EXPECT_HOLDS(stream.deliver(event));
  EXPECT_HOLDS(stream.owe(5));
  EXPECT_HOLDS(stream.check_caught_up());
}

TEST_F(Deliveries, MustNotSkip) {
  EXPECT_EQ(told(stream.deliver(6)),
            "event lost: a gets the event at 4; a gets the one at 6 first");
  EXPECT_EQ(told(stream.owe(1)),
            "event lost: a gets the event at 1; a has gone on to 2 without it");
  EXPECT_EQ(told(stream.check_caught_up()),
            "event lost: a gets the event at 4; a has stopped at 2");
}

TEST_F(Deliveries, MustNotRepeatOrGoBack) {
  EXPECT_EQ(told(stream.deliver(2)),
            "effect repeated: a gets an event after 2; a gets the one at 2 again");
  EXPECT_EQ(told(stream.deliver(1)),
            "event out of order: a gets an event after 2; a gets the one at 1");
}

TEST_F(Deliveries, StartOverFromASavedCursor) {
  EXPECT_HOLDS(stream.deliver(4));
  EXPECT_HOLDS(stream.resume_after(std::nullopt));
  EXPECT_EQ(cause_of(stream.deliver(4)), cause::lost);
  EXPECT_HOLDS(stream.resume_after(2));
  EXPECT_HOLDS(stream.deliver(4));
  EXPECT_EQ(cause_of(stream.resume_after(6)), cause::cursor_ahead);
}

TEST_F(Deliveries, BoundCursorsAndPruning) {
  EXPECT_HOLDS(stream.check_cursor(3));
  EXPECT_HOLDS(stream.check_pruned_through(3));
  EXPECT_EQ(told(stream.check_cursor(4)),
            "cursor ahead of durable data: a gets the event at 4 before its cursor passes it; the "
            "cursor of a is at 4");
  EXPECT_EQ(
      told(stream.check_pruned_through(4)),
      "pruned before consumed: a gets the event at 4 before it is pruned; all up to 4 is pruned");
}

TEST_F(Deliveries, AreExcusedOnlyAsFarAsAnExpiry) {
  stream.excuse_through(5);
  stream.excuse_through(1);
  EXPECT_HOLDS(stream.check_cursor(5));
  EXPECT_EQ(cause_of(stream.deliver(7)), cause::lost);
  EXPECT_HOLDS(stream.deliver(6));
  EXPECT_HOLDS(stream.owe(3));
}

TEST_F(Deliveries, KeepTheirPlaceWhenMarksAreOwedLateOrTwice) {
  for (const int event : {3, 4}) EXPECT_HOLDS(stream.deliver(event));
  for (const int event : {3, 3, 4, 6, 5}) EXPECT_HOLDS(stream.owe(event));
  EXPECT_EQ(told(stream.check_caught_up()),
            "event lost: a gets the event at 5; a has stopped at 4");
  EXPECT_HOLDS(stream.resume_after(2));
  EXPECT_EQ(told(stream.check_caught_up()),
            "event lost: a gets the event at 3; a has stopped at 2");
  EXPECT_HOLDS(stream.check_cursor(4));
  stream.excuse_through(5);
  EXPECT_HOLDS(stream.owe(1));
  EXPECT_EQ(told(stream.check_caught_up()),
            "event lost: a gets the event at 6; a has stopped at 2");
}

TEST(OrderedDelivery, MissesNoEventThatIsOwedBehindARestoredCursor) {
  OrderedDelivery stream("a");
  EXPECT_HOLDS(stream.resume_after(5));
  EXPECT_EQ(told(stream.owe(3)),
            "event lost: a gets the event at 3; a has gone on to 5 without it");
}

constexpr EffectId one{1};
constexpr EffectId two{2};

TEST(ExactlyOnce, AnEffectComesOnceAndOnlyFromAnAttempt) {
  ExactlyOnce effects("the log");
  effects.attempted(one);
  EXPECT_HOLDS(effects.took_effect(one));
  EXPECT_EQ(told(effects.took_effect(one)),
            "effect repeated: event 1 takes effect at the log once; it did so again");
  EXPECT_EQ(cause_of(effects.took_effect(two)), cause::invented);
}

TEST(ExactlyOnce, ARefusedEventNeverAppears) {
  ExactlyOnce effects("the log");
  effects.attempted(one);
  EXPECT_HOLDS(effects.refused(one));
  EXPECT_EQ(told(effects.took_effect(one)),
            "refused event appeared: event 1, which was refused, never reaches the log; it did");
  effects.attempted(two);
  EXPECT_HOLDS(effects.took_effect(two));
  EXPECT_EQ(cause_of(effects.refused(two)), cause::refused_appeared);
}

TEST(ExactlyOnce, ATimeoutIsNeitherARefusalNorAPromise) {
  ExactlyOnce effects("the log");
  effects.attempted(one);
  effects.attempted(one);
  EXPECT_HOLDS(effects.refused(one));
  EXPECT_HOLDS(effects.check_none_lost());
  EXPECT_HOLDS(effects.took_effect(one));
}

TEST(ExactlyOnce, AnAcknowledgedEventArrivesOrIsExcused) {
  ExactlyOnce effects("the log");
  for (const EffectId event : {two, one}) {
    effects.attempted(event);
    effects.acknowledged(event);
  }
  EXPECT_EQ(told(effects.check_none_lost()),
            "event lost: event 1, which was acknowledged, reaches the log; it never did "
            "(2 missing in all)");
  EXPECT_HOLDS(effects.took_effect(one));
  effects.excuse(two);
  EXPECT_HOLDS(effects.check_none_lost());
}

}  // namespace
}  // namespace derail::laws
