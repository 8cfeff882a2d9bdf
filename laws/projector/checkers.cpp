#include <derail/laws/projector/checkers.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace derail::laws {

using projector::ChangeSeq;
using projector::DeadLetterBit;
using projector::Row;
using projector::RowId;

namespace {

std::uint64_t number(ChangeSeq change_seq) { return static_cast<std::uint64_t>(change_seq); }

std::string describe_value(const std::string& key, const std::string& value, ChangeSeq change_seq) {
  return fmt::format("{} from change {}", describe_item(key, value), number(change_seq));
}

}  // namespace

std::string describe_row(RowId id, ChangeSeq change_seq) {
  return fmt::format("row {} (change {})", static_cast<std::int64_t>(id), number(change_seq));
}

std::string describe_item(const std::string& key, const std::string& value) {
  constexpr std::size_t longest_shown = 80;
  constexpr std::size_t start_shown = 12;
  if (value.size() <= longest_shown) return fmt::format(R"({} = "{}")", key, value);
  return fmt::format(R"({} = "{:.{}}" and more, {} bytes in all)", key, value, start_shown,
                     value.size());
}

FeedLedger::FeedLedger(std::string projector, DeadLetterBit bit, std::size_t largest_value)
    : projector_(std::move(projector)),
      bit_(bit),
      largest_value_(largest_value),
      monotone_(projector_ + "'s cursor") {}

Verdict FeedLedger::begun(ChangeSeq change_seq) {
  if (change_seq <= head()) {
    return broken(cause::number_reused,
                  fmt::format("a write takes a number above {}", number(head())),
                  fmt::format("it takes {}", number(change_seq)));
  }
  versions_.push_back({change_seq});
  return {};
}

Verdict FeedLedger::written(RowId id, const projector::Content& content, ChangeSeq change_seq) {
  auto found = rows_.lower_bound(id);
  return write(found, id, content, change_seq);
}

Verdict FeedLedger::write(LiveRows::iterator& found, RowId id, const projector::Content& content,
                          ChangeSeq change_seq) {
  const bool is_known = found != rows_.end() && found->first == id;
  bool final = content.final;
  if (is_known) {
    const Version& old = versions_[found->second.latest];
    final = final || old.content.final;
    if (change_seq == old.change_seq && final == old.content.final &&
        content.key == old.content.key && content.value == old.content.value) {
      return {};
    }
  }
  const std::size_t place = place_of(change_seq);
  if (change_seq > head()) {
    versions_.emplace_back();
  } else if (place == versions_.size() || versions_[place].committed) {
    return broken(cause::number_reused,
                  fmt::format("a change gets a number above {}", number(head())),
                  "it is " + describe_row(id, change_seq));
  } else if (is_known && found->second.latest > place) {
    return gone_back(found->second, change_seq);
  }

  found = rows_.try_emplace(found, id);
  Live& row = found->second;
  if (is_known) stop_awaiting(versions_[row.latest]);
  row.latest = place;
  versions_[place] = {.change_seq = change_seq,
                      .id = id,
                      .content = {content.key, content.value, final},
                      .awaited = true,
                      .committed = true,
                      .written_at = this_step()};
  std::set<ChangeSeq>& awaited = row.marked ? dead_ : pending_;
  awaited.insert(awaited.end(), change_seq);
  return change_seq <= cursor_ ? check_none_passed() : Verdict();
}

Verdict FeedLedger::applied(const Row& row) {
  const Version* version = find_version(row.change_seq);
  if (version == nullptr || version->id != row.id || version->content.key != row.content.key ||
      version->content.value != row.content.value) {
    return broken(
        cause::invented, fmt::format("{} applies only what was written", projector_),
        "it applied " + describe_value(row.content.key, row.content.value, row.change_seq));
  }
  stop_awaiting(versions_[version - versions_.data()]);
  ChangeSeq& newest = newest_applied_[row.content.key];
  newest = std::max(newest, row.change_seq);
  return {};
}

void FeedLedger::marked(RowId id, DeadLetterBit bit) {
  const auto found = rows_.find(id);
  if (bit == bit_ && found != rows_.end()) set_marked(found->second, true);
}

Verdict FeedLedger::cleared(RowId id, DeadLetterBit bit) {
  const auto found = rows_.find(id);
  if (bit == bit_ && found != rows_.end()) set_marked(found->second, false);
  return check_none_passed();
}

Verdict FeedLedger::cursor_stored(ChangeSeq cursor) {
  if (Verdict forward = monotone_.moved_to(cursor); !forward.holds()) return forward;
  if (cursor > head()) return check_cursor_within(projector_ + "'s cursor", cursor, head());
  if (std::exchange(cursor_, cursor) != cursor) cursor_moved_at_ = this_step();
  return check_none_passed();
}

Verdict FeedLedger::audit(std::span<const Row> rows) {
  std::set<RowId> held;
  for (const Row& row : rows) held.insert(row.id);
  std::vector<RowId> gone;
  for (const auto& [id, row] : rows_) {
    if (!held.contains(id)) gone.push_back(id);
  }
  return audit_part(rows, gone);
}

Verdict FeedLedger::audit_part(std::span<const Row> rows, std::span<const RowId> gone) {
  for (const Row& row : rows) {
    auto known = rows_.lower_bound(row.id);
    if (known != rows_.end() && known->first == row.id &&
        row.change_seq < versions_[known->second.latest].change_seq) {
      return gone_back(known->second, row.change_seq);
    }
    if (Verdict fresh = write(known, row.id, row.content, row.change_seq); !fresh.holds())
      return fresh;
    set_marked(known->second, row.has(bit_));
  }

  for (const RowId id : gone) {
    const auto row = rows_.find(id);
    if (row == rows_.end()) continue;
    if (Verdict prunable = check_prunable(row->second); !prunable.holds()) return prunable;
    rows_.erase(row);
  }
  return check_none_passed();
}

Verdict FeedLedger::check_item(const std::string& key,
                               const std::optional<projector::Item>& item) const {
  const auto held = [&] {
    return item ? "it holds " + describe_value(key, item->value, item->change_seq)
                : "it holds no " + key;
  };
  if (item) {
    const Version* source = find_version(item->change_seq);
    if (source == nullptr || source->content.key != key || source->content.value != item->value) {
      return broken(cause::invented, projector_ + " holds only what was written", held());
    }
  }
  const auto newest = newest_applied_.find(key);
  if (newest == newest_applied_.end() || (item && item->change_seq >= newest->second)) return {};
  const Version& due = *find_version(newest->second);
  return broken(cause::feed_stale,
                fmt::format("{} holds {}", projector_,
                            describe_value(key, due.content.value, due.change_seq)),
                held())
      .citing(due.written_at, describe_row(due.id, due.change_seq) + " is written");
}

Verdict FeedLedger::check_drained() const {
  const auto dead = std::ranges::find_if_not(
      dead_, [&](ChangeSeq change_seq) { return is_refused(*find_version(change_seq)); });
  if (pending_.empty() && dead == dead_.end()) return {};
  const bool is_pending = dead == dead_.end() || (!pending_.empty() && *pending_.begin() < *dead);
  const Live* const first = &rows_.at(find_version(is_pending ? *pending_.begin() : *dead)->id);
  const char* const due = is_refused(versions_[first->latest]) ? "dead-letters" : "applies";
  return with_history(
      broken(cause::row_stuck, fmt::format("{} {} {}", projector_, due, name_of(*first)),
             fmt::format("it is still {}, with the cursor at {}",
                         first->marked ? "dead-lettered" : "pending", number(cursor_))),
      *first);
}

Verdict FeedLedger::check_converged(const projector::Items& items) const {
  if (Verdict drained = check_drained(); !drained.holds()) return drained;
  return check_items(items);
}

Verdict FeedLedger::check_items(const projector::Items& items) const {
  for (const auto& [key, item] : items) {
    if (Verdict latest = check_item(key, item); !latest.holds()) return latest;
  }
  const auto was_applied = [&](const auto& item) { return newest_applied_.contains(item.first); };
  if (std::ranges::count_if(items, was_applied) == std::ssize(newest_applied_)) return {};
  const std::string* first_missing = nullptr;
  for (const auto& [key, change_seq] : newest_applied_) {
    if (items.contains(key)) continue;
    if (first_missing == nullptr || key < *first_missing) first_missing = &key;
  }
  return check_item(*first_missing, std::nullopt);
}

Verdict FeedLedger::check_cleaned_up() const {
  for (const auto& [id, row] : rows_) {
    if (versions_[row.latest].change_seq > cursor_) {
      return broken(cause::cursor_stalled,
                    fmt::format("{}'s stored cursor passes {}", projector_, name_of(row)),
                    fmt::format("it is at {}", number(cursor_)));
    }
    if (row.marked && !is_refused(versions_[row.latest])) {
      return with_history(
          broken(cause::mark_stuck,
                 fmt::format("{} clears its mark on {}", projector_, name_of(row)), "it has not"),
          row);
    }
  }
  for (const auto& [id, row] : rows_) {
    const Version& latest = versions_[row.latest];
    if (!latest.content.final || is_refused(latest)) continue;
    return broken(cause::never_pruned, name_of(row) + " is pruned", "it is still there");
  }
  return {};
}

bool FeedLedger::awaits(ChangeSeq change_seq) const {
  const Version* version = find_version(change_seq);
  return version != nullptr && version->awaited;
}

std::vector<ChangeSeq> FeedLedger::dead_letters() const {
  std::vector<ChangeSeq> found;
  found.reserve(dead_.size());
  for (const ChangeSeq change_seq : dead_) {
    if (change_seq > cursor_) break;
    found.push_back(change_seq);
  }
  return found;
}

std::size_t FeedLedger::place_of(ChangeSeq change_seq) const {
  if (change_seq > head()) return versions_.size();
  // Numbers rise by at least one, and those asked for are nearly always recent.
  const auto reach =
      std::min<std::uint64_t>(number(head()) - number(change_seq) + 1, versions_.size());
  const std::span<const Version> recent = std::span(versions_).last(reach);
  if (!recent.empty() && recent.front().change_seq == change_seq) return versions_.size() - reach;
  const auto found = std::ranges::lower_bound(recent, change_seq, {}, &Version::change_seq);
  if (found == recent.end() || found->change_seq != change_seq) return versions_.size();
  return &*found - versions_.data();
}

const FeedLedger::Version* FeedLedger::find_version(ChangeSeq change_seq) const {
  const std::size_t place = place_of(change_seq);
  return place < versions_.size() && versions_[place].committed ? &versions_[place] : nullptr;
}

bool FeedLedger::is_refused(const Version& version) const {
  return version.awaited && version.content.value.size() > largest_value_;
}

Verdict FeedLedger::with_history(Verdict verdict, const Live& row) const {
  return std::move(verdict)
      .citing(versions_[row.latest].written_at, name_of(row) + " is written")
      .citing(row.mark_changed_at,
              fmt::format("{}'s mark is {}", projector_, row.marked ? "set" : "found cleared"));
}

Verdict FeedLedger::gone_back(const Live& row, ChangeSeq found) const {
  return with_history(broken(cause::write_lost, "the hot store holds " + name_of(row),
                             fmt::format("it is back at change {}", number(found))),
                      row);
}

std::string FeedLedger::name_of(const Live& row) const {
  const Version& latest = versions_[row.latest];
  return describe_row(latest.id, latest.change_seq);
}

ChangeSeq FeedLedger::head() const {
  return versions_.empty() ? ChangeSeq{0} : versions_.back().change_seq;
}

void FeedLedger::stop_awaiting(Version& version) {
  if (!std::exchange(version.awaited, false)) return;
  if (pending_.erase(version.change_seq) == 0) dead_.erase(version.change_seq);
}

void FeedLedger::set_marked(Live& row, bool marked) {
  const Version& latest = versions_[row.latest];
  if (std::exchange(row.marked, marked) == marked) return;
  row.mark_changed_at = this_step();
  if (!latest.awaited) return;
  (marked ? dead_ : pending_).insert((marked ? pending_ : dead_).extract(latest.change_seq));
}

Verdict FeedLedger::check_none_passed() const {
  if (pending_.empty() || *pending_.begin() > cursor_) return {};
  const Live& lost = rows_.at(find_version(*pending_.begin())->id);
  Verdict verdict =
      broken(cause::row_lost, name_of(lost) + " is applied, pending or dead-lettered",
             fmt::format("it is none of them: {}'s cursor is at {}", projector_, number(cursor_)));
  return with_history(std::move(verdict), lost)
      .citing(cursor_moved_at_,
              fmt::format("{}'s cursor moves to {}", projector_, number(cursor_)));
}

Verdict FeedLedger::check_prunable(const Live& row) const {
  const auto kept = [&](std::string_view until) {
    return with_history(
        broken(cause::pruned_early, fmt::format("{} is kept until {}", name_of(row), until),
               "it is gone"),
        row);
  };
  const Version& latest = versions_[row.latest];
  if (latest.awaited) return kept(projector_ + " has applied it");
  if (latest.change_seq > cursor_) return kept(projector_ + "'s stored cursor has passed it");
  if (row.marked) return kept(projector_ + " has cleared its mark");
  if (!latest.content.final) return kept("it is final");
  return {};
}

}  // namespace derail::laws
