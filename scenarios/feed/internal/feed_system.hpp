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
  /// The hot store as other nodes reach it, or null if it is a file of its host's.
  [[nodiscard]] virtual FeedParts::HotStore hot_store_service() const = 0;
  /// For laws, with no time taken and no faults: whether a feed has the latest value of each key.
  virtual Verdict check_converged(std::size_t feed) const = 0;
  /// For laws, once the feeds have converged: breaks one if the hot store has lost or kept a row.
  virtual void audit_at_rest() const = 0;
};

struct FeedSystem {
  const World* world;
  FeedParts parts;
  FeedSettings settings;
  FeedLaws laws;
  Kept<FeedGroundTruth> truth;
  std::shared_ptr<const FeedStores> stores;
};

}  // namespace derail::scenarios
