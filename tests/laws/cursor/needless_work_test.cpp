#include <derail/laws/cursor/needless_work.hpp>

#include "laws/cursor/verdicts.hpp"

namespace derail::laws {
namespace {

TEST(RefusalCauses, ACauseExcusesOnlyTheRequestsThatItOverlaps) {
  RefusalCauses causes("the store", "a disk call fails");
  const auto first = causes.begin_request();
  causes.cause_occurred();
  const auto second = causes.begin_request();
  EXPECT_HOLDS(causes.refused(first, "put 1"));
  EXPECT_EQ(told(causes.refused(second, "put 2", "Busy")),
            "Busy without cause: put 2 succeeds, unless a disk call fails; "
            "the store answers with Busy");
}

TEST(RefusalCauses, ALastingCauseExcusesUntilItEnds) {
  RefusalCauses causes("the store", "it is full");
  causes.cause_began();
  const auto during = causes.begin_request();
  EXPECT_HOLDS(causes.refused(during, "put 1"));
  causes.cause_ended();
  EXPECT_HOLDS(causes.refused(during, "put 1"));
  EXPECT_EQ(cause_of(causes.refused(causes.begin_request(), "put 2")), "refusal without cause");
}

TEST(SavedCursor, MayFallOnlyAsFarAsTheLastConfirmedSave) {
  SavedCursor cursor("a");
  EXPECT_HOLDS(cursor.resumed_from(std::nullopt));
  EXPECT_HOLDS(cursor.moved_to(7));
  cursor.confirmed(5);
  cursor.confirmed(3);
  EXPECT_EQ(told(cursor.moved_to(6)),
            "cursor went back: the cursor of a stays at 7 or later until it restarts; "
            "in memory it is at 6");
  EXPECT_HOLDS(cursor.resumed_from(5));
  EXPECT_HOLDS(cursor.moved_to(6));
  EXPECT_HOLDS(cursor.stored(5));
  EXPECT_EQ(told(cursor.stored(4)),
            "cursor went back: the cursor of a stays at 5 or later, as that save was confirmed; "
            "its store holds 4");
  EXPECT_EQ(cause_of(cursor.stored(std::nullopt)), cause::cursor_back);
  EXPECT_EQ(cause_of(cursor.resumed_from(4)), cause::cursor_back);
  EXPECT_EQ(cause_of(cursor.moved_to(4)), cause::cursor_back);
}

TEST(SavedCursor, BoundsRedeliveryUntilARewind) {
  SavedCursor cursor("a");
  cursor.confirmed(5);
  EXPECT_HOLDS(cursor.delivered(6));
  EXPECT_EQ(told(cursor.delivered(5)),
            "needless redelivery: a gets only what follows its confirmed cursor, 5; "
            "a gets the event at 5");
  cursor.rewind_to(2);
  EXPECT_HOLDS(cursor.delivered(3));
  EXPECT_EQ(cause_of(cursor.delivered(2)), cause::needless_redelivery);
}

TEST(RetainedLog, ExcusesOnlyAConsumerBehindWhatMayBeDropped) {
  RetainedLog log;
  for (const int event : {2, 6, 4, 4}) log.appended(event);
  EXPECT_EQ(cause_of(log.check_expiry("a", std::nullopt, 2)), cause::false_expiry);
  log.may_drop_all_but(2);
  log.may_drop_through(1);
  EXPECT_HOLDS(log.check_expiry("a", 1, 3));
  EXPECT_EQ(told(log.check_expiry("a", 1, 4)),
            "false expiry: the event at 4 can be read, as no limit let it go; "
            "a is told that all through 4 has expired");
  EXPECT_EQ(told(log.check_expiry("a", 3, 3)),
            "false expiry: a goes on from 3, where it is; "
            "a is told that all through 3 has expired");
}

}  // namespace
}  // namespace derail::laws
