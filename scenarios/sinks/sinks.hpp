#pragma once

#include <derail/scenarios/sinks/deployment.hpp>
#include <derail/sim/world/scenario.hpp>

namespace derail::scenarios {

using SinksParts = sinking::Parts;

/// Workers copy topic partitions into several sinks, out of order and with handovers. A tracker
/// keeps their coverage, and has each new holder replay the gaps.
void sinks(World& world, const SinksParts& parts);

}  // namespace derail::scenarios
