#pragma once

#include <derail/sim/engine/internal/event.hpp>

#include <array>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

namespace derail::detail {

class FarWheel;

/// Events by time, then arrival.
///
/// A sliding wheel of mostly empty buckets takes the common delays in constant time, and a heap
/// takes those too short or too long for it. A wheel that would outgrow the processor's cache gets
/// a second level. It resizes itself to the delays it is given, which affects speed and never
/// order.
class EventQueue {
 public:
  EventQueue();
  ~EventQueue();

  [[nodiscard]] std::size_t size() const { return arrivals_ - departures_; }

  /// `event->time` must not be before the last instant popped.
  [[gnu::always_inline]] void push(Event* event) {
    event->arrival = arrivals_++;
    if (arrivals_ > first_sampled_) [[unlikely]]
      return push_as_sample(event);
    place(event, true);
  }

  /// Removes all events of the earliest instant, and gives them as a list in arrival order.
  /// The queue must not be empty.
  [[gnu::always_inline]] Event* pop_instant() {
    if (Event* const event = front_) {
      front_ = nullptr;
      const std::uint64_t slot = ticks(event) >> shift_;
      if (slot < next_slot_ && slot < first_off_wheel_) [[likely]] {
        cursor_ = slot;
        return alone(event);
      }
      place_behind(event);
    }
    if (next_slot_ >= first_off_wheel_) [[unlikely]]
      return pop_with_care();
    Event* const first = take_next_bucket();
    if (first->next != nullptr) [[unlikely]]
      return open(first);
    return alone(first);
  }

  /// Removes every event. Those that are put back must keep this order.
  std::vector<Event*> take_all();

  /// Puts back an event from take_all, keeping its place among ties.
  void put_back(Event* event) {
    --departures_;
    place(event);
  }

 private:
  struct Entry {
    std::uint64_t time;
    std::uint64_t arrival;
    Event* event;

    // As one number, which takes no branch.
    bool operator>(const Entry& other) const {
      return (__uint128_t{time} << 64 | arrival) > (__uint128_t{other.time} << 64 | other.arrival);
    }
  };

  static constexpr std::uint64_t most_bucket_bits = 16;

  static std::uint64_t ticks(const Event* event) {
    return static_cast<std::uint64_t>(event->time.time_since_epoch().count());
  }
  static std::uint64_t bit(std::uint64_t position) { return std::uint64_t{1} << (position & 63); }
  static std::uint64_t lowest_bit(std::uint64_t bits) {
    return static_cast<unsigned>(__builtin_ctzll(bits));
  }

  [[gnu::always_inline]] Event* alone(Event* popped) {
    ++departures_;
    last_popped_ = ticks(popped);
    return popped;
  }

  [[gnu::always_inline]] void place(Event* event, bool may_lead = false) {
    const std::uint64_t slot = ticks(event) >> shift_;
    if (slot - cursor_ - 1 >= reach_) [[unlikely]]
      return place_off_wheel(event, slot);
    // A branch, not a minimum: while it is predicted, the next pop need not wait for this push.
    if (slot < next_slot_) {
      if (may_lead && front_ == nullptr) {
        event->next = nullptr;
        front_ = event;
        return;
      }
      next_slot_ = slot;
    }
    const std::uint64_t bucket = slot & mask_;
    event->next = std::exchange(heads_[bucket], event);
    occupied_[bucket >> 6] |= bit(bucket);
    occupied_words_[bucket >> 12] |= bit(bucket >> 6);
  }

  // Looks ahead at once, so that finding and fetching the next event overlaps with running this.
  // Whether that one shares a word of the bitmap with this is a coin toss, so it takes no branch.
  [[gnu::always_inline]] Event* take_next_bucket() {
    const std::uint64_t slot = cursor_ = next_slot_;
    const std::uint64_t bucket = slot & mask_;
    const std::uint64_t word = bucket >> 6;
    Event* const first = std::exchange(heads_[bucket], nullptr);
    const std::uint64_t rest = occupied_[word] &= occupied_[word] - 1;
    const std::uint64_t group = occupied_words_[word >> 6] ^= std::uint64_t{rest == 0}
                                                              << (word & 63);
    const std::uint64_t words = group >> (word & 63);
    if (words == 0) [[unlikely]] {
      find_next_slot_after_group(word >> 6);
      return first;
    }
    const std::uint64_t found = word + lowest_bit(words);
    next_slot_ = slot - bucket + (found << 6) + lowest_bit(occupied_[found]);
    return first;
  }

  [[gnu::always_inline]] void find_next_slot_after_group(std::uint64_t start) {
    next_slot_ = UINT64_MAX;
    std::uint64_t group = start;
    do {
      group = (group + 1) & (mask_ >> 12);
      if (occupied_words_[group] == 0) continue;
      const std::uint64_t word = (group << 6) + lowest_bit(occupied_words_[group]);
      next_slot_ = cursor_ + (((word << 6) + lowest_bit(occupied_[word]) - cursor_) & mask_);
      return;
    } while (group != start);
  }

  void push_as_sample(Event* event);
  void place_behind(Event* event);
  void place_off_wheel(Event* event, std::uint64_t slot);
  void push_heap(Event* event, std::uint64_t slot);
  void bring_first_span_near();
  Event* pop_with_care();
  Event* open(Event* bucket);
  Event* merge_instant();
  [[nodiscard]] std::uint64_t heap_slot() const;
  [[nodiscard]] std::uint64_t far_slot() const;
  void find_first_off_wheel();
  void resize(std::uint64_t bits, std::uint64_t shift);
  void retune();

  std::uint64_t shift_ = 0;   // A slot spans 2^shift_ nanoseconds.
  std::uint64_t mask_ = 0;    // The number of buckets, less one.
  std::uint64_t cursor_ = 0;  // The wheel holds only the reach_ slots after this one,
  std::uint64_t reach_ = 0;   // which stop short of the cursor's own word of the bitmap.
  std::uint64_t next_slot_ = UINT64_MAX;        // The earliest in the wheel.
  std::uint64_t first_off_wheel_ = UINT64_MAX;  // No event elsewhere is earlier.
  Event* front_ = nullptr;  // Ahead of the wheel when it was pushed, so it may never enter it.
  std::uint64_t last_popped_ = 0;
  std::uint64_t arrivals_ = 0;
  std::uint64_t departures_ = 0;
  std::uint64_t first_sampled_;  // The delays from this arrival on decide the next tuning.
  std::vector<Event*> heads_;
  std::vector<std::uint64_t> occupied_;
  std::array<std::uint64_t, (1 << most_bucket_bits) / 64 / 64> occupied_words_{};

  EventList due_at_once_;    // Pushed with no delay.
  std::vector<Entry> open_;  // What is left of the cursor's bucket, latest first.
  std::vector<Entry> heap_;
  std::unique_ptr<FarWheel> far_;
  std::uint64_t bits_ = 0;  // The two levels together reach 2^bits_ slots.
  std::array<std::uint32_t, 65> delays_by_width_{};
};

}  // namespace derail::detail
