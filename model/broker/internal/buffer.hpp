#pragma once

#include <derail/model/broker/broker.hpp>
#include <derail/model/broker/clock.hpp>

#include <boost/container/deque.hpp>

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace derail::broker::internal {

/// One type's retained events, oldest first, with a look-up by id.
class Buffer {
 public:
  /// Counts the events ever pushed, from 1. Unlike a cursor it has no gaps.
  using Position = std::uint64_t;

  /// A position less `link_base_`.
  using Link = std::uint32_t;

  /// The most events that it can hold, with room to spare for as many links again.
  static constexpr std::size_t max_size = std::size_t{1} << 31;

  /// An event's id, hashed once for all the calls of one publish.
  struct Id {
    std::string_view text;
    std::uint32_t hash;
  };

  struct Entry {
    Delivery delivery;
    Instant published;
    std::uint32_t id_hash;
    Link earlier_in_bucket;
  };

  /// A std::deque would allocate for every ten entries, and divide at every look-up.
  using Entries =
      boost::container::deque<Entry, void,
                              boost::container::deque_options_t<boost::container::block_size<64>>>;

  bool empty() const { return begin_ == end_; }
  std::size_t size() const { return end_ - begin_; }
  Position begin() const { return begin_; }
  Position end() const { return end_; }
  const Entry& front() const { return entries_.front(); }
  const Entry& operator[](Position position) const { return entries_[position - begin_]; }

  /// For a walk, which is cheaper than a look-up of each position.
  Entries::const_iterator at(Position position) const { return entries_.nth(position - begin_); }

  Position first_above(Cursor cursor) const;

  /// Also starts loading what `find` will read, which in a large buffer is never in the cache.
  Id prepare(std::string_view id) const;

  /// The event with this id, or null. A blank id is never found.
  const Delivery* find(const Id& id) const;

  /// Cursors must rise, and the size stay within `max_size`.
  void push(Cursor cursor, const Event& event, const Id& id, Instant published);
  void drop_until(Position position);

 private:
  /// The head of a chain of entries, from newest to oldest. A chain ends at the first position
  /// that has left the buffer, so dropping an event needs no upkeep here.
  struct Bucket {
    Link newest = 0;
    /// A Bloom filter of the chain's ids, which spares most new ids a walk through cold memory.
    std::uint32_t summary = 0;
  };

  std::size_t bucket_of(std::uint32_t id_hash) const { return id_hash & (buckets_.size() - 1); }
  /// Builds the chains afresh, in so many buckets.
  void relink(std::size_t buckets);
  void link(Entry& entry, Position position);

  Entries entries_;
  Position begin_ = 1;
  Position end_ = 1;
  Position link_base_ = 0;
  std::vector<Bucket> buckets_;
};

}  // namespace derail::broker::internal
