#include <derail/scenarios/feed/host.hpp>
#include <derail/scenarios/feed/internal/checked_projector.hpp>

#include <algorithm>
#include <utility>

namespace derail::scenarios {

FeedHost::FeedHost(Node& self, const FeedSystem& system) : self_(self), system_(system) {
  self.spawn("projectors", [this] { run(); });
}

projector::Stored<projector::ChangeSeq> FeedHost::put(projector::RowId id,
                                                      projector::Content content) {
  while (!stores_.hot_store) opened_.wait();
  auto number = stores_.hot_store->put(id, std::move(content));
  busy_ = true;
  written_.notify();
  return number;
}

projector::Stored<std::optional<projector::Item>> FeedHost::find(const std::string& key) {
  while (!stores_.hot_store) opened_.wait();
  return stores_.feeds[0]->find(key);
}

void FeedHost::run() {
  stores_ = system_.stores->connect(self_);
  opened_.notify();

  std::vector<FeedParts::Projector> projectors;
  projectors.reserve(stores_.feeds.size());
  for (std::size_t index = 0; index < stores_.feeds.size(); ++index) {
    projectors.push_back(
        open_checked_projector(self_, system_, stores_, index, [this] { busy_ = true; }));
  }
  const projector::Host host{
      .now =
          [this] {
            return std::chrono::floor<projector::Timestamp>(self_.clock().time_since_epoch());
          },
      .sleep = [this](std::chrono::milliseconds least) { rest(least); },
      // A trace already shows the call that failed.
      .report = [](std::string_view, const projector::Error&) {}};
  system_.parts.run_projectors(stores_.hot_store, projectors, host, system_.runtime);
}

// While nothing happens each rest is twice as long as the last, but a write cuts it short.
void FeedHost::rest(Duration least) {
  constexpr Duration longest_backoff = 5min;
  if (std::exchange(busy_, false)) {
    backoff_ = 0ns;
  } else {
    backoff_ = std::min(2 * backoff_ + least, longest_backoff);
    written_.wait(backoff_);
  }
  self_.sleep(least);
}

}  // namespace derail::scenarios
