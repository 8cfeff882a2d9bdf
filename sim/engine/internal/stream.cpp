#include <derail/sim/engine/internal/stream.hpp>

#include <algorithm>
#include <utility>

namespace derail::detail {

void replace_separators(std::span<char> text) {
  static constexpr auto is_separator = [] {
    std::array<bool, 256> table{};
    for (const char separator : name_separators) table[separator] = true;
    return table;
  }();
  std::ranges::replace_if(text, [](unsigned char c) { return is_separator[c]; }, '-');
}

std::string StreamName::text() const {
  std::string whole(parts[0].text());
  for (std::size_t i = 1; i < parts.size(); ++i) {
    (whole += has_link && i == 2 ? '>' : '/') += parts[i].text();
  }
  return whole;
}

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
