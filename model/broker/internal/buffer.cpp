#include <derail/model/broker/internal/buffer.hpp>
#include <derail/model/broker/internal/hash.hpp>
#include <derail/model/broker/internal/text.hpp>

#include <algorithm>

namespace derail::broker::internal {
namespace {

std::uint8_t summary_of(std::uint64_t id_hash) {
  return static_cast<std::uint8_t>(1U << (id_hash >> 61) | 1U << (id_hash >> 58 & 7));
}

}  // namespace

Buffer::Position Buffer::first_above(Cursor cursor) const {
  const auto found =
      std::partition_point(entries_.begin(), entries_.end(),
                           [&](const Entry& entry) { return entry.delivery.cursor <= cursor; });
  return begin_ + static_cast<Position>(found - entries_.begin());
}

Buffer::Id Buffer::prepare(std::string_view id) const {
  // Blank ids may repeat without limit, so they are spread out rather than left in one chain.
  const std::uint64_t id_hash = is_blank(id) ? end_ : hash(id);
  if (!empty()) __builtin_prefetch(&buckets_[bucket_of(id_hash)]);
  return {id, id_hash};
}

const Delivery* Buffer::find(const Id& id) const {
  if (empty() || is_blank(id.text)) return nullptr;
  const Bucket bucket = buckets_[bucket_of(id.hash)];
  if ((bucket.summary & summary_of(id.hash)) != summary_of(id.hash)) return nullptr;
  for (Position position = bucket.newest; position >= begin_;) {
    const Entry& entry = (*this)[position];
    if (entry.id_hash == id.hash && entry.delivery.event.id() == id.text) return &entry.delivery;
    position = entry.earlier_in_bucket;
  }
  return nullptr;
}

void Buffer::push(Cursor cursor, const Event& event, const Id& id, Instant published) {
  if (size() == buckets_.size()) {
    buckets_.assign(std::max<std::size_t>(32, 4 * buckets_.size()), {});
    Position position = begin_;
    for (Entry& entry : entries_) link(entry, position++);
  }
  entries_.push_back({{cursor, event}, published, id.hash, 0});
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
