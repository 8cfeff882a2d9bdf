#pragma once

#include <derail/scenarios/pipeline/pipeline.hpp>

// The hand-overs between stages, with the laws that watch them.
namespace derail::scenarios::piping {

/// Adds a relay for each gateway, with a store for its cursor.
void add_relays(World& world, const PipelineParts& parts, const Stations& stations,
                const BrokerService& service);

/// The routers' first observer hands each entry to the warehouse, and must meet them in order.
routing::Effect watched_hand_over(World& world, const PipelineParts& parts);

}  // namespace derail::scenarios::piping
