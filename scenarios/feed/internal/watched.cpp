#include <derail/scenarios/feed/internal/linked.hpp>
#include <derail/scenarios/feed/internal/watched.hpp>

namespace derail::scenarios {

using projector::ChangeSeq;
using projector::DeadLetterBit;
using projector::Row;
using projector::RowId;
using projector::Rows;
using projector::Stored;

namespace {

/// A prune that failed may have taken all that was due, or nothing.
Verdict check_prune(const Rows& before, ChangeSeq watermark, const Stored<std::size_t>& deleted,
                    const Rows& after) {
  if (!deleted && after.size() == before.size()) return {};
  auto left = after.begin();
  for (const Row& row : before) {
    const bool due = row.content.final && row.mask == 0 && row.change_seq <= watermark;
    const bool stayed = left != after.end() && left->change_seq == row.change_seq;
    if (stayed) ++left;
    if (stayed != due) continue;
    return broken(due ? "row left by a prune" : "row pruned past the limits",
                  fmt::format("a prune through change {} {} {}", describe(watermark),
                              due ? "takes" : "leaves", describe(feed_link::Version{row})),
                  due ? "it is still there" : "it is gone");
  }
  const std::size_t gone = before.size() - after.size();
  if (deleted.value_or(gone) == gone) return {};
  return broken("pruned rows miscounted", describe(gone), describe(*deleted));
}

}  // namespace

Stored<ChangeSeq> WatchedHotStore::put(RowId id, projector::Content content) {
  Stored<ChangeSeq> number = HotStoreWrapper::put(id, content);
  if (!number) {
    audit();
    return number;
  }
  if (owner_ != nullptr) {
    // A search aims crashes at probes. The sleep lets one fall between a commit and its answer.
    system_.laws.committed_write.reach();
    owner_->sleep(0ns);
  }
  FeedGroundTruth& truth = *system_.truth;
  for (auto& ledger : truth.ledgers) system_.laws.check(ledger.written(id, content, *number));
  system_.laws.writes_kept.observe(static_cast<std::uint64_t>(*number));
  system_.laws.unchanged_write.reach_if(*number <= truth.head);
  truth.head = std::max(truth.head, *number);
  return number;
}

bool WatchedHotStore::mark(RowId id, DeadLetterBit bit) {
  if (!HotStoreWrapper::mark(id, bit)) {
    audit();
    return false;
  }
  for (auto& ledger : system_.truth->ledgers) ledger.marked(id, bit);
  return true;
}

bool WatchedHotStore::clear(RowId id, DeadLetterBit bit, ChangeSeq applied) {
  if (!HotStoreWrapper::clear(id, bit, applied)) {
    audit();
    system_.laws.clear_refused.reach();
    return false;
  }
  for (auto& ledger : system_.truth->ledgers) system_.laws.check(ledger.cleared(id, bit));
  return true;
}

Stored<std::size_t> WatchedHotStore::prune(ChangeSeq watermark) {
  const Rows before = read_rows();
  Stored<std::size_t> deleted = HotStoreWrapper::prune(watermark);
  const Rows left = audit();
  system_.laws.exact_prunes.check(check_prune(before, watermark, deleted, left));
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

Rows WatchedHotStore::read_rows() const {
  return until_it_works(owner_, [this] { return read_all(); });
}

Rows WatchedHotStore::audit() const {
  Rows rows = read_rows();
  FeedGroundTruth& truth = *system_.truth;
  for (auto& ledger : truth.ledgers) system_.laws.check(ledger.audit(rows));
  if (!rows.empty() && rows.back().change_seq > truth.head) {
    truth.head = rows.back().change_seq;
    system_.laws.unconfirmed_write.reach();
  }
  return rows;
}

Stored<void> WatchedFeed::apply(const Row& row) {
  Stored<void> applied = FeedWrapper::apply(row);
  may_have_changed();
  if (applied) system_.laws.check(ledger().applied(row));
  const auto item = until_it_works(owner_, [&] { return find(row.content.key); });
  system_.laws.check(ledger().check_item(row.content.key, item));
  system_.laws.older_row.reach_if(item && item->change_seq > row.change_seq);
  return applied;
}

Stored<void> WatchedFeed::set_cursor(ChangeSeq reached) {
  Stored<void> saved = FeedWrapper::set_cursor(reached);
  may_have_changed();
  // What the feed confirms counts as stored, so the audit finds a cursor that falls short of it.
  const ChangeSeq stored = until_it_works(owner_, [this] { return cursor(); });
  if (saved && reached > stored) system_.laws.check(ledger().cursor_stored(reached));
  audit_cursor(stored);
  return saved;
}

void WatchedFeed::audit_reopened() const {
  may_have_changed();
  audit_cursor(until_it_works(owner_, [this] { return cursor(); }));
  const projector::Items held = until_it_works(owner_, [this] { return items(); });
  system_.laws.check(ledger().check_items(held));
}

void WatchedFeed::audit_cursor(ChangeSeq stored) const {
  system_.laws.cursors.observe(static_cast<std::uint64_t>(stored));
  system_.laws.check(ledger().cursor_stored(stored));
}

}  // namespace derail::scenarios
