#include <derail/scenarios/pubsub/pubsub.hpp>

namespace derail::scenarios {

DERAIL_SCENARIO(pubsub, world, "publishers and subscribers on a durable broker") {
  pubsub(world, {});
}

}  // namespace derail::scenarios
