#pragma once

#include <derail/sim/engine/label.hpp>

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace derail::detail {

/// `text` as one part of a stream's name: trimmed, and with dashes for separators.
std::string label_text(std::string_view text);

/// The name of a stream of decisions. A search needs only its key; the text is put together
/// when a decision is recorded.
class Stream {
 public:
  explicit Stream(const Label& first) { append(first); }

  [[nodiscard, gnu::always_inline]] Stream operator/(const Label& part) const {
    Stream longer = *this;
    longer.append(part);
    return longer;
  }

  /// `from>to`, the name of a link.
  [[nodiscard, gnu::always_inline]] Stream link(const Label& from, const Label& to) const {
    Stream longer = *this / from;
    longer.arrow_before_ = longer.size_;
    return longer / to;
  }

  [[nodiscard]] std::uint64_t key() const { return key_; }

  [[nodiscard]] std::string name() const {
    std::string text(parts_[0]);
    for (std::size_t i = 1; i < size_; ++i) (text += i == arrow_before_ ? '>' : '/') += parts_[i];
    return text;
  }

 private:
  [[gnu::always_inline]] void append(const Label& part) {
    parts_[size_++] = part.text();
    key_ = combine(key_, part.hash());
  }

  std::uint64_t key_ = 0;
  std::uint8_t size_ = 0;
  std::uint8_t arrow_before_ = 0;
  std::array<std::string_view, 5> parts_;
};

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
