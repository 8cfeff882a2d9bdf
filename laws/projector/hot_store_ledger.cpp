#include <derail/laws/projector/hot_store_ledger.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <string>
#include <utility>

namespace derail::laws {
namespace {

constexpr std::size_t every_row = std::numeric_limits<std::size_t>::max();

std::string change_name(projector::ChangeSeq number) {
  return fmt::format("change {}", static_cast<std::uint64_t>(number));
}

template <class Tell>
Verdict tell_each_feed(std::vector<FeedLedger>& feeds, Tell tell) {
  for (FeedLedger& feed : feeds) {
    if (Verdict verdict = tell(feed); !verdict.holds()) return verdict;
  }
  return {};
}

}  // namespace

void HotStoreLedger::for_each_row(const std::function<void(RowId, ChangeSeq)>& visit) const {
  for (const auto& [number, row] : rows_) visit(row.id, number);
}

Verdict HotStoreLedger::begun(ChangeSeq number, Time now) {
  open_.try_emplace(number, OpenWrite{now, this_step()});
  return tell_each_feed(feeds_, [&](FeedLedger& feed) { return feed.begun(number); });
}

Verdict HotStoreLedger::written(RowId id, const projector::Content& content, ChangeSeq number) {
  const auto row = restamp(id, number);
  update(row, row->second.final || content.final, row->second.mask);
  return tell_each_feed(feeds_,
                        [&](FeedLedger& feed) { return feed.written(id, content, number); });
}

void HotStoreLedger::marked(RowId id, projector::DeadLetterBit bit) {
  if (const auto number = number_of(id)) {
    const auto row = rows_.find(*number);
    update(row, row->second.final, row->second.mask | static_cast<std::uint32_t>(bit));
  }
  for (FeedLedger& feed : feeds_) feed.marked(id, bit);
}

Verdict HotStoreLedger::cleared(RowId id, projector::DeadLetterBit bit) {
  if (const auto number = number_of(id)) {
    const auto row = rows_.find(*number);
    update(row, row->second.final, row->second.mask & ~static_cast<std::uint32_t>(bit));
  }
  return tell_each_feed(feeds_, [&](FeedLedger& feed) { return feed.cleared(id, bit); });
}

Verdict HotStoreLedger::pruned(ChangeSeq watermark, std::optional<std::size_t> deleted,
                               const Read& read) {
  gone_.clear();
  if (Verdict next = audit_next(read); !next.holds()) return next;
  for (ChangeSeq after{0};;) {
    const auto due = prunable_.upper_bound(after);
    if (due == prunable_.end() || *due > watermark) break;
    after = projector::just_before(*due);
    if (Verdict part = audit(after, window, read); !part.holds()) return part;
  }
  // Only a count that is off says that rows elsewhere may be gone.
  if (deleted.value_or(gone_.size()) != gone_.size()) {
    if (Verdict whole = audit_all(read); !whole.holds()) return whole;
  }
  return check_prune(watermark, deleted);
}

Verdict HotStoreLedger::check_prune(ChangeSeq watermark, std::optional<std::size_t> deleted) const {
  if (!deleted && gone_.empty()) return {};
  const auto rule = [&](std::string_view verb, RowId id, ChangeSeq number) {
    return fmt::format("a prune through {} {} {}", change_name(watermark), verb,
                       describe_row(id, number));
  };
  for (const auto& [number, row] : gone_) {
    if (row.is_prunable() && number <= watermark) continue;
    return broken(cause::prune_went_too_far, rule("leaves", row.id, number), "it is gone");
  }
  if (const auto due = prunable_.begin(); due != prunable_.end() && *due <= watermark) {
    return broken(cause::prune_left_row, rule("takes", rows_.at(*due).id, *due),
                  "it is still there");
  }
  if (deleted.value_or(gone_.size()) == gone_.size()) return {};
  return broken(cause::prune_miscounted,
                fmt::format("a prune counts the rows that it took, which are {}", gone_.size()),
                fmt::format("it counts {}", *deleted));
}

Verdict HotStoreLedger::check_abandoned(ChangeSeq number, Time now, Duration timeout) const {
  const auto open = open_.find(number);
  if (open == open_.end() || now - open->second.since >= timeout) return {};
  return broken(cause::hole_abandoned_early,
                fmt::format("{} has {} to commit", change_name(number), to_string(timeout)),
                fmt::format("it is given up after {}", to_string(now - open->second.since)))
      .citing(open->second.step, change_name(number) + " is begun");
}

Verdict HotStoreLedger::check_commit_refused(ChangeSeq number, RowId id) const {
  const auto open = open_.find(number);
  if (open == open_.end() || number_of(id) > number) return {};
  return broken(cause::store_call_refused,
                fmt::format("{} commits: it is open, and its row has no later change",
                            describe_row(id, number)),
                "the hot store refuses it")
      .citing(open->second.step, change_name(number) + " is begun");
}

Verdict HotStoreLedger::check_mark_refused(RowId id) const {
  const auto number = number_of(id);
  if (!number) return {};
  return broken(cause::store_call_refused, describe_row(id, *number) + " can be marked",
                "the hot store refuses");
}

Verdict HotStoreLedger::check_clear_refused(RowId id, ChangeSeq applied) const {
  if (number_of(id) > applied) return {};
  return broken(cause::store_call_refused,
                fmt::format("the mark of {} can be cleared, since the row has no later change",
                            describe_row(id, applied)),
                "the hot store refuses");
}

// The end comes first: a row that has moved there must not be missed where it was.
Verdict HotStoreLedger::audit_row(RowId id, const Read& read) {
  ChangeSeq after = highest_;
  if (Verdict end = audit(after, every_row, read); !end.holds()) return end;
  const auto number = number_of(id);
  if (!number) return {};
  after = projector::just_before(*number);
  return audit(after, 1, read);
}

Verdict HotStoreLedger::audit_next(const Read& read) {
  if (next_window_ >= highest_ || rows_.size() < window) next_window_ = ChangeSeq{0};
  return audit(next_window_, window, read);
}

Verdict HotStoreLedger::audit_all(const Read& read) {
  ChangeSeq after{0};
  return audit(after, every_row, read);
}

Verdict HotStoreLedger::audit(ChangeSeq& after, std::size_t limit, const Read& read) {
  const projector::Rows page = read(after, limit);
  const ChangeSeq through = page.size() < limit ? projector::end_of_log : page.back().change_seq;
  for (ChangeSeq last = after; const projector::Row& row : page) {
    if (row.change_seq <= last) {
      return broken(cause::out_of_order, "a read goes on with a row after " + change_name(last),
                    "it gives " + describe_row(row.id, row.change_seq));
    }
    last = row.change_seq;
    update(restamp(row.id, row.change_seq), row.content.final, row.mask);
  }

  std::vector<RowId> gone;
  auto held = page.begin();
  for (auto row = rows_.upper_bound(after); row != rows_.end() && row->first <= through;) {
    if (held != page.end() && held->change_seq == row->first) {
      ++held;
      ++row;
      continue;
    }
    gone.push_back(row->second.id);
    numbers_.erase(row->second.id);
    prunable_.erase(row->first);
    gone_.insert(rows_.extract(row++));
  }
  after = through;
  return tell_each_feed(feeds_, [&](FeedLedger& feed) { return feed.audit_part(page, gone); });
}

std::optional<projector::ChangeSeq> HotStoreLedger::number_of(RowId id) const {
  const auto found = numbers_.find(id);
  return found == numbers_.end() ? std::nullopt : std::optional(found->second);
}

// If a store gives one number to two rows, they share a record here, and a FeedLedger objects.
HotStoreLedger::Records::iterator HotStoreLedger::restamp(RowId id, ChangeSeq number) {
  highest_ = std::max(highest_, number);
  const auto [known, is_new] = numbers_.try_emplace(id, number);
  if (is_new || known->second == number) return rows_.try_emplace(number, Record{id}).first;
  auto record = rows_.extract(std::exchange(known->second, number));
  if (record.empty()) return rows_.try_emplace(number, Record{id}).first;
  if (record.mapped().is_prunable()) {
    prunable_.erase(record.key());
    prunable_.insert(number);
  }
  record.key() = number;
  return rows_.insert(rows_.end(), std::move(record));
}

void HotStoreLedger::update(Records::iterator row, bool final, std::uint32_t mask) {
  const bool was_prunable = row->second.is_prunable();
  row->second.final = final;
  row->second.mask = mask;
  if (row->second.is_prunable() == was_prunable) return;
  if (was_prunable) {
    prunable_.erase(row->first);
  } else {
    prunable_.insert(row->first);
  }
}

}  // namespace derail::laws
