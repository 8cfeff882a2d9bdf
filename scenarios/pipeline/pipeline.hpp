#pragma once

#include <derail/scenarios/broadcast/broadcast.hpp>
#include <derail/scenarios/failover/failover.hpp>
#include <derail/scenarios/feed/parts.hpp>
#include <derail/scenarios/pipeline/joints.hpp>
#include <derail/scenarios/pubsub/pubsub.hpp>
#include <derail/scenarios/sinks/sinks.hpp>

#include <optional>

namespace derail::scenarios {

/// The replaceable parts of the pipeline: those of the other five scenarios, and the joints.
struct PipelineParts {
  /// One of the shipped gates, unless this is set.
  std::optional<BroadcastParts> stations;
  PubsubParts broker;
  FailoverParts routers;
  FeedParts feed;
  SinksParts sinks;
  std::shared_ptr<const piping::Joints> joints = std::make_shared<piping::Joints>();
};

/// What two stations deliver goes through a durable broker, a router pair, a hot store and its
/// projectors, and into sinks, which must end up with exactly those two logs.
void pipeline(World& world, const PipelineParts& parts);

}  // namespace derail::scenarios
