#pragma once

#include <derail/scenarios/feed/parts.hpp>
#include <derail/sim/sim.hpp>

#include <array>

namespace derail::scenarios {

/// One T for each projector: the feed's, then its peer's.
template <class T>
using PerProjector = std::array<T, 2>;

/// The hot store and the feeds, as one life of their host reaches them.
struct FeedConnections {
  FeedParts::HotStore hot_store;
  PerProjector<FeedParts::Feed> feeds;
};

/// What every life of a FeedHost shares.
struct FeedSystem;

/// Adds the stores, parameters, laws and probes of a hot store with two projectors, for one node
/// to run as a FeedHost. The stores are files on `disk`, which must be that node's, or else
/// services in memory. A change is poison for `poison_lasts` from its first try, or until the
/// world heals.
const FeedSystem& add_feed_system(World& world, const FeedParts& parts, std::optional<Disk> disk,
                                  Duration poison_lasts = Duration::max());

}  // namespace derail::scenarios
