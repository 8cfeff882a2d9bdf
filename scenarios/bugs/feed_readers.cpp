// Faulty ways to read a hot store whose writes overlap or whose pages are limited.

#include <derail/model/projector/in_order.hpp>
#include <derail/model/projector/paged.hpp>
#include <derail/scenarios/feed/feed.hpp>

#include <algorithm>
#include <utility>

namespace derail::scenarios::reader_bugs {
namespace {

using projector::ChangeSeq;
using projector::Commits;
using projector::GapCursor;
using projector::HotStoreWrapper;
using projector::Row;
using projector::Rows;
using projector::Stored;

FeedParts::HotStore in_pages(const FeedParts::HotStore& hot_store) {
  return std::make_shared<projector::PagedHotStore>(hot_store);
}

// After ThreeDotsLabs/watermill/issues/311.
DERAIL_BUG(feed, poll_passes_open_write, world,
           "a poll passes a number whose writer has not committed yet") {
  feed(world, {.open_reader = [](Node&, const FeedParts::HotStore& hot_store, Duration) {
         return in_pages(hot_store);
       }});
}

struct TimesHolesFromProgress : HotStoreWrapper {
  TimesHolesFromProgress(Node& node, const FeedParts::HotStore& hot_store, Duration hole_timeout)
      : HotStoreWrapper(in_pages(hot_store)), self(node), store(hot_store), timeout(hole_timeout) {}

  Stored<Rows> read_changes(ChangeSeq after, std::size_t limit) const override {
    const Stored<Commits> known = commits();
    if (!known) return fail(known.error());
    ChangeSeq bound = known->highest;
    if (!known->holes.empty()) {
      bound = just_before(known->holes.front());
      if (self.now() - progress_at >= timeout && store->abort_write(known->holes.front())) {
        progress_at = self.now();
      }
    }
    Stored<Rows> rows = HotStoreWrapper::read_changes(after, limit);
    if (!rows) return rows;
    std::erase_if(*rows, [bound](const Row& row) { return row.change_seq > bound; });
    if (!rows->empty()) progress_at = self.now();
    return rows;
  }

  Node& self;
  FeedParts::HotStore store;
  Duration timeout;
  mutable Time progress_at = self.now();
};

// After JasperFx/marten/issues/2370.
DERAIL_BUG(feed, hole_timed_from_progress, world,
           "a hole's timeout runs from the last progress, not from when the hole was first seen") {
  feed(world,
       {.open_reader = [](Node& self, const FeedParts::HotStore& hot_store, Duration timeout) {
         return std::make_shared<TimesHolesFromProgress>(self, hot_store, timeout);
       }});
}

DERAIL_BUG(feed, hole_timed_by_wall_clock, world,
           "a hole's age is read from the wall clock, which can jump ahead") {
  feed(world,
       {.open_reader = [](Node& self, const FeedParts::HotStore& hot_store, Duration timeout) {
         // The margin covers a clock that only drifts.
         return std::make_shared<projector::InOrderHotStore>(
             in_pages(hot_store), [&self] { return self.clock().time_since_epoch(); }, 2 * timeout);
       }});
}

/// Puts our reader over a faulty view of the hot store.
template <std::derived_from<HotStoreWrapper> Faulty>
void feed_reading_through(World& world) {
  feed(world,
       {.open_reader = [](Node& self, const FeedParts::HotStore& hot_store, Duration timeout) {
         return FeedParts::our_reader(self, std::make_shared<Faulty>(hot_store), timeout);
       }});
}

struct ReadsHolesAndHighestApart : HotStoreWrapper {
  using HotStoreWrapper::HotStoreWrapper;

  Stored<Commits> commits() const override {
    Stored<Commits> first = HotStoreWrapper::commits();
    if (!first || !first->holes.empty()) return first;
    return HotStoreWrapper::commits().map(
        [](const Commits& later) { return Commits{later.highest}; });
  }
};

// After JasperFx/marten/pull/4977.
DERAIL_BUG(feed, holes_and_highest_read_apart, world,
           "one read shows that there is no hole, and a later one gives the highest row") {
  feed_reading_through<ReadsHolesAndHighestApart>(world);
}

struct NeverAborts : HotStoreWrapper {
  using HotStoreWrapper::HotStoreWrapper;

  Stored<void> abort_write(ChangeSeq /*number*/) override { return {}; }
};

DERAIL_BUG(feed, old_hole_taken_for_dead, world,
           "an old hole is passed with no abort, though its write may yet commit") {
  feed_reading_through<NeverAborts>(world);
}

/// Whether `wider` has passed all that `cursor` has.
bool covers(const GapCursor& wider, const GapCursor& cursor) {
  const auto passed = [&](ChangeSeq hole) { return cursor.has_passed(hole); };
  return wider.highest >= cursor.highest && std::ranges::none_of(wider.holes, passed);
}

feeding::IndexUpdate index_by_whole_cursors(const feeding::IndexPosition& from,
                                            projector::Unread unread) {
  feeding::IndexUpdate update{.position = from, .rows = std::move(unread.rows)};
  GapCursor& cursor = update.position.cursor;
  for (const ChangeSeq hole : unread.empty_holes) cursor.pass(hole);
  for (const Row& row : update.rows) {
    cursor.pass(row.change_seq, unread.open);
    if (!covers(from.before_rebuild, cursor)) update.announcements.push_back(row.change_seq);
  }
  return update;
}

// After AxonIQ/AxonFramework/pull/4019.
DERAIL_BUG(feed, rebuild_compares_cursors, world,
           "a row counts as seen before a rebuild only if the whole cursor, with its holes, was") {
  feed(world, {.run_indexer = [](Node& self, const feeding::IndexerLinks& links) {
         feeding::keep_index(self, links, index_by_whole_cursors);
       }});
}

}  // namespace
}  // namespace derail::scenarios::reader_bugs
