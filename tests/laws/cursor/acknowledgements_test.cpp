#include <derail/laws/cursor/acknowledgements.hpp>

#include "laws/cursor/verdicts.hpp"

namespace derail::laws {
namespace {

class Acknowledgements : public testing::Test {
 protected:
  void SetUp() override {
    for (const int event : {2, 6, 4, 8}) EXPECT_HOLDS(stream.owe(event));
    stream.start_after(2);
    for (const int event : {4, 5, 6}) EXPECT_HOLDS(stream.deliver(event));
  }

  AcknowledgedDelivery stream{"a"};
};

TEST_F(Acknowledgements, MayComeInAnyOrderButHoldTheCursorBack) {
  stream.confirmed(6);
  EXPECT_HOLDS(stream.check_cursor(3));
  EXPECT_EQ(told(stream.check_cursor(6)),
            "cursor ahead of durable data: a acknowledges the event at 4 before its cursor passes "
            "it; the cursor of a is at 6");
  EXPECT_EQ(cause_of(stream.check_caught_up()), cause::never_redelivered);
  stream.acknowledging(4);
  EXPECT_HOLDS(stream.check_cursor(7));
  EXPECT_EQ(cause_of(stream.check_caught_up()), cause::lost);
  stream.excuse_through(8);
  EXPECT_HOLDS(stream.check_caught_up());
}

TEST_F(Acknowledgements, EndRedeliveryOnlyOnceConfirmed) {
  stream.acknowledging(4);
  EXPECT_HOLDS(stream.deliver(4));
  stream.confirmed(4);
  EXPECT_EQ(told(stream.deliver(4)),
            "needless redelivery: a is done with the event at 4, as its acknowledgement was "
            "saved; it gets that event again");
}

TEST_F(Acknowledgements, FirstDeliveriesNeitherSkipNorPrecedeTheStart) {
  EXPECT_EQ(cause_of(stream.deliver(2)), cause::before_start);
  EXPECT_HOLDS(stream.owe(5));
  EXPECT_EQ(told(stream.deliver(9)),
            "event lost: a gets the event at 8; a gets the one at 9 first");
  EXPECT_EQ(told(stream.owe(3)),
            "event lost: a gets the event at 3; a has gone on to 9 without it");
}

TEST_F(Acknowledgements, CountForNothingAfterASeek) {
  stream.confirmed(4);
  EXPECT_TRUE(stream.was_delivered(4));
  stream.start_after(std::nullopt);
  EXPECT_FALSE(stream.was_delivered(4));
  for (const int event : {2, 4}) EXPECT_HOLDS(stream.deliver(event));
  EXPECT_EQ(cause_of(stream.deliver(8)), cause::lost);
}

}  // namespace
}  // namespace derail::laws
