#pragma once

#include <compare>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace derail::campaign {

/// One of `count` equal parts of all seeds: those that leave `index` when divided by `count`.
/// Shards therefore never meet, wherever each starts and however far it gets.
struct Share {
  std::uint64_t index = 0;
  std::uint64_t count = 1;

  static constexpr std::uint64_t most = 100'000;

  [[nodiscard]] bool is_valid() const { return index < count && count <= most; }
  /// A share's seeds are numbered by position, from 0.
  [[nodiscard]] std::uint64_t seed_at(std::uint64_t position) const {
    return position * count + index;
  }
  /// Gives the position of the first of its seeds that is not below `seed`.
  [[nodiscard]] std::uint64_t position_of(std::uint64_t seed) const {
    return (seed + count - 1 - index) / count;
  }

  auto operator<=>(const Share&) const = default;
};

/// Gives a share as it is typed, such as "2/8".
std::string to_string(Share share);

/// Names the shares that would complete those that are `present`.
std::vector<std::string> missing_shards(std::span<const Share> present);

}  // namespace derail::campaign
