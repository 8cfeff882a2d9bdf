#pragma once

#include <derail/scenarios/feed/internal/feed_system.hpp>

namespace derail::scenarios {

/// Adds the laws and probes of an indexer. In the runs that have one, it also adds its node, its
/// store, and an operator who asks for rebuilds.
void add_indexer(World& world, const FeedSystem& system);

}  // namespace derail::scenarios
