#include <derail/model/projector/reference.hpp>

#include <utility>

namespace derail::projector {

void ReferenceProjector::store(Row row) {
  all_[row.change_seq] = row.id;
  if (row.has(DeadLetterBit::feed)) dead_letters_[row.change_seq] = row.id;
  if (row.content.final && row.mask == 0) final_and_unmarked_[row.change_seq] = row.id;
  rows_.emplace(row.id, std::move(row));
}

std::optional<Row> ReferenceProjector::take(RowId id) {
  const auto found = rows_.extract(id);
  if (!found) return std::nullopt;
  for (View* view : {&all_, &dead_letters_, &final_and_unmarked_}) {
    view->erase(found.mapped().change_seq);
  }
  return std::move(found.mapped());
}

ChangeSeq ReferenceProjector::put(RowId id, Content content) {
  Row row{id, std::move(content), ChangeSeq{++writes_}};
  if (const std::optional<Row> old = take(id)) {
    row.content.final = row.content.final || old->content.final;
    row.mask = old->mask;
    if (row.content == old->content) row.change_seq = old->change_seq;
  }
  store(row);
  return row.change_seq;
}

bool ReferenceProjector::set_bit(RowId id, DeadLetterBit bit, bool set) {
  std::optional<Row> row = take(id);
  if (!row) return !set;
  if (row->has(bit) != set) row->mask ^= static_cast<std::uint32_t>(bit);
  store(std::move(*row));
  return true;
}

std::size_t ReferenceProjector::prune(std::optional<ChangeSeq> peer_cursor) {
  const std::size_t before = rows_.size();
  while (!final_and_unmarked_.empty()) {
    const auto [change_seq, id] = *final_and_unmarked_.begin();
    if (change_seq > cursor_ || (peer_cursor && change_seq > *peer_cursor)) break;
    take(id);
  }
  return before - rows_.size();
}

Result<std::size_t, std::string> ReferenceProjector::project(std::size_t limit, std::int64_t now_ms,
                                                             const Faults& faults) {
  if (faults.read_changes) return fail("read_changes");
  const std::vector<Row> batch = read(all_, cursor_, limit);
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

  std::vector<Row> page = read(dead_letters_, memory_.sweep_position, limit);
  if (page.empty()) page = read(dead_letters_, ChangeSeq{0}, limit);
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

std::vector<Row> ReferenceProjector::read(const View& view, ChangeSeq after,
                                          std::size_t limit) const {
  std::vector<Row> found;
  for (auto next = view.upper_bound(after); next != view.end() && found.size() < limit; ++next) {
    found.push_back(rows_.at(next->second));
  }
  return found;
}

std::vector<Row> ReferenceProjector::rows() const { return read(all_, ChangeSeq{0}, all_.size()); }

bool ReferenceProjector::apply(const Row& row, const Faults& faults) {
  attempts_.push_back(row.change_seq);
  if (faults.apply.contains(row.id)) return false;
  Item& item = feed_[row.content.key];
  if (item.change_seq <= row.change_seq) item = {row.content.value, row.change_seq};
  return true;
}

std::vector<ChangeSeq> ReferenceProjector::take_attempts() { return std::exchange(attempts_, {}); }

}  // namespace derail::projector
