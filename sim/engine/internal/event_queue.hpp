#pragma once

#include <derail/sim/engine/internal/event.hpp>

#include <array>
#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

namespace derail::detail {

/// Events by time, then arrival.
///
/// A sliding wheel of mostly empty buckets takes the common delays in constant time, and a heap
/// takes those too short or too long for it. The wheel resizes itself to the delays it is given.
/// Its tuning affects speed only, never order.
class EventQueue {
 public:
  EventQueue();

  [[nodiscard]] std::size_t size() const { return size_; }

  /// `event->time` must not be before the last instant popped.
  [[gnu::always_inline]] void push(Event* event) {
    event->arrival = arrivals_++;
    ++size_;
    if (arrivals_ > plain_until_) [[unlikely]]
      return push_with_care(event);
    place(event);
  }

  /// Removes all events of the earliest instant, and gives them as a list in arrival order.
  /// The queue must not be empty.
  [[gnu::always_inline]] Event* pop_instant() {
    if (staged_slot_ <= next_slot_) [[unlikely]]
      place_staged();
    const std::uint64_t slot = next_slot_;
    if (slot > heap_slot_ || !open_.empty()) [[unlikely]]
      return merge_instant();
    Event* const first = take_next_bucket();
    if (first->next != nullptr || slot == heap_slot_) [[unlikely]]
      return open(first);
    --size_;
    last_popped_ = ticks(first);
    return first;
  }

  /// Removes every event, in no particular order.
  std::vector<Event*> take_all();

  /// Puts back an event from take_all, keeping its place among ties.
  void put_back(Event* event) {
    ++size_;
    place(event);
  }

 private:
  struct Entry {
    std::uint64_t time;
    std::uint64_t arrival;
    Event* event;

    bool operator>(const Entry& other) const {
      return time != other.time ? time > other.time : arrival > other.arrival;
    }
  };

  /// A wheel with more buckets than this, and its events, fall out of the processor's cache.
  static constexpr std::uint64_t cached_buckets = 1 << 16;

  static std::uint64_t ticks(const Event* event) {
    return static_cast<std::uint64_t>(event->time.time_since_epoch().count());
  }
  static std::uint64_t bit(std::uint64_t position) { return std::uint64_t{1} << (position & 63); }

  [[gnu::always_inline]] void place(Event* event) {
    const std::uint64_t slot = ticks(event) >> shift_;
    if (slot - cursor_ - 1 >= mask_) [[unlikely]] {
      push_heap(event);
      return;
    }
    const std::uint64_t bucket = slot & mask_;
    event->next = heads_[bucket];
    heads_[bucket] = event;
    occupied_[bucket >> 6] |= bit(bucket);
    occupied_words_[bucket >> 12] |= bit(bucket >> 6);
    // A branch, not a minimum: while it is predicted, the next pop need not wait for this push.
    if (slot < next_slot_) {
      next_slot_ = slot;
      asm volatile("");
    }
  }

  // Looks ahead at once, so that finding and fetching the next event overlaps with running this.
  [[gnu::always_inline]] Event* take_next_bucket() {
    cursor_ = next_slot_;
    const std::uint64_t bucket = cursor_ & mask_;
    const std::uint64_t word = bucket >> 6;
    Event* const first = std::exchange(heads_[bucket], nullptr);
    const std::uint64_t rest = occupied_[word] &= ~bit(bucket);
    const std::uint64_t group = occupied_words_[word >> 6] &=
        ~(std::uint64_t{rest == 0} << (word & 63));

    // Whether the next event shares this word is a coin toss, so masks stand in for a branch.
    const std::uint64_t here = rest & -bit(bucket);
    const std::uint64_t here_is_empty = here == 0;
    const std::uint64_t words = group & -(bit(word) << here_is_empty);
    if (words == 0) [[unlikely]] {
      find_next_slot_after_group(word >> 6);
      return first;
    }
    const std::uint64_t found = (word & ~std::uint64_t{63}) + __builtin_ctzll(words);
    const std::uint64_t next =
        (found << 6) + __builtin_ctzll(here | (occupied_[found] & -here_is_empty));
    next_slot_ = cursor_ + (next - bucket);
    __builtin_prefetch(heads_[next]);
    return first;
  }

  [[gnu::always_inline]] void find_next_slot_after_group(std::uint64_t start) {
    next_slot_ = UINT64_MAX;
    std::uint64_t group = start;
    do {
      group = (group + 1) & (mask_ >> 12);
      if (occupied_words_[group] == 0) continue;
      const std::uint64_t word = (group << 6) + __builtin_ctzll(occupied_words_[group]);
      next_slot_ = cursor_ + (((word << 6) + __builtin_ctzll(occupied_[word]) - cursor_) & mask_);
      return;
    } while (group != start);
  }

  void push_with_care(Event* event);
  void stage(Event* event);
  void place_staged();
  Event* open(Event* bucket);
  Event* merge_instant();
  void push_heap(Event* event);
  Event* pop_heap();
  void resize(std::uint64_t bucket_bits, std::uint64_t shift);
  void retune();

  std::uint64_t shift_ = 0;                 // A bucket spans 2^shift_ nanoseconds.
  std::uint64_t mask_ = 0;                  // The number of buckets, less one.
  std::uint64_t cursor_ = 0;                // The wheel holds only the mask_ slots after this one.
  std::uint64_t next_slot_ = UINT64_MAX;    // The earliest in the wheel,
  std::uint64_t heap_slot_ = UINT64_MAX;    // and in the heap.
  std::uint64_t staged_slot_ = UINT64_MAX;  // No staged event is earlier.
  std::uint64_t last_popped_ = 0;
  std::uint64_t arrivals_ = 0;
  std::uint64_t next_review_;
  std::uint64_t plain_until_;  // Later arrivals are sampled for the review, or staged.
  std::size_t size_ = 0;
  std::vector<Event*> heads_;
  std::vector<std::uint64_t> occupied_;
  std::vector<std::uint64_t> occupied_words_;
  std::vector<Entry> open_;  // What is left of the cursor's bucket, latest first.
  std::vector<Entry> heap_;
  std::array<Event*, 8> staged_{};
  std::uint64_t fetched_word_ = 0;
  std::array<std::uint32_t, 65> delays_by_width_{};
};

}  // namespace derail::detail
