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

  // A store to an address that is slow to find holds up all that follows it, so pushes are filed in
  // batches.
  void push(Event* event, std::uint64_t slot) {
    const std::uint64_t span = slot >> span_bits;
    __builtin_prefetch(&bucket_of(span));
    first_slot_ = std::min(first_slot_, span << span_bits);
    unfiled_[unfiled_count_++] = {Entry(event, slot), span};
    if (unfiled_count_ == unfiled_.size()) file();
  }

  /// Calls `take(event, slot)` for those of the first span that has any.
  void empty_first(auto take) {
    file();
    const std::uint64_t span = first_slot_ >> span_bits;
    const Bucket bucket = std::exchange(bucket_of(span), {});
    bucket.each_entry([&](Entry entry) { take(entry.event(), entry.slot_in(span)); });
    bucket_of(span + 1).each_entry([](Entry next) { __builtin_prefetch(next.event(), 1); });
    for (Chunk* chunk = bucket.newest; chunk != nullptr; chunk = chunk->older)
      free_.push_back(chunk);
    occupied_[(span & mask_) / 64] &= ~(std::uint64_t{1} << span % 64);
    find_first_after(span);
  }

 private:
  /// An event's address, with its place in the span in bits that no address uses. Sorting it then
  /// need not wait for the event's memory.
  class Entry {
   public:
    Entry() = default;
    Entry(Event* event, std::uint64_t slot)
        : bits_(std::bit_cast<std::uintptr_t>(event) / alignof(Event) * slots + slot % slots) {}

    [[nodiscard]] Event* event() const {
      return std::bit_cast<Event*>(bits_ / slots * alignof(Event));
    }
    [[nodiscard]] std::uint64_t slot_in(std::uint64_t span) const {
      return span * slots + bits_ % slots;
    }

   private:
    static constexpr std::uint64_t slots = 1 << span_bits;
    std::uint64_t bits_ = 0;
  };

  struct Unfiled {
    Entry entry;
    std::uint64_t span = 0;
  };

  struct Chunk {
    Chunk* older;
    std::array<Entry, 63> entries;  ///< Filled from the back.
  };

  struct Bucket {
    Chunk* newest = nullptr;
    std::size_t room = 0;

    void each_entry(auto visit) const {
      for (const Chunk* chunk = newest; chunk != nullptr; chunk = chunk->older) {
        for (const Entry entry : std::span(chunk->entries).subspan(chunk == newest ? room : 0))
          visit(entry);
      }
    }
  };

  Bucket& bucket_of(std::uint64_t span) { return buckets_[span & mask_]; }

  [[gnu::noinline]] void file() {
    const auto batch = std::span(unfiled_).first(std::exchange(unfiled_count_, 0));
    for (const auto [entry, span] : batch) {
      Bucket& bucket = bucket_of(span);
      if (bucket.room == 0) [[unlikely]]
        add_chunk(span);
      bucket.newest->entries[--bucket.room] = entry;
    }
  }

  [[gnu::noinline]] void add_chunk(std::uint64_t span) {
    if (free_.empty()) free_.push_back(&chunks_.emplace_back());
    Bucket& bucket = bucket_of(span);
    free_.back()->older = bucket.newest;
    bucket = {free_.back(), free_.back()->entries.size()};
    free_.pop_back();
    occupied_[(span & mask_) / 64] |= std::uint64_t{1} << span % 64;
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
  std::size_t unfiled_count_ = 0;
  std::array<Unfiled, 32> unfiled_{};
  std::vector<Bucket> buckets_;
  std::vector<std::uint64_t> occupied_;
  std::deque<Chunk> chunks_;
  std::vector<Chunk*> free_;
};

}  // namespace derail::detail
