#include <derail/scenarios/feed/host.hpp>

#include <algorithm>
#include <utility>

namespace derail::scenarios {
namespace {

class NotesProgress final : public projector::ProjectorWrapper {
 public:
  NotesProgress(FeedParts::Projector inner, bool& progressed)
      : ProjectorWrapper(std::move(inner)), progressed_(progressed) {}

  Result<std::size_t, projector::Error> project_batch(std::size_t limit,
                                                      projector::Timestamp now) override {
    auto done = ProjectorWrapper::project_batch(limit, now);
    if (done.value_or(0) > 0) progressed_ = true;
    return done;
  }

 private:
  bool& progressed_;
};

}  // namespace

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
  stores_ = connect_stores(self_, system_);
  opened_.notify();

  std::vector<FeedParts::Projector> projectors;
  projectors.reserve(stores_.feeds.size());
  for (std::size_t index = 0; index < stores_.feeds.size(); ++index) {
    projectors.push_back(
        std::make_shared<NotesProgress>(start_projector(self_, system_, stores_, index), busy_));
  }
  const projector::Host host{
      .now =
          [this] {
            return std::chrono::floor<projector::Timestamp>(self_.clock().time_since_epoch());
          },
      .sleep = [this](std::chrono::milliseconds least) { rest(least); },
      // A trace already shows the call that failed.
      .report = [](std::string_view, const projector::Error&) {}};
  parts_of(system_).run_projectors(stores_.hot_store, projectors, host,
                                   settings_of(system_).runtime);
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

FeedServer::FeedServer(Node& self, const FeedSystem* system) : self_(self), host_(self, *system) {
  for (int task = 0; task < settings_of(*system).connections; ++task) {
    self.spawn("writes", [this] { take_writes(); });
  }
}

// A write that failed for a passing reason gets no answer, so its writer sends it again.
void FeedServer::take_writes() {
  while (true) {
    const auto [write, writer] = self_.receive<feeding::Write>();
    const auto number = host_.put(write.row_id(), write.content(self_.name_of(writer)));
    if (number || number.error().kind == projector::StoreError::Kind::too_large) {
      self_.send(writer, feeding::Written{.id = write.id, .too_large = !number});
    }
  }
}

}  // namespace derail::scenarios
