// Faulty stores and pruning around sound projectors.

#include <derail/model/projector/sqlite.hpp>
#include <derail/scenarios/feed/feed.hpp>

namespace derail::scenarios::projector_bugs {

using projector::ChangeSeq;
using projector::DeadLetterBit;
using projector::FeedWrapper;
using projector::HotStoreWrapper;
using projector::Row;
using projector::RowId;
using projector::Rows;
using projector::Stored;

namespace {

template <std::derived_from<FeedWrapper> Faulty>
Stored<FeedParts::Feed> faulty_feed(const FeedPlace& place) {
  Stored<FeedParts::Feed> ours = FeedParts::our_feed(place);
  return ours ? std::make_shared<Faulty>(*ours) : ours;
}

template <std::derived_from<HotStoreWrapper> Faulty>
Stored<FeedParts::HotStore> faulty_hot_store(const FeedPlace& place) {
  Stored<FeedParts::HotStore> ours = FeedParts::our_hot_store(place);
  return ours ? FeedParts::HotStore(std::make_shared<Faulty>(*ours)) : ours;
}

struct LastApplyWins : FeedWrapper {
  using FeedWrapper::FeedWrapper;

  Stored<void> apply(const Row& row) override {
    const auto held = find(row.content.key);
    if (!held) return fail(held.error());
    Row forced = row;
    if (*held) forced.change_seq = std::max(row.change_seq, (*held)->change_seq);
    return FeedWrapper::apply(forced);
  }
};

DERAIL_BUG(feed, stale_overwrite, world,
           "a swept dead letter overwrites a newer row with the same key") {
  feed(world, {.open_feed = faulty_feed<LastApplyWins>});
}

struct LastCursorWins : FeedWrapper {
  using FeedWrapper::FeedWrapper;

  Stored<ChangeSeq> cursor() const override { return last ? *last : FeedWrapper::cursor(); }
  Stored<void> set_cursor(ChangeSeq reached) override {
    Stored<void> saved = FeedWrapper::set_cursor(reached);
    if (saved) last = reached;
    return saved;
  }

  std::optional<ChangeSeq> last;
};

DERAIL_BUG(feed, late_cursor_wins, world, "a cursor write that lands late undoes a newer one") {
  feed(world, {.open_feed = faulty_feed<LastCursorWins>});
}

struct ClearsAnyVersion : HotStoreWrapper {
  using HotStoreWrapper::HotStoreWrapper;

  bool clear(RowId id, DeadLetterBit bit, ChangeSeq /*applied*/) override {
    return HotStoreWrapper::clear(id, bit, projector::end_of_log);
  }
};

DERAIL_BUG(feed, late_clear_wins, world,
           "a clear ignores the row's version, so a late one erases the mark of a newer change") {
  feed(world, {.open_hot_store = faulty_hot_store<ClearsAnyVersion>});
}

struct ClearsWholeMask : HotStoreWrapper {
  using HotStoreWrapper::HotStoreWrapper;

  bool clear(RowId id, DeadLetterBit /*bit*/, ChangeSeq applied) override {
    return HotStoreWrapper::clear(id, DeadLetterBit::feed, applied) &&
           HotStoreWrapper::clear(id, DeadLetterBit::peer, applied);
  }
};

DERAIL_BUG(feed, clear_wipes_mask, world, "one projector's clear takes the other's mark too") {
  feed(world, {.open_hot_store = faulty_hot_store<ClearsWholeMask>});
}

struct PrunesPeersDeadLetters : HotStoreWrapper {
  using HotStoreWrapper::HotStoreWrapper;

  Stored<std::size_t> prune(ChangeSeq watermark) override {
    for (const Row& row : read_all().value_or(Rows{})) {
      if (row.content.final && !row.has(DeadLetterBit::feed) && row.change_seq <= watermark) {
        std::ignore = clear(row.id, DeadLetterBit::peer, row.change_seq);
      }
    }
    return HotStoreWrapper::prune(watermark);
  }
};

DERAIL_BUG(feed, prune_tests_one_bit, world,
           "pruning spares the feed's dead letters, but not its peer's") {
  feed(world, {.open_hot_store = faulty_hot_store<PrunesPeersDeadLetters>});
}

DERAIL_BUG(feed, hot_store_unsynced, world,
           "the hot store confirms writes that it has not synced") {
  feed(world, {.open_hot_store = [](const FeedPlace& place) -> Stored<FeedParts::HotStore> {
         if (!place.disk) return FeedParts::our_hot_store(place);
         return projector::SqliteHotStore::open(place.sqlite_path(), {.sync = false});
       }});
}

struct CommitsOnlyInOrder : HotStoreWrapper {
  using HotStoreWrapper::HotStoreWrapper;

  Stored<std::optional<ChangeSeq>> commit_write(ChangeSeq number, RowId id,
                                                const projector::Content& content) override {
    if (commits().value().highest > number) std::ignore = abort_write(number);
    return HotStoreWrapper::commit_write(number, id, content);
  }
};

DERAIL_BUG(feed, conflict_with_any_row, world,
           "a commit is refused when any row has a later change, where only its own matters") {
  feed(world, {.open_hot_store = faulty_hot_store<CommitsOnlyInOrder>});
}

// After nats-io/nats-server/issues/7549.
DERAIL_BUG(feed, damaged_feed_recreated, world,
           "a feed whose file is damaged is deleted and made anew, in silence") {
  const auto open = [](FeedPlace place) {
    Stored<FeedParts::Feed> opened = FeedParts::our_feed(place);
    if (opened || opened.error().kind != projector::StoreError::Kind::damage) return opened;
    for (const char* ending : {".db", ".db-wal"})
      std::ignore = place.disk->remove(place.name + ending);
    place.sqlite_options.witness = nullptr;
    return FeedParts::our_feed(place);
  };
  feed(world, {.open_feed = open, .stores_detect_damage = true});
}

DERAIL_BUG(feed, lost_commits_unnoticed, world,
           "the hot store has no witness, so a log that has lost its end passes for a whole one") {
  const auto open = [](FeedPlace place) {
    place.sqlite_options.witness = nullptr;
    return FeedParts::our_hot_store(place);
  };
  feed(world, {.open_hot_store = open, .stores_detect_damage = true});
}

struct PrunesBehindOne : HotStoreWrapper {
  PrunesBehindOne(FeedParts::HotStore inner, FeedParts::Projector followed)
      : HotStoreWrapper(std::move(inner)), leader(std::move(followed)) {}

  Stored<std::size_t> prune(ChangeSeq /*watermark*/) override {
    return HotStoreWrapper::prune(leader->cursor());
  }

  FeedParts::Projector leader;
};

DERAIL_BUG(feed, prune_forgets_peer, world, "the watermark is the feed's cursor alone") {
  feed(world, {.run_projectors = [](const FeedParts::HotStore& hot_store, const auto& projectors,
                                    const auto& host, const auto& options) {
         FeedParts::our_runtime(std::make_shared<PrunesBehindOne>(hot_store, projectors.front()),
                                projectors, host, options);
       }});
}

}  // namespace
}  // namespace derail::scenarios::projector_bugs
