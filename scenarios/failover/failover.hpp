#pragma once

#include <derail/scenarios/failover/deployment.hpp>
#include <derail/sim/world/scenario.hpp>

namespace derail::scenarios {

using FailoverParts = routing::Parts;

/// Computes, two of which can share a tick, feed an active router and its standbys over a fenced
/// store.
void failover(World& world, const FailoverParts& parts);

}  // namespace derail::scenarios
