#pragma once

#include <derail/sim/engine/hash.hpp>
#include <derail/sim/engine/time.hpp>

#include <algorithm>
#include <bit>
#include <compare>
#include <cstdint>
#include <numeric>
#include <span>

namespace derail {

/// A chance, or a mean count, in millionths. Integers give every compiler the same results.
struct Rate {
  static constexpr std::uint64_t one = 1'000'000;
  std::uint64_t millionths = 0;

  explicit constexpr operator bool() const { return millionths != 0; }
  auto operator<=>(const Rate&) const = default;
};

constexpr Rate percent(std::uint64_t count) { return {count * Rate::one / 100}; }
constexpr Rate times(std::uint64_t count) { return {count * Rate::one}; }

/// `value` times a fraction, with no overflow on the way.
constexpr std::int64_t scaled(std::int64_t value, std::int64_t numerator,
                              std::int64_t denominator) {
  return static_cast<std::int64_t>(static_cast<__int128_t>(value) * numerator / denominator);
}

/// Maps 64 random bits onto [0, bound).
constexpr std::uint64_t scale_below(std::uint64_t bits, std::uint64_t bound) {
  return static_cast<std::uint64_t>((static_cast<__uint128_t>(bits) * bound) >> 64);
}

/// The randomness of one decision. Nothing shares a Dice, so a new roll moves no other.
class Dice {
 public:
  explicit constexpr Dice(std::uint64_t key, std::uint64_t index = 0)
      : state_(key + index * 0xd1b54a32d192ed03) {}

  /// A step of wyrand, whose one multiplication is on the path of every message.
  constexpr std::uint64_t bits() {
    state_ += 0xa0761d6478bd642f;
    const auto product = static_cast<__uint128_t>(state_) * (state_ ^ 0xe7037ed1a0b428db);
    return static_cast<std::uint64_t>(product >> 64) ^ static_cast<std::uint64_t>(product);
  }
  constexpr std::uint64_t below(std::uint64_t bound) { return scale_below(bits(), bound); }
  constexpr bool chance(Rate rate) { return below(Rate::one) < rate.millionths; }

  /// Both ends are included.
  constexpr std::int64_t between(std::int64_t least, std::int64_t most) {
    const auto start = static_cast<std::uint64_t>(least);
    const auto count = static_cast<std::uint64_t>(most) - start + 1;
    return static_cast<std::int64_t>(start + (count == 0 ? bits() : below(count)));
  }
  constexpr Duration between(Duration least, Duration most) {
    return Duration(between(least.count(), most.count()));
  }

  /// Each order of magnitude from `least` (not negative) to `most` is about equally likely.
  constexpr std::int64_t spread(std::int64_t least, std::int64_t most) {
    const auto width = between(width_of(least), width_of(most));
    const auto top = static_cast<std::int64_t>((std::uint64_t{1} << width) - 1);
    return between(std::max(least, top - top / 2), std::min(most, top));
  }
  constexpr Duration spread(Duration least, Duration most) {
    return Duration(spread(least.count(), most.count()));
  }

  /// Picks a position by its share of the weights. Gives their count if all are zero.
  constexpr std::size_t weighted(std::span<const std::uint64_t> weights) {
    std::uint64_t roll = below(std::accumulate(weights.begin(), weights.end(), std::uint64_t{0}));
    std::size_t position = 0;
    while (position < weights.size() && roll >= weights[position]) roll -= weights[position++];
    return position;
  }

  /// Gives a count from none to about twice `mean`.
  constexpr std::uint64_t count_around(Rate mean) {
    const auto share = below(2 * mean.millionths + 1);
    return (share + below(Rate::one)) / Rate::one;
  }

 private:
  static constexpr std::int64_t width_of(std::int64_t value) {
    return static_cast<std::int64_t>(std::bit_width(static_cast<std::uint64_t>(value)));
  }

  std::uint64_t state_;
};

}  // namespace derail
