#include <derail/scenarios/feed/internal/linked.hpp>
#include <derail/scenarios/feed/internal/stores.hpp>
#include <derail/scenarios/feed/internal/watched.hpp>
#include <derail/sim/engine/text.hpp>

#include <mutex>

namespace derail::scenarios {
namespace {

WatchedHotStore open_hot_store(const FeedSystem& system, const FeedPlace& place, Node* owner) {
  return {until_it_works(owner, [&] { return system.parts.open_hot_store(place); }), system, owner};
}

WatchedFeed open_feed(const FeedSystem& system, const FeedPlace& place, std::size_t index,
                      Node* owner) {
  return {until_it_works(owner, [&] { return system.parts.open_feed(place); }), system, index,
          owner};
}

class Services final : public FeedStores {
 public:
  Services(World& world, const FeedSystem& system)
      : hot_store_(
            world.store<WatchedHotStore>("hot", open_hot_store(system, {.name = "hot"}, nullptr))) {
    for (const projector::FeedOptions& options : system.projectors) {
      const FeedPlace place{.name = options.id};
      feeds_.push_back(
          world.store<WatchedFeed>(place.name, open_feed(system, place, feeds_.size(), nullptr)));
    }
  }

  [[nodiscard]] FeedConnections connect(Node& /*self*/) const override {
    hot_store_.peek().audit_reopened();
    FeedConnections links{
        std::make_shared<feed_link::HotStore<Store<WatchedHotStore>>>(hot_store_)};
    for (std::size_t index = 0; index < feeds_.size(); ++index) {
      feeds_[index].peek().audit_reopened();
      links.feeds[index] = std::make_shared<feed_link::Feed<Store<WatchedFeed>>>(feeds_[index]);
    }
    return links;
  }

  [[nodiscard]] projector::Stored<projector::Items> items(std::size_t feed) const override {
    return feeds_[feed].peek().items();
  }

 private:
  Store<WatchedHotStore> hot_store_;
  std::vector<Store<WatchedFeed>> feeds_;
};

/// A store inside its host's process. Its calls block on the disk, so tasks take turns.
template <class Watched>
class OpenFile {
 public:
  OpenFile(Node& self, std::string name, Watched store)
      : self_(self),
        name_(std::move(name)),
        store_(std::make_unique<Watched>(std::move(store))),
        turn_(std::make_unique<Mutex>(self)) {
    store_->audit_reopened();
  }

  template <class Call, class... Arguments>
  [[nodiscard]] auto write(Label label, Call call, const Arguments&... arguments) const {
    const std::lock_guard lock(*turn_);
    auto result = call(*store_, arguments...);
    self_.note([&] {
      const std::vector<std::string> shown{describe(arguments)...};
      const std::string answer = describe(result);
      return fmt::format("ends {}.{}({}){}{}", name_, label.text(), joined(shown),
                         answer.empty() ? "" : " = ", answer);
    });
    return StoreResult<decltype(result)>(std::move(result));
  }

  template <class Call, class... Arguments>
  [[nodiscard]] auto read(Label label, Call call, const Arguments&... arguments) const {
    return write(label, call, arguments...);
  }

 private:
  Node& self_;
  std::string name_;
  std::unique_ptr<Watched> store_;
  std::unique_ptr<Mutex> turn_;
};

class Files final : public FeedStores {
 public:
  Files(Disk disk, const FeedSystem& system) : disk_(disk), system_(system) {}

  [[nodiscard]] FeedConnections connect(Node& self) const override {
    const FeedPlace hot{disk_, "hot"};
    FeedConnections links{std::make_shared<feed_link::HotStore<OpenFile<WatchedHotStore>>>(
        OpenFile(self, hot.name, open_hot_store(system_, hot, &self)))};
    for (std::size_t index = 0; index < links.feeds.size(); ++index) {
      const FeedPlace place = place_of(index, disk_);
      links.feeds[index] = std::make_shared<feed_link::Feed<OpenFile<WatchedFeed>>>(
          OpenFile(self, place.name, open_feed(system_, place, index, &self)));
    }
    return links;
  }

  [[nodiscard]] projector::Stored<projector::Items> items(std::size_t feed) const override {
    const auto copy = system_.parts.open_feed(place_of(feed, disk_.copy()));
    if (!copy) return fail(copy.error());
    return (*copy)->items();
  }

 private:
  [[nodiscard]] FeedPlace place_of(std::size_t feed, Disk disk) const {
    return {disk, system_.projectors[feed].id};
  }

  Disk disk_;
  const FeedSystem& system_;
};

}  // namespace

std::shared_ptr<const FeedStores> feed_stores_in_memory(World& world, const FeedSystem& system) {
  return std::make_shared<Services>(world, system);
}

std::shared_ptr<const FeedStores> feed_stores_on_disk(Disk disk, const FeedSystem& system) {
  return std::make_shared<Files>(disk, system);
}

}  // namespace derail::scenarios
