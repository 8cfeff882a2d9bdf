#pragma once

#include <derail/model/projector/feed_projector.hpp>
#include <derail/model/projector/runtime.hpp>
#include <derail/model/sqlite/database.hpp>
#include <derail/scenarios/feed/indexer.hpp>
#include <derail/scenarios/feed/protocol.hpp>
#include <derail/sim/world/world.hpp>

#include <concepts>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace derail::scenarios {

struct FeedSystem;

/// Where a store keeps its data. One with no disk is opened once, and outlives every crash.
struct FeedPlace {
  std::optional<Disk> disk;
  /// Unique among the run's stores.
  std::string name;
  /// For a store in SQLite: the run's limit on the size of a row, and under damage a witness.
  sqlite::Options sqlite_options{};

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
  static HotStore our_reader(Node& self, const HotStore& hot_store, Duration hole_timeout);
  static bool our_writer(Node& self, Address host, const feeding::Write& write);
  static Address add_our_host(World& world, std::string_view name, const FeedSystem* system);

  /// An opening that fails is tried again.
  std::function<decltype(our_hot_store)> open_hot_store = our_hot_store;
  std::function<decltype(our_feed)> open_feed = our_feed;
  std::function<decltype(our_projector)> open_projector = our_projector;
  /// Drives the projectors and prunes, for as long as the host lives.
  std::function<decltype(our_runtime)> run_projectors = our_runtime;
  /// Gives what one projector reads the hot store through. It deals with holes, and with a store
  /// that refuses large pages.
  std::function<decltype(our_reader)> open_reader = our_reader;

  // The other nodes of the feed scenario. A larger world has its own.

  /// Blocks until the host has stored the write (true) or rejected it for good.
  std::function<decltype(our_writer)> send_write = our_writer;
  std::function<decltype(add_our_host)> add_host = add_our_host;
  std::function<void(Node&, const feeding::IndexerLinks&)> run_indexer = feeding::run_indexer;

  /// Says that your own stores report damage to their files, so that runs may do some. Ours do.
  bool stores_detect_damage = false;

  /// The host is then a `Logic(Node&, const FeedSystem*)`.
  template <std::constructible_from<Node&, const FeedSystem*> Logic>
  void host_with() {
    add_host = [](World& world, std::string_view name, const FeedSystem* system) {
      return world.add_node<Logic>(name, system);
    };
  }
};

}  // namespace derail::scenarios
