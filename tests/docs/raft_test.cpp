// The example of a real C library, in docs/examples/raft.

#include <derail/sim/testing/gtest.hpp>

namespace derail {
namespace {

TEST(Raft, HoldsWithoutFaults) { EXPECT_TRUE(holds("raft", {.seeds = 10, .set = {"faults=off"}})); }

}  // namespace
}  // namespace derail
