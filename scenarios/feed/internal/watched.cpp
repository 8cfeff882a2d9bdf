#include <derail/scenarios/feed/internal/watched.hpp>

namespace derail::scenarios {

using projector::ChangeSeq;
using projector::DeadLetterBit;
using projector::Row;
using projector::RowId;
using projector::Rows;
using projector::Stored;

Stored<ChangeSeq> WatchedHotStore::put(RowId id, projector::Content content) {
  Stored<ChangeSeq> number = HotStoreWrapper::put(id, content);
  if (!number) {
    audit();
    return number;
  }
  FeedBooks& books = *system_.books;
  for (auto& ledger : books.ledgers) system_.laws.check(ledger.written(id, content, *number));
  system_.laws.writes_kept.observe(static_cast<std::uint64_t>(*number));
  system_.laws.unchanged_write.reach_if(*number <= books.head);
  books.head = std::max(books.head, *number);
  return number;
}

bool WatchedHotStore::mark(RowId id, DeadLetterBit bit) {
  if (!HotStoreWrapper::mark(id, bit)) {
    audit();
    return false;
  }
  for (auto& ledger : system_.books->ledgers) ledger.marked(id, bit);
  return true;
}

bool WatchedHotStore::clear(RowId id, DeadLetterBit bit, ChangeSeq applied) {
  if (!HotStoreWrapper::clear(id, bit, applied)) {
    audit();
    system_.laws.clear_refused.reach();
    return false;
  }
  for (auto& ledger : system_.books->ledgers) system_.laws.check(ledger.cleared(id, bit));
  return true;
}

Stored<std::size_t> WatchedHotStore::prune(ChangeSeq watermark) {
  Stored<std::size_t> deleted = HotStoreWrapper::prune(watermark);
  const Rows left = audit();
  system_.laws.pruned.reach_if(deleted.value_or(0) > 0);
  system_.laws.dead_letter_spared.reach_if(std::ranges::any_of(left, [&](const Row& row) {
    return row.mask != 0 && row.content.final && row.change_seq <= watermark;
  }));
  return deleted;
}

void WatchedHotStore::audit_reopened() const {
  const Rows rows = audit();
  system_.laws.restarted_with_dead_letters.reach_if(
      std::ranges::any_of(rows, [](const Row& row) { return row.mask != 0; }));
}

Rows WatchedHotStore::audit() const {
  Rows rows = until_it_works(owner_, [this] { return read_all(); });
  FeedBooks& books = *system_.books;
  for (auto& ledger : books.ledgers) system_.laws.check(ledger.audit(rows));
  if (!rows.empty() && rows.back().change_seq > books.head) {
    books.head = rows.back().change_seq;
    system_.laws.unconfirmed_write.reach();
  }
  return rows;
}

Stored<void> WatchedFeed::apply(const Row& row) {
  Stored<void> applied = FeedWrapper::apply(row);
  if (applied) system_.laws.check(ledger().applied(row));
  const auto item = until_it_works(owner_, [&] { return find(row.content.key); });
  system_.laws.check(ledger().check_item(row.content.key, item));
  system_.laws.older_row.reach_if(item && item->change_seq > row.change_seq);
  return applied;
}

Stored<void> WatchedFeed::set_cursor(ChangeSeq reached) {
  Stored<void> saved = FeedWrapper::set_cursor(reached);
  // What the feed confirms counts as stored, so the audit finds a cursor that falls short of it.
  const ChangeSeq stored = until_it_works(owner_, [this] { return cursor(); });
  if (saved && reached > stored) system_.laws.check(ledger().cursor_stored(reached));
  audit_cursor(stored);
  return saved;
}

void WatchedFeed::audit_reopened() const {
  audit_cursor(until_it_works(owner_, [this] { return cursor(); }));
  for (const auto& [key, item] : until_it_works(owner_, [this] { return items(); })) {
    system_.laws.check(ledger().check_item(key, item));
  }
}

void WatchedFeed::audit_cursor(ChangeSeq stored) const {
  system_.laws.cursors.observe(static_cast<std::uint64_t>(stored));
  system_.laws.check(ledger().cursor_stored(stored));
}

}  // namespace derail::scenarios
