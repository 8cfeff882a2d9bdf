// The examples that end the pages under docs/scenarios. Each "own" part is ours under a new name.

#include <derail/model/coverage/memory.hpp>
#include <derail/model/projector/feed_projector.hpp>
#include <derail/model/router/projection_router.hpp>
#include <derail/scenarios/failover/failover.hpp>
#include <derail/scenarios/feed/feed.hpp>
#include <derail/scenarios/pubsub/pubsub.hpp>
#include <derail/scenarios/sinks/sinks.hpp>
#include <derail/sim/testing/gtest.hpp>

using namespace derail;

namespace {

using MyRouter = router::ProjectionRouter;
using MyStore = coverage::InMemoryCoverage;
const auto open_my_broker = broker::open_broker;
const auto open_my_projector = scenarios::FeedParts::our_projector;

DERAIL_SCENARIO(my_failover, world) {
  derail::scenarios::failover(world, {.make_router = [] { return std::make_shared<MyRouter>(); }});
}

DERAIL_SCENARIO(my_feed, world) {
  derail::scenarios::feed(world, {.open_projector = open_my_projector});
}

DERAIL_SCENARIO(my_pubsub, world) {
  derail::scenarios::pubsub(world, {.open_broker = open_my_broker});
}

DERAIL_SCENARIO(my_sinks, world) {
  derail::scenarios::sinks(world, {.make_store = [] { return std::make_shared<MyStore>(); }});
}

TEST(OwnParts, FitEachScenario) {
  for (const char* name : {"my_failover", "my_feed", "my_pubsub", "my_sinks"}) {
    EXPECT_TRUE(holds(name, {.seeds = 20})) << name;
  }
}

}  // namespace
