#pragma once

#include <derail/sim/engine/internal/event.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <deque>
#include <span>
#include <utility>
#include <vector>

namespace derail::detail {

/// The second level of a large EventQueue. Each bucket spans many of the first level's slots, and
/// lists its events in small arrays, so that they can be fetched from memory many at a time.
class FarWheel {
 public:
  /// A bucket spans 2^span_bits slots.
  static constexpr std::uint64_t span_bits = 12;

  /// A power of two, from 64.
  explicit FarWheel(std::size_t buckets)
      : mask_(buckets - 1), buckets_(buckets), occupied_(buckets / 64) {}

  /// No event here is before this slot. The largest if there is none.
  [[nodiscard]] std::uint64_t first_slot() const { return first_slot_; }

  /// Whether a slot lies after the span of `cursor`, and not too far after.
  [[nodiscard]] bool reaches(std::uint64_t slot, std::uint64_t cursor) const {
    return (slot >> span_bits) - (cursor >> span_bits) - 1 < mask_;
  }

  void push(Event* event, std::uint64_t slot) {
    const std::uint64_t span = slot >> span_bits;
    Bucket& bucket = buckets_[span & mask_];
    if (bucket.room == 0) [[unlikely]]
      add_chunk(span);
    bucket.newest->events[--bucket.room] = event;
  }

  /// Hands over the events of the first span that has any.
  void empty_first(auto take) {
    const std::uint64_t span = first_slot_ >> span_bits;
    const Bucket bucket = std::exchange(buckets_[span & mask_], {});
    bucket.each_event([](Event* event) { __builtin_prefetch(event, 1); });
    bucket.each_event(take);
    for (Chunk* chunk = bucket.newest; chunk != nullptr; chunk = chunk->older)
      free_.push_back(chunk);
    occupied_[(span & mask_) / 64] &= ~(std::uint64_t{1} << span % 64);
    find_first_after(span);
  }

 private:
  struct Chunk {
    Chunk* older;
    std::array<Event*, 31> events;  ///< Filled from the back.
  };

  struct Bucket {
    Chunk* newest = nullptr;
    std::size_t room = 0;

    void each_event(auto visit) const {
      for (const Chunk* chunk = newest; chunk != nullptr; chunk = chunk->older) {
        for (Event* event : std::span(chunk->events).subspan(chunk == newest ? room : 0))
          visit(event);
      }
    }
  };

  [[gnu::noinline]] void add_chunk(std::uint64_t span) {
    if (free_.empty()) free_.push_back(&chunks_.emplace_back());
    Bucket& bucket = buckets_[span & mask_];
    free_.back()->older = bucket.newest;
    bucket = {free_.back(), free_.back()->events.size()};
    free_.pop_back();
    occupied_[(span & mask_) / 64] |= std::uint64_t{1} << span % 64;
    first_slot_ = std::min(first_slot_, span << span_bits);
  }

  void find_first_after(std::uint64_t emptied) {
    first_slot_ = UINT64_MAX;
    for (std::uint64_t span = emptied; span <= emptied + mask_; span = (span | 63) + 1) {
      const std::uint64_t later = occupied_[(span & mask_) / 64] >> span % 64;
      if (later == 0) continue;
      first_slot_ = (span + std::countr_zero(later)) << span_bits;
      return;
    }
  }

  std::uint64_t mask_;
  std::uint64_t first_slot_ = UINT64_MAX;
  std::vector<Bucket> buckets_;
  std::vector<std::uint64_t> occupied_;
  std::deque<Chunk> chunks_;
  std::vector<Chunk*> free_;
};

}  // namespace derail::detail
