#include <derail/model/broker/internal/buffer.hpp>
#include <derail/model/broker/internal/hash.hpp>
#include <derail/model/broker/internal/text.hpp>

#include <algorithm>
#include <utility>

namespace derail::broker::internal {

Buffer::Position Buffer::first_above(Cursor cursor) const {
  const auto found = std::ranges::partition_point(
      entries_, [&](const Entry& entry) { return entry.delivery.cursor <= cursor; });
  return begin_ + static_cast<Position>(found - entries_.begin());
}

std::optional<Cursor> Buffer::find(std::string_view id) const {
  if (empty() || is_blank(id)) return std::nullopt;
  const std::uint64_t id_hash = hash(id);
  Position position = newest_in_bucket_[id_hash & (newest_in_bucket_.size() - 1)];
  while (position >= begin_) {
    const Entry& entry = (*this)[position];
    if (entry.id_hash == id_hash && entry.delivery.event.id() == id) return entry.delivery.cursor;
    position = entry.earlier_in_bucket;
  }
  return std::nullopt;
}

void Buffer::push(Delivery delivery, Instant published) {
  if (2 * size() >= newest_in_bucket_.size()) {
    newest_in_bucket_.assign(std::max<std::size_t>(32, 2 * newest_in_bucket_.size()), 0);
    Position position = begin_;
    for (Entry& entry : entries_) link(entry, position++);
  }
  // Blank ids may repeat without limit, so they are spread out rather than left in one chain.
  const std::string_view id = delivery.event.id();
  const std::uint64_t id_hash = is_blank(id) ? end_ : hash(id);
  entries_.push_back({std::move(delivery), published, id_hash, 0});
  link(entries_.back(), end_++);
}

void Buffer::drop_until(Position position) {
  for (; begin_ < position; ++begin_) entries_.pop_front();
}

void Buffer::link(Entry& entry, Position position) {
  Position& newest = newest_in_bucket_[entry.id_hash & (newest_in_bucket_.size() - 1)];
  entry.earlier_in_bucket = std::exchange(newest, position);
}

}  // namespace derail::broker::internal
