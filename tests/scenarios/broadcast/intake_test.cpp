#include <derail/scenarios/broadcast/intake.hpp>

#include <gtest/gtest.h>

#include <algorithm>
#include <array>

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

TEST(Intake, ForgetsWhatLiesPastTooManyGapsAndTakesItAgain) {
  Intake intake({}, 1);
  for (const std::uint64_t number : {3, 4, 2, 7, 1}) intake.add({one, number});
  EXPECT_EQ(intake.through(one), 4);
  EXPECT_FALSE(intake.has({one, 7}));
  for (const std::uint64_t number : {7, 5, 6}) intake.add({one, number});
  EXPECT_EQ(intake.through(one), 7);
}

TEST(Intake, HasExactlyWhatWasAddedInAnyOrder) {
  std::array<laws::EventId, 6> events{{{one, 1}, {one, 2}, {one, 3}, {one, 4}, {two, 3}, {two, 5}}};
  do {
    Intake intake;
    for (std::size_t added = 0; added < events.size(); ++added) {
      intake.add(events[added]);
      for (std::size_t asked = 0; asked < events.size(); ++asked) {
        ASSERT_EQ(intake.has(events[asked]), asked <= added);
      }
    }
    ASSERT_EQ(intake.through(one), 4);
    ASSERT_FALSE(intake.has({two, 4}));
  } while (std::ranges::next_permutation(events).found);
}

}  // namespace
}  // namespace derail::scenarios
