#include <derail/sim/testing/gtest.hpp>

TEST(Shop, ShipsEveryOrder) { EXPECT_TRUE(derail::holds("orders", {.seeds = 500})); }

TEST(Shop, KeepsItsBugsFixed) { EXPECT_TRUE(derail::cases_hold("cases")); }
