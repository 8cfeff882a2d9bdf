#include <derail/assert.hpp>
#include <derail/model/broker/internal/buffer.hpp>
#include <derail/model/broker/internal/hash.hpp>
#include <derail/model/broker/internal/text.hpp>

#include <algorithm>
#include <bit>
#include <limits>

namespace derail::broker::internal {
namespace {

/// Three bits, chosen by a product so that they depend on more than the bucket's own bits.
std::uint32_t summary_of(std::uint32_t id_hash) {
  const std::uint32_t mixed = id_hash * 0x9e3779b1;
  return 1U << (mixed >> 27) | 1U << (mixed >> 22 & 31) | 1U << (mixed >> 17 & 31);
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
  const auto id_hash = static_cast<std::uint32_t>(is_blank(id) ? end_ : hash(id));
  if (!empty()) __builtin_prefetch(&buckets_[bucket_of(id_hash)]);
  return {id, id_hash};
}

const Delivery* Buffer::find(const Id& id) const {
  if (empty() || is_blank(id.text)) return nullptr;
  const Bucket bucket = buckets_[bucket_of(id.hash)];
  if ((bucket.summary & summary_of(id.hash)) != summary_of(id.hash)) return nullptr;
  for (Position position = link_base_ + bucket.newest; position >= begin_;) {
    const Entry& entry = (*this)[position];
    if (entry.id_hash == id.hash && entry.delivery.event.id() == id.text) return &entry.delivery;
    position = link_base_ + entry.earlier_in_bucket;
  }
  return nullptr;
}

void Buffer::push(Cursor cursor, const Event& event, const Id& id, Instant published) {
  DERAIL_SLOW_ASSERT(size() == entries_.size() && size() < max_size);
  DERAIL_SLOW_ASSERT(empty() || entries_.back().delivery.cursor < cursor);
  if (size() == buckets_.size()) {
    relink(std::max<std::size_t>(32, 4 * buckets_.size()));
  } else if (end_ - link_base_ > std::numeric_limits<Link>::max()) {
    relink(buckets_.size());
  }
  entries_.push_back({{cursor, event}, published, id.hash, 0});
  link(entries_.back(), end_++);
}

void Buffer::drop_until(Position position) {
  DERAIL_ASSERT(position <= end_);
  for (; begin_ < position; ++begin_) entries_.pop_front();
}

void Buffer::relink(std::size_t buckets) {
  // `bucket_of` masks a hash, which needs a power of two.
  DERAIL_ASSERT(std::has_single_bit(buckets) && buckets > size());
  buckets_.assign(buckets, {});
  link_base_ = begin_ - 1;
  Position position = begin_;
  for (Entry& entry : entries_) link(entry, position++);
}

void Buffer::link(Entry& entry, Position position) {
  Bucket& bucket = buckets_[bucket_of(entry.id_hash)];
  if (link_base_ + bucket.newest < begin_) bucket.summary = 0;
  bucket.summary |= summary_of(entry.id_hash);
  entry.earlier_in_bucket = bucket.newest;
  bucket.newest = static_cast<Link>(position - link_base_);
}

}  // namespace derail::broker::internal
