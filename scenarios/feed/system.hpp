#pragma once

#include <derail/scenarios/feed/laws.hpp>
#include <derail/scenarios/feed/parts.hpp>

namespace derail::scenarios {

/// The hot store and the feeds, as one life of their host reaches them.
struct FeedConnections {
  FeedParts::HotStore hot_store;
  PerProjector<FeedParts::Feed> feeds;
};

/// A hot store and two feeds, in memory or on a disk.
class FeedStores {
 public:
  virtual ~FeedStores() = default;

  /// Blocks until every store is open and audited.
  [[nodiscard]] virtual FeedConnections connect(Node& self) const = 0;
  /// For laws: all that a feed holds, with no time taken and no faults.
  [[nodiscard]] virtual projector::Stored<projector::Items> items(std::size_t feed) const = 0;
};

/// What every life of a FeedHost shares.
struct FeedSystem {
  FeedParts parts;
  projector::RuntimeOptions runtime;
  PerProjector<projector::FeedOptions> projectors;
  std::size_t poison_odds;
  FeedLaws laws;
  Kept<FeedBooks> books;
  std::shared_ptr<const FeedStores> stores;
};

/// Adds the stores, parameters, laws and probes of a hot store with two projectors, for one node
/// to run as a FeedHost. The stores are files on `disk`, which must be that node's, or else
/// services in memory. The names of stores and parameters start with `prefix`.
const FeedSystem& add_feed_system(World& world, const FeedParts& parts, std::optional<Disk> disk,
                                  const std::string& prefix = "");

}  // namespace derail::scenarios
