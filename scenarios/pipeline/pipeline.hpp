#pragma once

#include <derail/scenarios/broadcast/broadcast.hpp>
#include <derail/scenarios/failover/failover.hpp>
#include <derail/scenarios/feed/parts.hpp>
#include <derail/scenarios/pipeline/hops.hpp>
#include <derail/scenarios/pipeline/warehouse.hpp>
#include <derail/scenarios/pubsub/pubsub.hpp>
#include <derail/scenarios/sinks/sinks.hpp>

#include <concepts>
#include <functional>
#include <optional>
#include <string_view>

namespace derail::scenarios {

/// The replaceable parts of the pipeline: those of the other five scenarios, and the roles that
/// join them. Each is ours unless it is set.
struct PipelineParts {
  /// One of the shipped gates, unless this is set.
  std::optional<BroadcastParts> stations;
  PubsubParts broker;
  FailoverParts routers;
  FeedParts feed;
  SinksParts sinks;

  std::function<void(Node&, piping::RelayLinks&)> run_relay = piping::run_usual_relay;
  std::function<decltype(piping::add_usual_bridge)> add_bridge = piping::add_usual_bridge;
  std::function<decltype(piping::hand_to_warehouse)> hand_over = piping::hand_to_warehouse;
  std::function<Address(World&, std::string_view name, const piping::WarehouseLinks&)>
      add_warehouse = add_as_warehouse<piping::Warehouse>;

  /// Adds a node that is a `Logic(Node&, const WarehouseLinks&)`, such as a subclass of ours.
  template <std::constructible_from<Node&, piping::WarehouseLinks> Logic>
  static Address add_as_warehouse(World& world, std::string_view name,
                                  const piping::WarehouseLinks& links) {
    return world.add_node<Logic>(name, links);
  }
};

/// What two stations deliver goes through a durable broker, a router pair, a hot store and its
/// projectors, and into sinks, which must end up with exactly those two logs.
void pipeline(World& world, const PipelineParts& parts);

}  // namespace derail::scenarios
