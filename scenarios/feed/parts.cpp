#include <derail/model/projector/in_order.hpp>
#include <derail/model/projector/memory.hpp>
#include <derail/model/projector/paged.hpp>
#include <derail/model/projector/sqlite.hpp>
#include <derail/scenarios/feed/host.hpp>
#include <derail/scenarios/feed/parts.hpp>

#include <algorithm>

namespace derail::scenarios {

projector::Stored<FeedParts::HotStore> FeedParts::our_hot_store(const FeedPlace& place) {
  if (place.disk) return projector::SqliteHotStore::open(place.sqlite_path(), place.sqlite_options);
  return std::make_shared<projector::InMemoryHotStore>();
}

projector::Stored<FeedParts::Feed> FeedParts::our_feed(const FeedPlace& place) {
  if (place.disk) return projector::SqliteFeed::open(place.sqlite_path(), place.sqlite_options);
  return std::make_shared<projector::InMemoryFeed>();
}

FeedParts::Opened FeedParts::our_projector(const HotStore& hot_store, const Feed& feed,
                                           const projector::FeedOptions& options) {
  return projector::FeedProjector::open(*hot_store, *feed, options);
}

void FeedParts::our_runtime(const HotStore& hot_store, const std::vector<Projector>& projectors,
                            const projector::Host& host, const projector::RuntimeOptions& options) {
  projector::Runtime runtime(*hot_store, projectors, host, options);
  while (true) runtime.step();
}

FeedParts::HotStore FeedParts::our_reader(Node& self, const HotStore& hot_store,
                                          Duration hole_timeout) {
  auto paged = std::make_shared<projector::PagedHotStore>(hot_store);
  if (!hot_store->overlaps_writes()) return paged;
  return std::make_shared<projector::InOrderHotStore>(
      std::move(paged), [&self] { return self.now().time_since_epoch(); }, hole_timeout);
}

bool FeedParts::our_writer(Node& self, Address host, const feeding::Write& write) {
  for (Duration patience = 50ms;; patience = std::min<Duration>(2 * patience, 1min)) {
    self.send(host, write);
    while (const auto answer = self.receive<feeding::Written>(patience)) {
      if (answer->message.id == write.id) return !answer->message.too_large;
    }
  }
}

Address FeedParts::add_our_host(World& world, std::string_view name, const FeedSystem* system) {
  return world.add_node<FeedServer>(name, system);
}

}  // namespace derail::scenarios
