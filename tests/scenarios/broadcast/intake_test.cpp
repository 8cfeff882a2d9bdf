#include <derail/scenarios/broadcast/intake.hpp>

#include <gtest/gtest.h>

namespace derail::scenarios {
namespace {

constexpr gate::StationId one{1}, two{2};

TEST(Intake, CountsEachSendersEventsUpToItsFirstGap) {
  Intake intake;
  for (const std::uint64_t number : {3, 2, 3, 5}) intake.add({one, number});
  intake.add({two, 4});
  EXPECT_EQ(intake.through(one), 0);
  intake.add({one, 1});
  EXPECT_EQ(intake.through(one), 3);
  EXPECT_EQ(intake.through(two), 0);
}

TEST(Intake, ForgetsWhatLiesFarPastAGapAndTakesItAgain) {
  Intake intake;
  for (std::uint64_t number = 2; number <= 1000; ++number) intake.add({one, number});
  intake.add({one, 1});
  EXPECT_GT(intake.through(one), 100);
  EXPECT_LT(intake.through(one), 1000);
  for (std::uint64_t number = 2; number <= 1000; ++number) intake.add({one, number});
  EXPECT_EQ(intake.through(one), 1000);
}

}  // namespace
}  // namespace derail::scenarios
