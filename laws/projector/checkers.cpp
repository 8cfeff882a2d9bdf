#include <derail/laws/projector/checkers.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace derail::laws {

using projector::ChangeSeq;
using projector::DeadLetterBit;
using projector::Row;
using projector::RowId;

namespace {

std::uint64_t number(ChangeSeq change_seq) { return static_cast<std::uint64_t>(change_seq); }

std::string describe_row(RowId id, ChangeSeq change_seq) {
  return fmt::format("row {} (change {})", static_cast<std::int64_t>(id), number(change_seq));
}

std::string describe_value(const std::string& key, const std::string& value, ChangeSeq change_seq) {
  return fmt::format(R"({} = "{}" from change {})", key, value, number(change_seq));
}

}  // namespace

FeedLedger::FeedLedger(std::string projector, DeadLetterBit bit)
    : projector_(std::move(projector)), bit_(bit), monotone_(projector_ + "'s cursor") {}

Verdict FeedLedger::written(RowId id, const projector::Content& content, ChangeSeq change_seq) {
  Version version{change_seq, id, content};
  const auto found = rows_.find(id);
  if (found != rows_.end()) {
    const Version& old = *find_version(found->second.change_seq);
    version.content.final = content.final || old.content.final;
    if (change_seq == old.change_seq && version.content == old.content) return {};
  }
  if (change_seq <= head()) {
    return broken(cause::number_reused,
                  fmt::format("a change gets a number above {}", number(head())),
                  describe_row(id, change_seq));
  }

  Live& row = found != rows_.end() ? found->second : rows_[id];
  unapplied_.erase(row.change_seq);
  pending_.erase(row.change_seq);
  row.change_seq = change_seq;
  unapplied_.insert(unapplied_.end(), change_seq);
  if (!row.marked) pending_.insert(pending_.end(), change_seq);
  versions_.push_back(std::move(version));
  return {};
}

Verdict FeedLedger::applied(const Row& row) {
  const Version* version = find_version(row.change_seq);
  if (version == nullptr || version->id != row.id || version->content.key != row.content.key ||
      version->content.value != row.content.value) {
    return broken(
        cause::invented, fmt::format("{} applies only what was written", projector_),
        "it applied " + describe_value(row.content.key, row.content.value, row.change_seq));
  }
  unapplied_.erase(row.change_seq);
  pending_.erase(row.change_seq);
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
  cursor_ = cursor;
  return check_none_passed();
}

Verdict FeedLedger::audit(std::span<const Row> rows) {
  std::vector<RowId> present;
  present.reserve(rows.size());
  for (const Row& row : rows) {
    const auto known = rows_.find(row.id);
    if (known != rows_.end() && row.change_seq < known->second.change_seq) {
      return broken(cause::write_lost, "the hot store holds " + name_of(known->second.change_seq),
                    fmt::format("it is back at change {}", number(row.change_seq)));
    }
    if (Verdict fresh = written(row.id, row.content, row.change_seq); !fresh.holds()) return fresh;
    set_marked(rows_.at(row.id), row.has(bit_));
    present.push_back(row.id);
  }

  std::ranges::sort(present);
  for (auto row = rows_.begin(); row != rows_.end();) {
    if (std::ranges::binary_search(present, row->first)) {
      ++row;
      continue;
    }
    if (Verdict prunable = check_prunable(row->second); !prunable.holds()) return prunable;
    row = rows_.erase(row);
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
  const std::string& value = find_version(newest->second)->content.value;
  return broken(cause::feed_stale,
                fmt::format("{} holds {}", projector_, describe_value(key, value, newest->second)),
                held());
}

Verdict FeedLedger::check_drained() const {
  if (unapplied_.empty()) return {};
  const ChangeSeq first = *unapplied_.begin();
  return broken(
      cause::row_stuck, fmt::format("{} applies {}", projector_, name_of(first)),
      fmt::format("it is still {}, with the cursor at {}",
                  pending_.contains(first) ? "pending" : "dead-lettered", number(cursor_)));
}

Verdict FeedLedger::check_converged(const projector::Items& items) const {
  if (Verdict drained = check_drained(); !drained.holds()) return drained;
  for (const auto& [key, item] : items) {
    if (Verdict latest = check_item(key, item); !latest.holds()) return latest;
  }
  for (const auto& [key, change_seq] : newest_applied_) {
    if (!items.contains(key)) return check_item(key, std::nullopt);
  }
  return {};
}

Verdict FeedLedger::check_cleaned_up() const {
  for (const auto& [id, row] : rows_) {
    if (row.change_seq > cursor_) {
      return broken(
          cause::cursor_stalled,
          fmt::format("{}'s stored cursor passes {}", projector_, name_of(row.change_seq)),
          fmt::format("it is at {}", number(cursor_)));
    }
    if (row.marked) {
      return broken(cause::mark_stuck,
                    fmt::format("{} clears its mark on {}", projector_, name_of(row.change_seq)),
                    "it has not");
    }
  }
  for (const auto& [id, row] : rows_) {
    if (!find_version(row.change_seq)->content.final) continue;
    return broken(cause::never_pruned, name_of(row.change_seq) + " is pruned", "it is still there");
  }
  return {};
}

const FeedLedger::Version* FeedLedger::find_version(ChangeSeq change_seq) const {
  const auto found = std::ranges::lower_bound(versions_, change_seq, {}, &Version::change_seq);
  return found != versions_.end() && found->change_seq == change_seq ? &*found : nullptr;
}

std::string FeedLedger::name_of(ChangeSeq change_seq) const {
  return describe_row(find_version(change_seq)->id, change_seq);
}

ChangeSeq FeedLedger::head() const {
  return versions_.empty() ? ChangeSeq{0} : versions_.back().change_seq;
}

void FeedLedger::set_marked(Live& row, bool marked) {
  row.marked = marked;
  if (marked) {
    pending_.erase(row.change_seq);
  } else if (unapplied_.contains(row.change_seq)) {
    pending_.insert(row.change_seq);
  }
}

Verdict FeedLedger::check_none_passed() const {
  if (pending_.empty() || *pending_.begin() > cursor_) return {};
  return broken(
      cause::row_lost, name_of(*pending_.begin()) + " is applied, pending or dead-lettered",
      fmt::format("it is none of them: {}'s cursor is at {}", projector_, number(cursor_)));
}

Verdict FeedLedger::check_prunable(const Live& row) const {
  const auto kept = [&](std::string_view until) {
    return broken(cause::pruned_early,
                  fmt::format("{} is kept until {}", name_of(row.change_seq), until), "it is gone");
  };
  if (unapplied_.contains(row.change_seq)) return kept(projector_ + " has applied it");
  if (row.change_seq > cursor_) return kept(projector_ + "'s stored cursor has passed it");
  if (row.marked) return kept(projector_ + " has cleared its mark");
  if (!find_version(row.change_seq)->content.final) return kept("it is final");
  return {};
}

}  // namespace derail::laws
