#pragma once

#include <derail/model/broker/open.hpp>
#include <derail/scenarios/pubsub/client_roles.hpp>
#include <derail/scenarios/pubsub/consumer.hpp>
#include <derail/scenarios/pubsub/server.hpp>
#include <derail/sim/world/scenario.hpp>
#include <derail/sim/world/world.hpp>

namespace derail::scenarios {

/// The roles of the pubsub scenario. Any can be replaced, and the laws stay as they are.
struct PubsubParts {
  /// Called at each start of the broker's node, always with durable settings.
  broker::BrokerFactory open_broker = broker::open_broker;
  /// Called once in each life of that node, for each consumer that is used.
  brokering::ConsumerFactory open_consumer = brokering::open_consumer;
  brokering::ServerRole server = brokering::serve_broker;
  brokering::PublisherRole publisher = brokering::publish_until_answered;
  brokering::SubscriberRole subscriber = brokering::run_subscriber;
  brokering::WorkerRole worker = brokering::run_worker;
};

/// Publishers, subscribers that keep their own cursors, and consumers that the broker's node keeps,
/// on a durable broker with retention, pruning, write timeouts and a disk that can be damaged.
void pubsub(World& world, const PubsubParts& parts);

}  // namespace derail::scenarios
