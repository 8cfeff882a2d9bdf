#pragma once

#include <derail/scenarios/feed/internal/feed_system.hpp>

namespace derail::scenarios {

/// Services that outlive their host. A call takes time, and can be refused, be done but reported
/// failed, or land late. Writes overlap only if the hot store can do that.
std::shared_ptr<const FeedStores> feed_stores_in_memory(World& world, FeedSystem& system);

/// Files that the host opens at each start. Their faults are the disk's.
std::shared_ptr<const FeedStores> feed_stores_on_disk(World& world, Disk disk,
                                                      const FeedSystem& system);

}  // namespace derail::scenarios
