#include "sim/search/worlds.hpp"

#include <gtest/gtest.h>

namespace derail::test {
namespace {

// Each run of `leaky` leaks 8 MiB.
TEST(Leaks, OfEarlierRunsDoNotEndAHunt) {
  const Hunted hunted = hunt(target("leaky"), {.seeds = 30, .limits = {.memory = 40 << 20}});
  EXPECT_FALSE(hunted.sighting);
  EXPECT_EQ(hunted.runs, 30U);
}

TEST(Leaks, AreNotNondeterminism) {
  for (const std::uint64_t mebibytes : {4, 12, 20, 28}) {
    EXPECT_FALSE(check_determinism(target("leaky"), 3, {}, {.memory = mebibytes << 20}));
  }
}

TEST(Leaks, PastTheLimitFailHoweverShortTheRun) {
  const Hunted hunted = hunt(target("leaky"), {.seeds = 1, .limits = {.memory = 4 << 20}});
  EXPECT_EQ(hunted.sighting.value().failure.law, memory_law);
}

}  // namespace
}  // namespace derail::test
