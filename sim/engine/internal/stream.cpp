#include <derail/sim/engine/internal/stream.hpp>
#include <derail/sim/engine/text.hpp>

#include <algorithm>
#include <utility>

namespace derail::detail {

std::string label_text(std::string_view text) {
  std::string safe(trimmed(text));
  std::ranges::replace_if(
      safe, [](char c) { return name_separators.find(c) != std::string_view::npos; }, '-');
  return safe;
}

DrawCounts::Slot& DrawCounts::find_or_add(std::uint64_t key) {
  std::uint64_t at = key & mask_;
  for (; slots_[at].count != 0; at = (at + 1) & mask_) {
    if (slots_[at].key == key) return slots_[at];
  }
  if (2 * used_ >= slots_.size()) {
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
