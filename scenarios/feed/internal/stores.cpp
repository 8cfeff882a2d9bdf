#include <derail/laws/sqlite/witness.hpp>
#include <derail/scenarios/feed/internal/linked.hpp>
#include <derail/scenarios/feed/internal/old_rows.hpp>
#include <derail/scenarios/feed/internal/stores.hpp>
#include <derail/scenarios/feed/internal/watched.hpp>
#include <derail/sim/engine/text.hpp>

#include <mutex>
#include <vector>

namespace derail::scenarios {
namespace {

/// `owner` is null before the run, and for stores in memory.
FeedParts::HotStore open_hot_store(const FeedSystem& system, const FeedPlace& place, Node* owner) {
  return loudly_until_it_works(system, owner, [&] { return system.parts.open_hot_store(place); });
}

FeedParts::Feed open_feed(const FeedSystem& system, const FeedPlace& place, Node* owner) {
  return loudly_until_it_works(system, owner, [&] { return system.parts.open_feed(place); });
}

Verdict check_feed_converged(const FeedSystem& system, std::size_t feed,
                             const projector::Stored<projector::Items>& items) {
  if (items) return system.truth->ledger.feed(feed).check_converged(*items);
  return broken("feed unreadable", system.settings.projectors[feed].id + " can be read",
                "it answers: " + items.error().message);
}

class Services final : public FeedStores {
 public:
  Services(World& world, const FeedSystem& system, const FeedConnections& bare)
      : system_(system),
        hot_store_(world.store<WatchedHotStore>("hot", bare.hot_store, system, nullptr)) {
    const FeedSettings& settings = system.settings;
    if (settings.too_large == TooLarge::writes) hot_store_.refuse_above(largest_feed_value);
    if (settings.too_large == TooLarge::pages) hot_store_.refuse_above(settings.largest_page);
    for (std::size_t index = 0; index < bare.feeds.size(); ++index) {
      feeds_.push_back(world.store<WatchedFeed>(settings.projectors[index].id, bare.feeds[index],
                                                system, index, nullptr));
      if (settings.too_large == TooLarge::applies) feeds_.back().refuse_above(largest_feed_value);
    }
  }

  [[nodiscard]] FeedConnections connect(Node& /*self*/) const override {
    hot_store_.peek().audit_reopened();
    FeedConnections links{hot_store_service()};
    for (std::size_t index = 0; index < feeds_.size(); ++index) {
      feeds_[index].peek().audit_reopened();
      links.feeds[index] = std::make_shared<feed_link::Feed<Store<WatchedFeed>>>(feeds_[index]);
    }
    return links;
  }

  [[nodiscard]] FeedParts::HotStore hot_store_service() const override {
    return std::make_shared<feed_link::HotStore<Store<WatchedHotStore>>>(hot_store_,
                                                                         system_.settings);
  }

  Verdict check_converged(std::size_t feed) const override {
    return check_feed_converged(system_, feed, feeds_[feed].peek().items());
  }

  void audit_at_rest() const override { hot_store_.peek().audit_all(); }

 private:
  const FeedSystem& system_;
  Store<WatchedHotStore> hot_store_;
  std::vector<Store<WatchedFeed>> feeds_;
};

/// A store inside its host's process. Its calls block on the disk, so tasks take turns.
template <class Watched>
class OpenFile {
 public:
  OpenFile(Node& self, const FeedSystem& system, std::string name, Watched store)
      : self_(self),
        system_(system),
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
      return fmt::format("completes {}.{}({}){}{}", name_, label.text(), joined(shown),
                         answer.empty() ? "" : " = ", answer);
    });
    report(result);
    return StoreResult<decltype(result)>(std::move(result));
  }

  /// SQLite measures a row for itself.
  [[nodiscard]] const OpenFile& of_size(std::size_t /*size*/) const { return *this; }

  template <class Call, class... Arguments>
  [[nodiscard]] auto read(Label label, Call call, const Arguments&... arguments) const {
    return write(label, call, arguments...);
  }

 private:
  template <class Value>
  void report(const feed_link::Answer<Value>& answer) const {
    if (!answer.stored) report_loudly(system_, self_, answer.stored.error());
  }
  /// A mark or a clear does not say why it failed.
  void report(bool done) const {
    if (!done) report_loudly(system_, self_, {name_ + " cannot change a mark"});
  }

  Node& self_;
  const FeedSystem& system_;
  std::string name_;
  std::unique_ptr<Watched> store_;
  std::unique_ptr<Mutex> turn_;
};

class Files final : public FeedStores {
 public:
  Files(World& world, Disk disk, const FeedSystem& system) : disk_(disk), system_(system) {
    if (system.settings.damage) {
      world.allow_damage({.disks = {std::string(disk.name())}});
      for (std::size_t file = 0; file <= hot_file; ++file) {
        witnesses_.push_back(world.store<laws::CommitCount>(name_of(file) + "-witness"));
      }
    }
    if (is_aged(system.settings)) {
      FeedConnections bare{open_hot_store(system, place_of(hot_file), nullptr)};
      for (std::size_t index = 0; index < bare.feeds.size(); ++index) {
        bare.feeds[index] = open_feed(system, place_of(index), nullptr);
      }
      add_old_rows(system, bare);
    }
  }

  [[nodiscard]] FeedConnections connect(Node& self) const override {
    WatchedHotStore hot(open_hot_store(system_, place_of(hot_file), &self), system_, &self);
    FeedConnections links{std::make_shared<feed_link::HotStore<OpenFile<WatchedHotStore>>>(
        OpenFile(self, system_, name_of(hot_file), std::move(hot)), system_.settings)};
    for (std::size_t index = 0; index < links.feeds.size(); ++index) {
      WatchedFeed feed(open_feed(system_, place_of(index), &self), system_, index, &self);
      links.feeds[index] = std::make_shared<feed_link::Feed<OpenFile<WatchedFeed>>>(
          OpenFile(self, system_, name_of(index), std::move(feed)));
    }
    return links;
  }

  [[nodiscard]] FeedParts::HotStore hot_store_service() const override { return nullptr; }

  // Damage that nothing has read yet has misled nobody. The laws judge each read as it is made.
  Verdict check_converged(std::size_t feed) const override {
    if (disk_.peek().is_damaged()) return {};
    const auto copy = system_.parts.open_feed({disk_.copy(), name_of(feed)});
    return check_feed_converged(system_, feed, copy ? (*copy)->items() : fail(copy.error()));
  }

  // The whole file is audited at each opening.
  void audit_at_rest() const override {}

 private:
  /// The feeds' files are numbered as their projectors are, and this one follows them.
  static constexpr std::size_t hot_file = std::tuple_size_v<PerProjector<int>>;

  [[nodiscard]] std::string name_of(std::size_t file) const {
    return file == hot_file ? "hot" : system_.settings.projectors[file].id;
  }

  [[nodiscard]] FeedPlace place_of(std::size_t file) const {
    // SQLite counts a row's key and numbers too, so it takes some values that are a little larger.
    constexpr int rest_of_row = 128;
    FeedPlace place{disk_, name_of(file)};
    if (!witnesses_.empty()) place.sqlite_options.witness = laws::witness_in(witnesses_[file]);
    if (system_.settings.too_large == (file == hot_file ? TooLarge::writes : TooLarge::applies)) {
      place.sqlite_options.largest_row = largest_feed_value + rest_of_row;
    }
    return place;
  }

  Disk disk_;
  const FeedSystem& system_;
  /// They are off the disk, so they can tell a file that has lost commits from a younger one.
  std::vector<Store<laws::CommitCount>> witnesses_;
};

}  // namespace

std::shared_ptr<const FeedStores> feed_stores_in_memory(World& world, FeedSystem& system) {
  FeedConnections bare{open_hot_store(system, {.name = "hot"}, nullptr)};
  for (std::size_t index = 0; index < bare.feeds.size(); ++index) {
    bare.feeds[index] = open_feed(system, {.name = system.settings.projectors[index].id}, nullptr);
  }
  if (!bare.hot_store->overlaps_writes()) system.settings.writes_overlap = false;
  if (is_aged(system.settings)) add_old_rows(system, bare);
  return std::make_shared<Services>(world, system, bare);
}

std::shared_ptr<const FeedStores> feed_stores_on_disk(World& world, Disk disk,
                                                      const FeedSystem& system) {
  return std::make_shared<Files>(world, disk, system);
}

}  // namespace derail::scenarios
