#pragma once

#include <derail/model/projector/feed_projector.hpp>
#include <derail/model/projector/runtime.hpp>
#include <derail/sim/world/disk/disk.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace derail::scenarios {

/// Where a store keeps its data. One with no disk is opened once, and outlives every crash.
struct FeedPlace {
  std::optional<Disk> disk;
  /// Unique among the run's stores.
  std::string name;

  [[nodiscard]] std::string sqlite_path() const { return disk->sqlite_path(name + ".db"); }
};

/// The replaceable parts of the feed scenario. Each is ours unless it is set.
struct FeedParts {
  using HotStore = std::shared_ptr<projector::HotStore>;
  using Feed = std::shared_ptr<projector::Feed>;
  using Projector = std::shared_ptr<projector::Projector>;
  using Opened = Result<Projector, projector::Error>;

  static projector::Stored<HotStore> our_hot_store(const FeedPlace& place);
  static projector::Stored<Feed> our_feed(const FeedPlace& place);
  static Opened our_projector(const HotStore& hot_store, const Feed& feed,
                              const projector::FeedOptions& options);
  [[noreturn]] static void our_runtime(const HotStore& hot_store,
                                       const std::vector<Projector>& projectors,
                                       const projector::Host& host,
                                       const projector::RuntimeOptions& options);

  /// An opening that fails is tried again.
  std::function<decltype(our_hot_store)> open_hot_store = our_hot_store;
  std::function<decltype(our_feed)> open_feed = our_feed;
  std::function<decltype(our_projector)> open_projector = our_projector;
  /// Drives the projectors and prunes, for as long as the host lives.
  std::function<decltype(our_runtime)> run_projectors = our_runtime;
};

}  // namespace derail::scenarios
