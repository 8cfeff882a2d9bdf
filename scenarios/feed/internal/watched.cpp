#include <derail/scenarios/feed/internal/watched.hpp>

#include <functional>
#include <string_view>

namespace derail::scenarios {

using projector::ChangeSeq;
using projector::DeadLetterBit;
using projector::Row;
using projector::RowId;
using projector::Rows;
using projector::Stored;

namespace {

/// A store in memory meets no fault beneath this, so it has no cause to fail. One on a disk may.
template <class Value>
Stored<Value> with_cause(const FeedSystem& system, const Node* owner, std::string_view call,
                         Stored<Value> result) {
  if (!result && owner == nullptr) [[unlikely]] {
    system.laws.refusals.fail(laws::cause::store_call_refused,
                              fmt::format("{} succeeds, since it meets no fault", call),
                              "the store answers: " + result.error().message);
  }
  return result;
}

}  // namespace

void report_loudly(const FeedSystem& system, Node& owner, const projector::StoreError& error) {
  using Kind = projector::StoreError::Kind;
  if (!system.settings.damage || error.kind == Kind::too_large) return;
  if (error.kind == Kind::passing) return owner.disk().report_error(error.message);
  system.laws.damage_found.reach();
  owner.disk().stop_loudly(error.message);
}

Stored<ChangeSeq> WatchedHotStore::put(RowId id, projector::Content content) {
  Stored<ChangeSeq> number = with_cause(system_, owner_, "put", HotStoreWrapper::put(id, content));
  if (!number) {
    audit_row(id);
    return number;
  }
  if (owner_ != nullptr) {
    // A search aims crashes at probes. The sleep lets one fall between a commit and its answer.
    system_.laws.committed_write.reach();
    owner_->sleep(0ns);
  }
  const bool unchanged = *number <= ledger().highest();
  note_written(id, content, *number);
  system_.laws.unchanged_write.reach_if(unchanged);
  return number;
}

Stored<ChangeSeq> WatchedHotStore::begin_write() {
  Stored<ChangeSeq> number =
      with_cause(system_, owner_, "begin_write", HotStoreWrapper::begin_write());
  if (number) system_.laws.check(ledger().begun(*number, system_.world->now()));
  return number;
}

Stored<std::optional<ChangeSeq>> WatchedHotStore::commit_write(ChangeSeq number, RowId id,
                                                               const projector::Content& content) {
  auto stamped = with_cause(system_, owner_, "commit_write",
                            HotStoreWrapper::commit_write(number, id, content));
  if (!stamped) return stamped;
  if (*stamped) {
    const bool overtaken = number < ledger().highest();
    note_written(id, content, **stamped);
    system_.laws.hole_filled.reach_if(overtaken && **stamped == number);
    system_.laws.unchanged_write.reach_if(**stamped != number);
  } else {
    system_.laws.refusals.check(ledger().check_commit_refused(number, id));
    system_.laws.commit_refused.reach();
  }
  ledger().closed(number);
  return stamped;
}

Stored<void> WatchedHotStore::abort_write(ChangeSeq number) {
  Stored<void> aborted =
      with_cause(system_, owner_, "abort_write", HotStoreWrapper::abort_write(number));
  if (aborted) ledger().closed(number);
  return aborted;
}

Stored<projector::Commits> WatchedHotStore::commits() const {
  return with_cause(system_, owner_, "commits", HotStoreWrapper::commits());
}

Stored<Rows> WatchedHotStore::read_changes(ChangeSeq after, std::size_t limit) const {
  return with_cause(system_, owner_, "read_changes", HotStoreWrapper::read_changes(after, limit));
}

Stored<Rows> WatchedHotStore::read_dead_letters(DeadLetterBit bit, ChangeSeq after,
                                                std::size_t limit) const {
  return with_cause(system_, owner_, "read_dead_letters",
                    HotStoreWrapper::read_dead_letters(bit, after, limit));
}

bool WatchedHotStore::mark(RowId id, DeadLetterBit bit) {
  if (!HotStoreWrapper::mark(id, bit)) {
    audit_row(id);
    if (owner_ == nullptr) system_.laws.refusals.check(ledger().check_mark_refused(id));
    return false;
  }
  ledger().marked(id, bit);
  return true;
}

bool WatchedHotStore::clear(RowId id, DeadLetterBit bit, ChangeSeq applied) {
  if (!HotStoreWrapper::clear(id, bit, applied)) {
    audit_row(id);
    if (owner_ == nullptr) system_.laws.refusals.check(ledger().check_clear_refused(id, applied));
    system_.laws.clear_refused.reach();
    return false;
  }
  system_.laws.check(ledger().cleared(id, bit));
  return true;
}

Stored<std::size_t> WatchedHotStore::prune(ChangeSeq watermark) {
  Stored<std::size_t> deleted =
      with_cause(system_, owner_, "prune", HotStoreWrapper::prune(watermark));
  bool spared = false;
  const auto read = [&](ChangeSeq after, std::size_t limit) {
    Rows rows = read_rows(after, limit);
    spared = spared || std::ranges::any_of(rows, [&](const Row& row) {
               return row.mask != 0 && row.content.final && row.change_seq <= watermark;
             });
    return rows;
  };
  const auto count = deleted ? std::optional(*deleted) : std::nullopt;
  system_.laws.check(ledger().pruned(watermark, count, std::ref(read)));
  system_.laws.pruned.reach_if(count > std::size_t{0});
  system_.laws.dead_letter_spared.reach_if(spared);
  return deleted;
}

// A file may hold anything after a crash. A service has not noticed it, so one window will do.
void WatchedHotStore::audit_reopened() const {
  bool marks = false;
  const auto read = [&](ChangeSeq after, std::size_t limit) {
    Rows rows = read_rows(after, limit);
    marks = std::ranges::any_of(rows, [](const Row& row) { return row.mask != 0; });
    return rows;
  };
  system_.laws.check(owner_ != nullptr ? ledger().audit_all(read) : ledger().audit_next(read));
  system_.laws.restarted_with_dead_letters.reach_if(marks);
}

void WatchedHotStore::audit_all() const {
  system_.laws.check(ledger().audit_all(std::bind_front(&WatchedHotStore::read_rows, this)));
}

void WatchedHotStore::audit_row(RowId id) const {
  system_.laws.check(ledger().audit_row(id, std::bind_front(&WatchedHotStore::read_rows, this)));
}

void WatchedHotStore::note_written(RowId id, const projector::Content& content,
                                   ChangeSeq number) const {
  FeedGroundTruth& truth = *system_.truth;
  system_.laws.check(truth.ledger.written(id, content, number));
  system_.laws.writes_kept.observe(static_cast<std::uint64_t>(number));
  const auto awaited = truth.unanswered.find(content.value);
  if (awaited != truth.unanswered.end()) awaited->second = true;
}

Rows WatchedHotStore::read_rows(ChangeSeq after, std::size_t limit) const {
  Rows rows = loudly_until_it_works(system_, owner_, [&] { return read_changes(after, limit); });
  FeedGroundTruth& truth = *system_.truth;
  if (rows.empty() || rows.back().change_seq <= truth.ledger.highest()) return rows;
  for (const Row& row : rows) {
    const auto awaited = truth.unanswered.find(row.content.value);
    if (awaited != truth.unanswered.end()) awaited->second = true;
  }
  system_.laws.unconfirmed_write.reach();
  return rows;
}

Stored<std::optional<projector::Item>> WatchedFeed::find(const std::string& key) const {
  auto item = with_cause(system_, owner_, "find", FeedWrapper::find(key));
  if (item) system_.laws.check(ledger().check_item(key, *item));
  return item;
}

Stored<void> WatchedFeed::apply(const Row& row) {
  Stored<void> applied = with_cause(system_, owner_, "apply", FeedWrapper::apply(row));
  may_have_changed();
  if (applied) system_.laws.check(ledger().applied(row));
  const auto item = loudly_until_it_works(system_, owner_, [&] { return find(row.content.key); });
  system_.laws.older_row.reach_if(item && item->change_seq > row.change_seq);
  return applied;
}

Stored<void> WatchedFeed::set_cursor(ChangeSeq reached) {
  Stored<void> saved = with_cause(system_, owner_, "set_cursor", FeedWrapper::set_cursor(reached));
  may_have_changed();
  // What the feed confirms counts as stored, so the audit finds a cursor that falls short of it.
  const ChangeSeq stored = loudly_until_it_works(system_, owner_, [this] { return cursor(); });
  if (saved && reached > stored) system_.laws.check(ledger().cursor_stored(reached));
  audit_cursor(stored);
  return saved;
}

void WatchedFeed::audit_reopened() const {
  may_have_changed();
  audit_cursor(loudly_until_it_works(system_, owner_, [this] { return cursor(); }));
  if (owner_ == nullptr) return;
  const projector::Items held = loudly_until_it_works(system_, owner_, [this] { return items(); });
  system_.laws.check(ledger().check_items(held));
}

void WatchedFeed::audit_cursor(ChangeSeq stored) const {
  system_.laws.cursors.observe(static_cast<std::uint64_t>(stored));
  system_.laws.check(ledger().cursor_stored(stored));
}

}  // namespace derail::scenarios
