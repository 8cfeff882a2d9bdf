#pragma once

#include <derail/model/broker/broker.hpp>
#include <derail/model/broker/clock.hpp>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string_view>
#include <vector>

namespace derail::broker::internal {

/// One type's retained events, oldest first, with a look-up by id.
class Buffer {
 public:
  /// Counts the events ever pushed, from 1. Unlike a cursor it has no gaps.
  using Position = std::uint64_t;

  struct Entry {
    Delivery delivery;
    Instant published;
    std::uint64_t id_hash;
    Position earlier_in_bucket;
  };

  bool empty() const { return begin_ == end_; }
  std::size_t size() const { return end_ - begin_; }
  Position begin() const { return begin_; }
  Position end() const { return end_; }
  const Entry& front() const { return entries_.front(); }
  const Entry& operator[](Position position) const { return entries_[position - begin_]; }

  Position first_above(Cursor cursor) const;

  /// Where the event with this id is. A blank id is never found.
  std::optional<Cursor> find(std::string_view id) const;

  /// Starts loading what `find(id)` will read, which in a large buffer is never in the cache.
  void prefetch(std::string_view id) const;

  /// Cursors must rise.
  void push(Delivery delivery, Instant published);
  void drop_until(Position position);

 private:
  /// The head of a chain of entries, from newest to oldest. A chain ends at the first position
  /// that has left the buffer, so dropping an event needs no upkeep here.
  struct Bucket {
    Position newest : 56 = 0;
    /// A Bloom filter of the chain's ids, which spares most new ids a walk through cold memory.
    std::uint64_t summary : 8 = 0;
  };

  std::size_t bucket_of(std::uint64_t id_hash) const { return id_hash & (buckets_.size() - 1); }
  void link(Entry& entry, Position position);

  std::deque<Entry> entries_;
  Position begin_ = 1;
  Position end_ = 1;
  std::vector<Bucket> buckets_;
};

}  // namespace derail::broker::internal
