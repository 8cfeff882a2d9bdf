#include <derail/model/broker/internal/buffer.hpp>
#include <derail/model/broker/internal/hash.hpp>
#include <derail/model/broker/internal/text.hpp>

#include <algorithm>
#include <utility>

namespace derail::broker::internal {
namespace {

std::uint8_t summary_of(std::uint64_t id_hash) {
  return static_cast<std::uint8_t>(1U << (id_hash >> 61) | 1U << (id_hash >> 58 & 7));
}

}  // namespace

Buffer::Position Buffer::first_above(Cursor cursor) const {
  const auto found = std::ranges::partition_point(
      entries_, [&](const Entry& entry) { return entry.delivery.cursor <= cursor; });
  return begin_ + static_cast<Position>(found - entries_.begin());
}

std::optional<Cursor> Buffer::find(std::string_view id) const {
  if (empty() || is_blank(id)) return std::nullopt;
  const std::uint64_t id_hash = hash(id);
  const Bucket bucket = buckets_[bucket_of(id_hash)];
  if ((bucket.summary & summary_of(id_hash)) != summary_of(id_hash)) return std::nullopt;
  for (Position position = bucket.newest; position >= begin_;) {
    const Entry& entry = (*this)[position];
    if (entry.id_hash == id_hash && entry.delivery.event.id() == id) return entry.delivery.cursor;
    position = entry.earlier_in_bucket;
  }
  return std::nullopt;
}

void Buffer::prefetch(std::string_view id) const {
  if (size() > 1024) __builtin_prefetch(&buckets_[bucket_of(hash(id))]);
}

void Buffer::push(Delivery delivery, Instant published) {
  if (size() == buckets_.size()) {
    buckets_.assign(std::max<std::size_t>(32, 4 * buckets_.size()), {});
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
  constexpr Position position_mask = (Position{1} << 56) - 1;
  Bucket& bucket = buckets_[bucket_of(entry.id_hash)];
  if (bucket.newest < begin_) bucket.summary = 0;
  bucket.summary |= summary_of(entry.id_hash);
  entry.earlier_in_bucket = bucket.newest;
  bucket.newest = position & position_mask;
}

}  // namespace derail::broker::internal
