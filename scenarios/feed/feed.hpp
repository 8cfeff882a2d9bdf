#pragma once

#include <derail/scenarios/feed/parts.hpp>
#include <derail/sim/sim.hpp>

namespace derail::scenarios {

/// Writers change the rows of a hot store. Its host copies them into two feeds, dead-letters the
/// poison rows, sweeps those up once they heal, and prunes.
void feed(World& world, const FeedParts& parts);

}  // namespace derail::scenarios
