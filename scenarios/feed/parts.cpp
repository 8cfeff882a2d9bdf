#include <derail/model/projector/memory.hpp>
#include <derail/model/projector/sqlite.hpp>
#include <derail/scenarios/feed/parts.hpp>

namespace derail::scenarios {

projector::Stored<FeedParts::HotStore> FeedParts::our_hot_store(const FeedPlace& place) {
  if (place.disk) return projector::SqliteHotStore::open(place.sqlite_path());
  return std::make_shared<projector::InMemoryHotStore>();
}

projector::Stored<FeedParts::Feed> FeedParts::our_feed(const FeedPlace& place) {
  if (place.disk) return projector::SqliteFeed::open(place.sqlite_path());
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

}  // namespace derail::scenarios
