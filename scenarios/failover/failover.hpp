#pragma once

#include <derail/scenarios/failover/deployment.hpp>
#include <derail/sim/world/scenario.hpp>

namespace derail::scenarios {

using FailoverParts = routing::Parts;

/// Computes, two of which can share a tick, feed an active router and its standbys over a fenced
/// store.
void failover(World& world, const FailoverParts& parts);

namespace routing {

/// All of that but the computes, for a larger world: the hosts, their store and operator, the
/// laws, and the role "the active router". The result lasts as long as the world.
const Deployment& deploy(World& world, const Options& options, const Parts& parts);

}  // namespace routing
}  // namespace derail::scenarios
