#pragma once

#include <cstdint>
#include <vector>

namespace derail::detail {

/// How many draws each stream has made, by key.
class DrawCounts {
 public:
  /// The index of the stream's next draw.
  std::uint32_t take(std::uint64_t key) {
    std::uint32_t* const count = at_hand(key);
    return (count != nullptr ? *count : find_or_add(key).count)++;
  }

  /// The stream's count, if finding it needs no search.
  std::uint32_t* at_hand(std::uint64_t key) {
    Slot& home = slots_[key & mask_];
    return home.key == key ? &home.count : nullptr;
  }

 private:
  struct Slot {
    std::uint64_t key = 0;
    std::uint32_t count = 0;
  };

  Slot& find_or_add(std::uint64_t key);

  std::uint64_t mask_ = 15;
  std::vector<Slot> slots_ = std::vector<Slot>(mask_ + 1);
  std::size_t used_ = 0;
};

}  // namespace derail::detail
