#include <derail/model/projector/paged.hpp>
#include <derail/scenarios/feed/indexer.hpp>
#include <derail/scenarios/feed/protocol.hpp>

#include <algorithm>
#include <optional>
#include <utility>

namespace derail::scenarios::feeding {
namespace {

std::string gap_cursor_text(const projector::GapCursor& cursor) {
  return fmt::format("through {}{}", describe(cursor.highest),
                     cursor.holes.empty() ? "" : " but for " + describe(cursor.holes));
}

IndexUpdate index_unread(const IndexPosition& from, projector::Unread unread) {
  IndexUpdate update{.position = from, .rows = std::move(unread.rows)};
  for (const projector::ChangeSeq hole : unread.empty_holes) update.position.cursor.pass(hole);
  for (const projector::Row& row : update.rows) {
    update.position.cursor.pass(row.change_seq, unread.open);
    if (!from.before_rebuild.has_passed(row.change_seq)) {
      update.announcements.push_back(row.change_seq);
    }
  }
  return update;
}

// The rebuild before this one may be unfinished, so neither cursor need be ahead of the other.
IndexUpdate start_rebuild(const IndexPosition& from) {
  IndexUpdate update{.position = {.before_rebuild = from.before_rebuild}, .empties_index = true};
  update.position.before_rebuild.merge(from.cursor);
  return update;
}

}  // namespace

std::string IndexPosition::describe() const {
  if (before_rebuild == projector::GapCursor{}) return gap_cursor_text(cursor);
  return fmt::format("{}, and before the rebuild {}", gap_cursor_text(cursor),
                     gap_cursor_text(before_rebuild));
}

std::string IndexUpdate::describe() const {
  if (empties_index)
    return "an empty index, having been " + gap_cursor_text(position.before_rebuild);
  return fmt::format("{}, announcing {}", gap_cursor_text(position.cursor),
                     announcements.empty() ? "nothing" : derail::describe(announcements));
}

void keep_index(Node& self, const IndexerLinks& links, const IndexStep& step) {
  const projector::PagedHotStore hot_store(links.hot_store);
  std::optional<IndexPosition> position;
  bool rebuild_due = false;

  const auto advance = [&] {
    if (!position) {
      auto loaded = links.index->load();
      if (!loaded) return false;
      position = std::move(*loaded);
    }
    IndexUpdate update;
    if (rebuild_due) {
      update = start_rebuild(*position);
    } else {
      auto unread = projector::read_unread(hot_store, position->cursor, links.limit);
      if (!unread || (unread->rows.empty() && unread->empty_holes.empty())) return false;
      update = step(*position, std::move(*unread));
    }
    update.position.version = position->version + 1;
    position.reset();
    if (!links.index->save(update)) return false;
    position = std::move(update.position);
    if (std::exchange(rebuild_due, false)) self.landmark("begins to rebuild its index");
    return true;
  };

  // The longer nothing has happened, the less often it looks.
  for (Time busy_at = self.now();;) {
    Duration pause = 0ns;
    if (advance()) {
      busy_at = self.now();
    } else {
      pause = std::max(links.idle_sleep, std::min<Duration>((self.now() - busy_at) / 4, 5min));
    }
    if (self.receive<Rebuild>(pause)) rebuild_due = true;
  }
}

void run_indexer(Node& self, const IndexerLinks& links) { keep_index(self, links, index_unread); }

}  // namespace derail::scenarios::feeding
