#pragma once

#include <derail/sim/engine/internal/event.hpp>

#include <array>
#include <bit>
#include <cstdint>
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
  void push(Event* event) {
    event->arrival = arrivals_++;
    ++size_;
    ++delays_by_width_[std::bit_width(ticks(event) - last_popped_)];
    place(event);
    if (arrivals_ == next_review_) [[unlikely]]
      retune();
  }

  /// Removes all events of the earliest instant, and gives them as a list in arrival order.
  /// The queue must not be empty.
  Event* pop_instant() {
    if (in_wheel_ == 0 || !open_.empty()) [[unlikely]]
      return merge_instant();
    const std::uint64_t bucket = next_bucket();
    const std::uint64_t slot = cursor_ + ((bucket - cursor_) & mask_);
    if (slot > heap_slot_) [[unlikely]]
      return merge_instant();
    cursor_ = slot;
    Event* const first = take_bucket(bucket);
    if (first->next != nullptr || slot == heap_slot_) [[unlikely]] {
      open(first);
      return merge_instant();
    }
    --in_wheel_;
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

  static std::uint64_t ticks(const Event* event) {
    return static_cast<std::uint64_t>(event->time.time_since_epoch().count());
  }
  static std::uint64_t bit(std::uint64_t position) { return std::uint64_t{1} << (position & 63); }

  void place(Event* event) {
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
    ++in_wheel_;
  }

  // Whether the next event shares a word with the cursor is a coin toss, so this uses masks
  // where a branch would mispredict.
  [[nodiscard]] std::uint64_t next_bucket() const {
    const std::uint64_t start = cursor_ & mask_;
    const std::uint64_t word = start >> 6;
    const std::uint64_t here = occupied_[word] & -bit(start);
    const std::uint64_t here_is_empty = here == 0;
    const std::uint64_t words = occupied_words_[word >> 6] & -(bit(word) << here_is_empty);
    if (words == 0) [[unlikely]]
      return first_bucket_after_group(word >> 6);
    const std::uint64_t found = (word & ~std::uint64_t{63}) + std::countr_zero(words);
    return (found << 6) + std::countr_zero(here | (occupied_[found] & -here_is_empty));
  }

  [[nodiscard]] std::uint64_t first_bucket_after_group(std::uint64_t group) const {
    do {
      group = (group + 1) & (mask_ >> 12);
    } while (occupied_words_[group] == 0);
    const std::uint64_t word = (group << 6) + std::countr_zero(occupied_words_[group]);
    return (word << 6) + std::countr_zero(occupied_[word]);
  }

  Event* take_bucket(std::uint64_t bucket) {
    Event* const first = heads_[bucket];
    heads_[bucket] = nullptr;
    const std::uint64_t rest = occupied_[bucket >> 6] &= ~bit(bucket);
    occupied_words_[bucket >> 12] &= ~(std::uint64_t{rest == 0} << ((bucket >> 6) & 63));
    return first;
  }

  void open(Event* bucket);
  Event* merge_instant();
  void push_heap(Event* event);
  Event* pop_heap();
  void resize(std::uint64_t bucket_bits, std::uint64_t shift);
  void retune();

  std::uint64_t shift_ = 0;   // A bucket spans 2^shift_ nanoseconds.
  std::uint64_t mask_ = 0;    // The number of buckets, less one.
  std::uint64_t cursor_ = 0;  // The wheel holds only the mask_ slots after this one.
  std::uint64_t heap_slot_ = UINT64_MAX;
  std::uint64_t last_popped_ = 0;
  std::uint64_t arrivals_ = 0;
  std::uint64_t next_review_;
  std::size_t size_ = 0;
  std::size_t in_wheel_ = 0;
  std::vector<Event*> heads_;
  std::vector<std::uint64_t> occupied_;
  std::vector<std::uint64_t> occupied_words_;
  std::vector<Entry> open_;  // What is left of the cursor's bucket, latest first.
  std::vector<Entry> heap_;
  std::array<std::uint32_t, 65> delays_by_width_{};
};

}  // namespace derail::detail
