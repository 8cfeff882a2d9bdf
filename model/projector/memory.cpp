#include <derail/assert.hpp>
#include <derail/model/projector/internal/rules.hpp>
#include <derail/model/projector/memory.hpp>

#include <algorithm>

namespace derail::projector {
namespace {

bool is_prunable(const Row& row) { return row.mask == 0 && row.content.final; }

}  // namespace

Stored<ChangeSeq> InMemoryHotStore::put(RowId id, Content content) {
  return write(ChangeSeq{++writes_}, id, std::move(content));
}

Stored<void> InMemoryHotStore::skip_through(ChangeSeq last) {
  writes_ = std::max(writes_, static_cast<std::uint64_t>(last));
  return {};
}

Stored<ChangeSeq> InMemoryHotStore::begin_write() {
  return *open_.insert(open_.end(), ChangeSeq{++writes_});
}

Stored<std::optional<ChangeSeq>> InMemoryHotStore::commit_write(ChangeSeq number, RowId id,
                                                                const Content& content) {
  if (open_.erase(number) == 0) return std::nullopt;
  const Row* const row = find(id);
  if (row != nullptr && row->change_seq > number) return std::nullopt;
  return write(number, id, content);
}

Stored<void> InMemoryHotStore::abort_write(ChangeSeq number) {
  open_.erase(number);
  return {};
}

Stored<Commits> InMemoryHotStore::commits() const {
  return Commits{highest_, {open_.begin(), open_.lower_bound(highest_)}};
}

ChangeSeq InMemoryHotStore::write(ChangeSeq number, RowId id, Content content) {
  DERAIL_ASSERT(rows_.size() == change_seqs_.size());
  DERAIL_SLOW_ASSERT(!rows_.contains(number));
  const auto [current, is_new] = change_seqs_.try_emplace(id, number);
  if (is_new) {
    index(rows_.emplace_hint(rows_.end(), number, Row{id, std::move(content), number})->second);
    highest_ = std::max(highest_, number);
    return number;
  }
  const auto old = rows_.find(current->second);
  DERAIL_ASSERT(old != rows_.end() && old->second.id == id);
  Row& row = old->second;
  if (!overwrites(content, row.content)) return row.change_seq;

  unindex(row);
  row.content = std::move(content);
  row.change_seq = current->second = number;
  auto node = rows_.extract(old);
  node.key() = number;
  index(rows_.insert(rows_.end(), std::move(node))->second);
  highest_ = std::max(highest_, number);
  return number;
}

Stored<Rows> InMemoryHotStore::read_changes(ChangeSeq after, std::size_t limit) const {
  const auto first = rows_.upper_bound(after);
  std::size_t count = 0;
  for (auto next = first; next != rows_.end() && count < limit; ++next) ++count;
  Rows page;
  page.reserve(count);
  for (auto next = first; page.size() < count; ++next) page.push_back(next->second);
  return page;
}

Stored<Rows> InMemoryHotStore::read_dead_letters(DeadLetterBit bit, ChangeSeq after,
                                                 std::size_t limit) const {
  Rows page;
  for (auto next = dead_letters_.upper_bound({bit, after});
       next != dead_letters_.end() && next->first == bit && page.size() < limit; ++next) {
    page.push_back(rows_.at(next->second));
    DERAIL_ASSERT(page.back().has(bit));
  }
  return page;
}

bool InMemoryHotStore::mark(RowId id, DeadLetterBit bit) {
  Row* row = find(id);
  if (row == nullptr) return false;
  set_mask(*row, row->mask | static_cast<std::uint32_t>(bit));
  return true;
}

bool InMemoryHotStore::clear(RowId id, DeadLetterBit bit, ChangeSeq applied) {
  Row* row = find(id);
  if (row == nullptr) return true;
  if (row->change_seq > applied) return false;
  set_mask(*row, row->mask & ~static_cast<std::uint32_t>(bit));
  return true;
}

Stored<std::size_t> InMemoryHotStore::prune(ChangeSeq watermark) {
  std::size_t deleted = 0;
  for (; !prunable_.empty() && *prunable_.begin() <= watermark; ++deleted) {
    const auto pruned = rows_.extract(*prunable_.begin());
    DERAIL_ASSERT(pruned && is_prunable(pruned.mapped()));
    change_seqs_.erase(pruned.mapped().id);
    prunable_.erase(prunable_.begin());
  }
  return deleted;
}

Row* InMemoryHotStore::find(RowId id) {
  const auto found = change_seqs_.find(id);
  return found == change_seqs_.end() ? nullptr : &rows_.at(found->second);
}

void InMemoryHotStore::set_mask(Row& row, std::uint32_t mask) {
  unindex(row);
  row.mask = mask;
  index(row);
}

void InMemoryHotStore::index(const Row& row) {
  for_each_bit(row.mask, [&](DeadLetterBit bit) { dead_letters_.emplace(bit, row.change_seq); });
  if (is_prunable(row)) prunable_.insert(prunable_.end(), row.change_seq);
}

void InMemoryHotStore::unindex(const Row& row) {
  DERAIL_SLOW_ASSERT(prunable_.contains(row.change_seq) == is_prunable(row));
  for_each_bit(row.mask, [&](DeadLetterBit bit) { dead_letters_.erase({bit, row.change_seq}); });
  if (is_prunable(row)) prunable_.erase(row.change_seq);
}

Stored<void> InMemoryFeed::apply(const Row& row) {
  Item& item = items_[row.content.key];
  if (row.change_seq < item.change_seq) return {};
  item.value = row.content.value;
  item.change_seq = row.change_seq;
  return {};
}

Stored<void> InMemoryFeed::set_cursor(ChangeSeq cursor) {
  cursor_ = std::max(cursor_, cursor);
  return {};
}

Stored<std::optional<Item>> InMemoryFeed::find(const std::string& key) const {
  const auto found = items_.find(key);
  return found == items_.end() ? std::optional<Item>() : found->second;
}

}  // namespace derail::projector
