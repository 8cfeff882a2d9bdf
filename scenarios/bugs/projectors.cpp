// Faulty projectors over sound stores. Each is ours, with some of its store calls changed.

#include <derail/scenarios/feed/feed.hpp>

#include <algorithm>
#include <map>
#include <set>

namespace derail::scenarios::projector_bugs {

using projector::ChangeSeq;
using projector::DeadLetterBit;
using projector::FeedOptions;
using projector::Row;
using projector::RowId;
using projector::Rows;
using projector::Stored;

namespace {

/// The calls that one life of a projector makes.
struct Calls : projector::HotStoreWrapper, projector::FeedWrapper {
  Calls(FeedParts::HotStore hot_store, FeedParts::Feed its_feed, FeedOptions given)
      : HotStoreWrapper(std::move(hot_store)),
        FeedWrapper(std::move(its_feed)),
        options(std::move(given)) {}

  Stored<Rows> read_changes(ChangeSeq after, std::size_t limit) const override {
    sweeping = false;
    return HotStoreWrapper::read_changes(after, limit);
  }
  Stored<Rows> read_dead_letters(DeadLetterBit bit, ChangeSeq after,
                                 std::size_t limit) const override {
    sweeping = true;
    return HotStoreWrapper::read_dead_letters(bit, after, limit);
  }

  FeedOptions options;
  mutable bool sweeping = false;
};

struct OwnsItsCalls : projector::ProjectorWrapper {
  OwnsItsCalls(FeedParts::Projector inner, std::shared_ptr<Calls> used)
      : ProjectorWrapper(std::move(inner)), calls(std::move(used)) {}

  std::shared_ptr<Calls> calls;
};

FeedParts::Opened open_through(const std::shared_ptr<Calls>& calls) {
  FeedParts::Opened opened = FeedParts::our_projector(calls, calls, calls->options);
  if (!opened) return opened;
  return std::make_shared<OwnsItsCalls>(*opened, calls);
}

template <std::derived_from<Calls> Faulty>
void feed_calling(World& world) {
  feed(world, {.open_projector = [](const FeedParts::HotStore& hot_store,
                                    const FeedParts::Feed& its_feed, const FeedOptions& options) {
         return open_through(std::make_shared<Faulty>(hot_store, its_feed, options));
       }});
}

// Retries and marks.

DERAIL_BUG(feed, no_retry_budget, world,
           "a poison row is retried for ever, which parks the cursor and stops pruning") {
  feed(world, {.open_projector = [](const FeedParts::HotStore& hot_store,
                                    const FeedParts::Feed& its_feed, FeedOptions options) {
         options.max_attempts = std::numeric_limits<std::uint32_t>::max();
         return FeedParts::our_projector(hot_store, its_feed, options);
       }});
}

struct CountsEveryFailure : Calls {
  using Calls::Calls;

  Stored<void> apply(const Row& row) override {
    Stored<void> applied = Calls::apply(row);
    if (applied || sweeping) return applied;
    if (std::exchange(failing, row.change_seq) != row.change_seq) failures = 0;
    if (++failures < options.max_attempts || !mark(row.id, options.bit)) return applied;
    failures = 0;
    return {};
  }

  ChangeSeq failing{};
  std::uint32_t failures = 0;
};

DERAIL_BUG(feed, failures_not_consecutive, world,
           "a success leaves the failure count standing, so a replayed row is given up early") {
  feed_calling<CountsEveryFailure>(world);
}

struct SwallowsMarkError : Calls {
  using Calls::Calls;

  bool mark(RowId id, DeadLetterBit bit) override {
    std::ignore = Calls::mark(id, bit);
    return true;
  }
};

// After proteanhq/protean/issues/1263.
DERAIL_BUG(feed, mark_error_swallowed, world, "the cursor passes a row whose mark failed") {
  feed_calling<SwallowsMarkError>(world);
}

struct AssumesMarkLanded : Calls {
  using Calls::Calls;

  bool mark(RowId id, DeadLetterBit bit) override {
    if (Calls::mark(id, bit)) return true;
    const Stored<Rows> rows = read_all();
    const auto unmarked = [&](const Row& row) { return row.id == id && !row.has(bit); };
    return std::ranges::none_of(rows.value_or(Rows{}), unmarked);
  }
};

DERAIL_BUG(feed, mark_assumed_landed, world,
           "a failed mark is checked by reading it back, and a failed read counts as a yes") {
  feed_calling<AssumesMarkLanded>(world);
}

struct CachesMarks : Calls {
  using Calls::Calls;

  bool mark(RowId id, DeadLetterBit bit) override {
    if (!marked.contains(id) && !Calls::mark(id, bit)) return false;
    marked.insert(id);
    return true;
  }
  bool clear(RowId id, DeadLetterBit bit, ChangeSeq applied) override {
    if (!Calls::clear(id, bit, applied)) return false;
    marked.erase(id);
    return true;
  }

  std::set<RowId> marked;
};

DERAIL_BUG(
    feed, stale_mark_cache, world,
    "a row believed marked is not marked again, though a clear that failed may have landed") {
  feed_calling<CachesMarks>(world);
}

struct DropsLargeRows : Calls {
  using Calls::Calls;

  Stored<void> apply(const Row& row) override {
    Stored<void> applied = Calls::apply(row);
    if (!applied && applied.error().kind == projector::StoreError::Kind::too_large) return {};
    return applied;
  }
};

DERAIL_BUG(feed, large_row_dropped, world,
           "a row that is too large for the feed is passed over, since no retry can help") {
  feed_calling<DropsLargeRows>(world);
}

// Sweeps.

struct SweepsFromTheStart : Calls {
  using Calls::Calls;

  Stored<Rows> read_dead_letters(DeadLetterBit bit, ChangeSeq /*after*/,
                                 std::size_t limit) const override {
    return Calls::read_dead_letters(bit, ChangeSeq{0}, limit);
  }
};

DERAIL_BUG(feed, sweep_starvation, world,
           "every sweep starts at the lowest number, so a page of poison rows starves the rest") {
  feed_calling<SweepsFromTheStart>(world);
}

struct NeverSweepsBack : Calls {
  using Calls::Calls;

  Stored<Rows> read_dead_letters(DeadLetterBit bit, ChangeSeq /*after*/,
                                 std::size_t limit) const override {
    Stored<Rows> page = Calls::read_dead_letters(bit, position, limit);
    if (page && !page->empty()) position = page->back().change_seq;
    return page;
  }

  mutable ChangeSeq position{0};
};

DERAIL_BUG(feed, sweep_never_wraps, world,
           "sweeps only move forward, so a dead letter that fails one is never tried again") {
  feed_calling<NeverSweepsBack>(world);
}

struct ClearsOnLoading : Calls {
  using Calls::Calls;

  Stored<void> apply(const Row& row) override {
    if (sweeping) std::ignore = clear(row.id, options.bit, row.change_seq);
    return Calls::apply(row);
  }
};

// After kurrent-io/KurrentDB/pull/2181.
DERAIL_BUG(feed, sweep_clears_first, world,
           "a sweep takes the mark off a row that it has loaded, before applying it") {
  feed_calling<ClearsOnLoading>(world);
}

struct RetriesOnlyTheClear : Calls {
  using Calls::Calls;

  Stored<void> apply(const Row& row) override {
    if (sweeping && uncleared.contains(row.id)) return {};
    return Calls::apply(row);
  }
  bool clear(RowId id, DeadLetterBit bit, ChangeSeq applied) override {
    uncleared.insert(id);
    if (!Calls::clear(id, bit, applied)) return false;
    uncleared.erase(id);
    return true;
  }

  std::set<RowId> uncleared;
};

DERAIL_BUG(
    feed, clear_retried_blindly, world,
    "after a failed clear the next sweep repeats only that, though the row may have changed") {
  feed_calling<RetriesOnlyTheClear>(world);
}

struct SavesDeadLetterIndex : Calls {
  using Calls::Calls;

  bool mark(RowId id, DeadLetterBit bit) override {
    if (!Calls::mark(id, bit)) return false;
    park(id);
    return true;
  }
  Stored<void> apply(const Row& row) override {
    Stored<void> applied = Calls::apply(row);
    if (sweeping && !applied) park(row.id);
    return applied;
  }
  bool clear(RowId id, DeadLetterBit bit, ChangeSeq applied) override {
    return set_cursor(index_of[id]) && Calls::clear(id, bit, applied);
  }
  void park(RowId id) { index_of[id] = ChangeSeq{++parked}; }

  std::uint64_t parked = 0;
  std::map<RowId, ChangeSeq> index_of;
};

// After kurrent-io/KurrentDB/pull/1890.
DERAIL_BUG(feed, sweep_saves_its_index, world,
           "a swept row's place in the log of parkings is saved as the feed's cursor") {
  feed_calling<SavesDeadLetterIndex>(world);
}

// Cursors.

struct SavesCursorFirst : Calls {
  using Calls::Calls;

  Stored<void> apply(const Row& row) override {
    Stored<void> saved = sweeping ? Stored<void>() : set_cursor(row.change_seq);
    return saved ? Calls::apply(row) : saved;
  }
};

DERAIL_BUG(feed, cursor_before_apply, world, "the cursor is saved before its row is applied") {
  feed_calling<SavesCursorFirst>(world);
}

struct JumpsToTheHead : Calls {
  using Calls::Calls;

  Stored<Rows> read_changes(ChangeSeq after, std::size_t limit) const override {
    Stored<Rows> page = Calls::read_changes(after, limit);
    const bool short_page = page && !page->empty() && page->size() < limit;
    caught_up_at = short_page ? page->back().change_seq : ChangeSeq{0};
    return page;
  }
  Stored<void> set_cursor(ChangeSeq reached) override {
    if (reached != caught_up_at) return Calls::set_cursor(reached);
    const Rows log = read_all().value_or(Rows{});
    return Calls::set_cursor(log.empty() ? reached : std::max(reached, log.back().change_seq));
  }

  mutable ChangeSeq caught_up_at{0};
};

// After JasperFx/marten/pull/4977.
DERAIL_BUG(feed, head_read_separately, world,
           "one read shows that the projector has caught up, and a later one gives its cursor") {
  feed_calling<JumpsToTheHead>(world);
}

struct CachesCursorVersion : Calls {
  using Calls::Calls;

  Stored<void> set_cursor(ChangeSeq reached) override {
    const Stored<ChangeSeq> stored = cursor();
    if (!stored) return fail(stored.error());
    if (!expected) expected = *stored;
    if (*stored != expected) return {};  // Taken for a rival's write.
    Stored<void> saved = Calls::set_cursor(reached);
    if (saved) expected = std::max(*stored, reached);
    return saved;
  }

  std::optional<ChangeSeq> expected;
};

// After kurrent-io/KurrentDB/pull/937.
DERAIL_BUG(
    feed, cursor_version_cached, world,
    "the cursor's compare-and-set expects a cached value, which a failed write leaves wrong") {
  feed_calling<CachesCursorVersion>(world);
}

struct ResumesAfterItsMarks : Calls {
  using Calls::Calls;

  Stored<ChangeSeq> cursor() const override {
    Stored<ChangeSeq> stored = Calls::cursor();
    if (!stored) return stored;
    const Rows parked = read_dead_letters(options.bit, *stored, 1).value_or(Rows{});
    return parked.empty() ? *stored : parked.back().change_seq;
  }
};

DERAIL_BUG(feed, resume_after_mark, world,
           "a restart takes a marked row above the cursor for consumed, and resumes after it") {
  feed_calling<ResumesAfterItsMarks>(world);
}

struct StartsOverOnError : Calls {
  using Calls::Calls;

  Stored<ChangeSeq> cursor() const override { return Calls::cursor().value_or(ChangeSeq{0}); }
};

DERAIL_BUG(feed, unread_cursor_is_zero, world,
           "a cursor that cannot be read counts as none, so the projector starts over") {
  feed_calling<StartsOverOnError>(world);
}

struct RereadsAfterAFailure : Calls {
  using Calls::Calls;

  Stored<Rows> read_changes(ChangeSeq after, std::size_t limit) const override {
    Stored<Rows> page = Calls::read_changes(after, limit);
    if (!page) return Calls::read_changes(last_read_after, limit);
    last_read_after = after;
    return page;
  }

  mutable ChangeSeq last_read_after{0};
};

DERAIL_BUG(feed, retry_reads_old_page, world,
           "a failed read is tried again from where the last good one began") {
  feed_calling<RereadsAfterAFailure>(world);
}

struct ComparesLowHalves : Calls {
  using Calls::Calls;

  Stored<ChangeSeq> cursor() const override {
    Stored<ChangeSeq> stored = Calls::cursor();
    if (stored) saved = *stored;
    return stored;
  }
  Stored<void> set_cursor(ChangeSeq reached) override {
    Stored<void> stored = Calls::set_cursor(reached);
    if (stored) saved = reached;
    return stored;
  }
  Stored<void> apply(const Row& row) override {
    const auto number = static_cast<std::uint32_t>(row.change_seq);
    if (!sweeping && ChangeSeq{number} <= saved) return {};
    return Calls::apply(row);
  }

  mutable ChangeSeq saved{0};
};

// After electric-sql/electric/pull/4761.
DERAIL_BUG(feed, number_in_32_bits, world,
           "a row's number is cut to 32 bits, and so seems to be behind the 64-bit cursor") {
  feed_calling<ComparesLowHalves>(world);
}

}  // namespace
}  // namespace derail::scenarios::projector_bugs
