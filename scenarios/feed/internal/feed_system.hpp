#pragma once

#include <derail/scenarios/feed/internal/laws.hpp>
#include <derail/scenarios/feed/system.hpp>

namespace derail::scenarios {

/// A hot store and two feeds, in memory or on a disk.
class FeedStores {
 public:
  virtual ~FeedStores() = default;

  /// Blocks until every store is open and audited.
  [[nodiscard]] virtual FeedConnections connect(Node& self) const = 0;
  /// For laws: all that a feed holds, with no time taken and no faults.
  [[nodiscard]] virtual projector::Stored<projector::Items> items(std::size_t feed) const = 0;
};

struct FeedSystem {
  FeedParts parts;
  projector::RuntimeOptions runtime;
  PerProjector<projector::FeedOptions> projectors;
  std::size_t poison_odds;
  Duration poison_lasts;
  FeedLaws laws;
  Kept<FeedGroundTruth> truth;
  std::shared_ptr<const FeedStores> stores;
};

}  // namespace derail::scenarios
