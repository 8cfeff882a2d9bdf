#include <derail/model/projector/reference.hpp>

#include <algorithm>
#include <utility>

namespace derail::projector {

ChangeSeq ReferenceProjector::put(RowId id, Content content) {
  const ChangeSeq number{++writes_};
  std::uint32_t mask = 0;
  if (const auto old = std::ranges::find(rows_, id, &Row::id); old != rows_.end()) {
    content.final = content.final || old->content.final;
    if (content == old->content) return old->change_seq;
    mask = old->mask;
    rows_.erase(old);
  }
  rows_.push_back({id, std::move(content), number, mask});
  return number;
}

bool ReferenceProjector::set_bit(RowId id, DeadLetterBit bit, bool set) {
  const auto row = std::ranges::find(rows_, id, &Row::id);
  if (row == rows_.end()) return !set;
  if (row->has(bit) != set) row->mask ^= static_cast<std::uint32_t>(bit);
  return true;
}

std::size_t ReferenceProjector::prune(std::optional<ChangeSeq> peer_cursor) {
  return std::erase_if(rows_, [&](const Row& row) {
    const bool consumed =
        row.change_seq <= cursor_ && (!peer_cursor || row.change_seq <= *peer_cursor);
    return consumed && row.mask == 0 && row.content.final;
  });
}

Result<std::size_t, std::string> ReferenceProjector::project(std::size_t limit, std::int64_t now_ms,
                                                             const Faults& faults) {
  if (faults.read_changes) return fail("read_changes");
  const std::vector<Row> batch = read(cursor_, limit, false);
  if (batch.empty()) return sweep(limit, now_ms, faults);

  std::vector<ChangeSeq> consumed;
  for (const Row& row : batch) {
    if (apply(row, faults)) {
      if (memory_.failing == row.change_seq) memory_.failures = 0;
    } else {
      memory_.failures = memory_.failing == row.change_seq ? memory_.failures + 1 : 1;
      memory_.failing = row.change_seq;
      if (memory_.failures < max_attempts_ || faults.mark) break;
      set_bit(row.id, DeadLetterBit::feed, true);
      memory_.failures = 0;
    }
    consumed.push_back(row.change_seq);
  }
  if (consumed.empty()) return 0;
  if (faults.set_cursor) return fail("set_cursor");
  cursor_ = consumed.back();
  return consumed.size();
}

Result<std::size_t, std::string> ReferenceProjector::sweep(std::size_t limit, std::int64_t now_ms,
                                                           const Faults& faults) {
  if (static_cast<__int128_t>(now_ms) - memory_.last_sweep_ms < sweep_interval_ms_) return 0;
  memory_.last_sweep_ms = now_ms;
  if (faults.read_dead_letters) return fail("read_dead_letters");

  std::vector<Row> page = read(memory_.sweep_position, limit, true);
  if (page.empty()) page = read(ChangeSeq{0}, limit, true);
  const bool full = !page.empty() && page.size() == limit;
  memory_.sweep_position = full ? page.back().change_seq : ChangeSeq{0};

  std::size_t resolved = 0;
  for (const Row& row : page) {
    if (!apply(row, faults) || faults.clear) continue;
    set_bit(row.id, DeadLetterBit::feed, false);
    ++resolved;
  }
  return resolved;
}

std::vector<Row> ReferenceProjector::read(ChangeSeq after, std::size_t limit,
                                          bool dead_only) const {
  std::vector<Row> found;
  for (const Row& row : rows_) {
    if (dead_only && !row.has(DeadLetterBit::feed)) continue;
    if (row.change_seq > after && found.size() < limit) found.push_back(row);
  }
  return found;
}

bool ReferenceProjector::apply(const Row& row, const Faults& faults) {
  attempts_.push_back(row.change_seq);
  if (faults.apply.contains(row.id)) return false;
  Item& item = feed_[row.content.key];
  if (item.change_seq <= row.change_seq) item = {row.content.value, row.change_seq};
  return true;
}

std::vector<ChangeSeq> ReferenceProjector::take_attempts() { return std::exchange(attempts_, {}); }

}  // namespace derail::projector
