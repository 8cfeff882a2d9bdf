#include <derail/scenarios/feed/internal/indexing.hpp>
#include <derail/scenarios/feed/internal/linked.hpp>

#include <algorithm>
#include <optional>
#include <unordered_map>
#include <utility>

namespace derail::scenarios {
namespace {

using feeding::IndexPosition;
using feeding::IndexUpdate;

struct IndexLaws {
  Law announced_once, cursor_advances;
  Probe hole_passed, late_row_indexed, rebuilt;
};

/// What the indexer's store holds, with the laws that watch it.
class WatchedIndex {
 public:
  explicit WatchedIndex(const IndexLaws& rules) : laws_(rules) {}

  [[nodiscard]] const IndexPosition& position() const { return position_; }

  bool save(const IndexUpdate& update) {
    if (update.position.version != position_.version + 1) return false;
    if (update.empties_index) {
      laws_.rebuilt.reach_if(!entries_.empty());
      entries_.clear();
      cursor_.rewind_to(std::nullopt);
      rebuilt_at_ = this_step();
    }
    laws_.cursor_advances.check(cursor_.stored(update.position.cursor.highest));
    cursor_.confirmed(update.position.cursor.highest);
    for (const projector::Row& row : update.rows) {
      projector::ChangeSeq& entry = entries_[row.id];
      entry = std::max(entry, row.change_seq);
      laws_.late_row_indexed.reach_if(row.change_seq < position_.cursor.highest);
    }
    for (const projector::ChangeSeq change : update.announcements) {
      laws_.announced_once.check(announce(change));
    }
    laws_.hole_passed.reach_if(update.position.cursor.holes.size() > position_.cursor.holes.size());
    position_ = update.position;
    return true;
  }

  Verdict check_has(projector::RowId id, projector::ChangeSeq change) const {
    const auto entry = entries_.find(id);
    if (entry == entries_.end() || entry->second != change) {
      return broken("row never indexed", "the index has " + laws::describe_row(id, change),
                    "it lacks that, and its cursor is " + position_.describe())
          .citing(rebuilt_at_, "the index is emptied");
    }
    if (announced_.contains(change)) return {};
    return broken("change never announced", laws::describe_row(id, change) + " is announced",
                  "it is only indexed")
        .citing(rebuilt_at_, "the index is emptied");
  }

 private:
  Verdict announce(projector::ChangeSeq change) {
    const auto [first, is_new] = announced_.try_emplace(change, this_step());
    if (is_new) return {};
    const std::string name = "change " + describe(change);
    return broken(laws::cause::repeated, name + " is announced once", "it is announced again")
        .citing(first->second, name + " is announced")
        .citing(rebuilt_at_, "the index is emptied");
  }

  IndexLaws laws_;
  IndexPosition position_;
  laws::SavedCursor cursor_{"the indexer"};
  std::unordered_map<projector::RowId, projector::ChangeSeq> entries_;
  std::unordered_map<projector::ChangeSeq, StepRef> announced_;
  StepRef rebuilt_at_{};
};

class IndexService final : public feeding::IndexStore {
 public:
  explicit IndexService(Store<WatchedIndex> store) : store_(store) {}

  [[nodiscard]] projector::Stored<IndexPosition> load() const override {
    auto loaded = store_.read("load", [](const WatchedIndex& index) { return index.position(); });
    if (!loaded) return fail(projector::StoreError{"no answer"});
    return std::move(*loaded);
  }

  bool save(const IndexUpdate& update) override {
    return store_.write("save", &WatchedIndex::save, update).value_or(false);
  }

 private:
  Store<WatchedIndex> store_;
};

// A row that is rewritten or pruned before the indexer reads it is not owed.
Verdict check_indexed(const FeedSystem& system, const WatchedIndex& index) {
  Verdict first;
  system.truth->ledger.for_each_row([&](projector::RowId id, projector::ChangeSeq change) {
    if (first.holds()) first = index.check_has(id, change);
  });
  return first;
}

}  // namespace

void add_indexer(World& world, const FeedSystem& system) {
  const IndexLaws rules{
      .announced_once = world.always("the indexer announces a change at most once"),
      .cursor_advances = world.always("the indexer's cursor goes back only for a rebuild"),
      .hole_passed = world.sometimes("the indexer passes a hole"),
      .late_row_indexed = world.sometimes("the indexer takes a row below its cursor"),
      .rebuilt = world.sometimes("the index is rebuilt")};
  const bool wanted = world.parameter("indexer", {{"off", 2}, "on"},
                                      "whether an indexer reads a hot store in memory too") == "on";
  std::optional<Store<WatchedIndex>> index;
  if (wanted && system.stores->hot_store_service()) {
    index = world.store<WatchedIndex>("index", rules);
    const Address indexer = world.add_node("indexer", [&system, store = *index](Node& self) {
      system.parts.run_indexer(self, {.hot_store = system.stores->hot_store_service(),
                                      .index = std::make_shared<IndexService>(store),
                                      .limit = system.settings.runtime.limit,
                                      .idle_sleep = system.settings.runtime.idle_sleep});
    });
    world.spare(world.add_node("operator", [indexer](Node& self) {
      constexpr int most_rebuilds = 8;
      for ([[maybe_unused]] const int id : self.operations("rebuild", most_rebuilds)) {
        self.send(indexer, feeding::Rebuild{});
      }
    }));
  }
  world.eventually("every row is indexed and announced", [&system, index] {
    return index ? check_indexed(system, index->peek()) : Verdict();
  });
}

}  // namespace derail::scenarios
