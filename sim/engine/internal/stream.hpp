#pragma once

#include <derail/sim/engine/label.hpp>

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace derail::detail {

/// Makes `text` fit to be one part of a stream's name, with dashes for separators.
void replace_separators(std::span<char> text);

/// A stream of any length, for the code that books its decisions.
struct StreamName {
  std::uint64_t key;
  std::span<const Label> parts;
  bool has_link;

  [[nodiscard]] std::string text() const;
};

/// The name of a stream of decisions. A search needs only its key. Its length is part of its type,
/// so that the compiler can drop the rest wherever no decision is booked.
template <std::size_t Parts>
class Stream {
 public:
  explicit constexpr Stream(const Label& first)
    requires(Parts == 1)
      : key_(combine(0, first.hash())), parts_{first} {}

  [[nodiscard, gnu::always_inline]] constexpr Stream<Parts + 1> operator/(const Label& part) const {
    return {*this, part, std::make_index_sequence<Parts>{}};
  }

  /// Appends `from>to`, the name of a link.
  [[nodiscard, gnu::always_inline]] Stream<3> link(const Label& from, const Label& to) const
    requires(Parts == 1)
  {
    Stream<3> longer = *this / from / to;
    longer.has_link_ = true;
    return longer;
  }

  [[nodiscard]] constexpr std::uint64_t key() const { return key_; }
  /// It refers to this stream.
  [[nodiscard]] StreamName name() const { return {key_, parts_, has_link_}; }

 private:
  template <std::size_t>
  friend class Stream;

  template <std::size_t... Places>
  [[gnu::always_inline]] constexpr Stream(const Stream<Parts - 1>& above, const Label& last,
                                          std::index_sequence<Places...> /*unused*/)
      : key_(combine(above.key_, last.hash())),
        parts_{above.parts_[Places]..., last},
        has_link_(above.has_link_) {}

  std::uint64_t key_;
  std::array<Label, Parts> parts_;
  bool has_link_ = false;
};

Stream(Label) -> Stream<1>;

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
