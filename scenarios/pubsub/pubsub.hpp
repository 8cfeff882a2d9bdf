#pragma once

#include <derail/model/broker/open.hpp>
#include <derail/sim/world/scenario.hpp>
#include <derail/sim/world/world.hpp>

namespace derail::scenarios {

/// The replaceable part of the pubsub scenario.
struct PubsubParts {
  /// Called at each start of the broker's node, always with durable settings.
  broker::BrokerFactory open_broker = broker::open_broker;
};

/// Publishers and filtered, slow or restarting subscribers on a durable broker, with retention,
/// pruning and write timeouts.
void pubsub(World& world, const PubsubParts& parts);

}  // namespace derail::scenarios
