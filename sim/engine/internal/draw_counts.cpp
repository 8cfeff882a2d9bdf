#include <derail/sim/engine/internal/draw_counts.hpp>

#include <utility>

namespace derail::detail {

DrawCounts::Slot& DrawCounts::find_or_add(std::uint64_t key) {
  std::uint64_t at = key & mask_;
  for (; slots_[at].count != 0; at = (at + 1) & mask_) {
    if (slots_[at].key == key) return slots_[at];
  }
  if (4 * used_ >= slots_.size()) {
    const auto old = std::exchange(slots_, std::vector<Slot>(4 * slots_.size()));
    mask_ = slots_.size() - 1;
    used_ = 0;
    for (const Slot& slot : old) {
      if (slot.count != 0) find_or_add(slot.key).count = slot.count;
    }
    return find_or_add(key);
  }
  ++used_;
  slots_[at].key = key;
  return slots_[at];
}

}  // namespace derail::detail
