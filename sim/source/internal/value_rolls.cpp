#include <derail/sim/source/internal/value_rolls.hpp>
#include <derail/sim/world/values/generated_value.hpp>

#include <algorithm>
#include <bit>

namespace derail::detail {
namespace {

std::int64_t bits_in(std::int64_t value) {
  return static_cast<std::int64_t>(std::bit_width(static_cast<std::uint64_t>(value)));
}

// Gives 2^power + offset, which the caller keeps below 2^63.
std::int64_t beside_power(std::int64_t power, std::int64_t offset) {
  return static_cast<std::int64_t>((std::uint64_t{1} << power) + offset);
}

// Gives the last value before a number needs another bit or digit. It is at most `most`.
std::int64_t roll_brink(std::int64_t most, Dice& dice) {
  // Integer types, a double's mantissa and a three-byte field end at these widths.
  constexpr std::array<std::int64_t, 12> widths{7, 8, 15, 16, 24, 31, 31, 32, 32, 32, 53, 63};
  const std::int64_t widest = bits_in(most) - (beside_power(bits_in(most), -1) > most ? 1 : 0);
  const auto fitting = std::ranges::upper_bound(widths, widest) - widths.begin();
  const std::uint64_t way = dice.below(8);
  if (way < 6 && fitting > 0) return beside_power(widths[dice.below(fitting)], -1);
  const std::int64_t brink = beside_power(dice.between(0, widest), -1);
  if (way < 7) return brink;
  std::int64_t power_of_ten = 1;
  while (power_of_ten <= brink / 10) power_of_ten *= 10;
  return power_of_ten - 1;
}

// Gives `value + step`, or `value` itself if that would leave the range.
std::int64_t nudged(std::int64_t value, std::int64_t step, Range range) {
  return (step < 0 ? value > range.least : value < range.most) ? value + step : value;
}

}  // namespace

// Small values get more than their share: tiny limits are where the edge cases are.
std::int64_t roll_parameter(const Draw& draw, Dice& dice) {
  const std::int64_t width = draw.range.most - draw.range.least;
  const Duration round = Duration(width) >= 4ms ? 1ms : 1us;
  const std::int64_t unit = info_of(draw.kind).shape == Shape::duration ? round.count() : 1;
  const bool small = dice.below(2) == 0;
  return draw.range.least +
         (small ? dice.spread(0, width / unit) : dice.between(0, width / unit)) * unit;
}

// An aged counter starts so near the brink that a short run takes it over.
std::int64_t roll_age(Range range, Dice& dice) {
  constexpr std::int64_t furthest = 127;
  if (dice.below(4) != 0) return range.simplest;
  const std::int64_t brink = roll_brink(range.most, dice);
  const std::int64_t distance = dice.spread(0, furthest);
  const bool is_past = dice.below(8) == 0;
  const std::int64_t age =
      is_past ? brink + std::min(distance + 1, range.most - brink) : brink - distance;
  return std::max(age, range.least);
}

// Large states are costly to make, so few runs have one. From a thousand up, four times the size is
// half as likely, or those runs would take most of a search's time.
std::int64_t roll_size(Range range, Dice& dice) {
  if (dice.below(32) != 0) return range.simplest;
  const std::int64_t power =
      dice.between(bits_in(range.least), bits_in(std::max(range.least, range.most - 1)));
  if (power > 8 && dice.below(std::uint64_t{1} << (power - 8) / 2) != 0) return range.simplest;
  return std::clamp(beside_power(power, dice.between(-4, 4)), range.least, range.most);
}

std::int64_t roll_knob(Range range, Dice& dice) {
  constexpr std::int64_t tiny = 7;
  const std::uint64_t way = dice.below(4);
  const std::int64_t width = range.most - range.least;
  if (way < 2) return range.simplest;
  return range.least + dice.spread(0, way == 2 ? std::min(width, tiny) : width);
}

// Many of RapidCheck's generators reach the ends of their range only at the full size.
std::int64_t roll_recipe(Dice& dice) {
  const auto seed = static_cast<std::uint32_t>(dice.bits());
  const bool is_full = dice.below(3) == 0;
  return Recipe::answer(seed, is_full ? Recipe::full_size : dice.between(0, Recipe::full_size));
}

// Some runs are nearly even, for code that uses a wide choice as odds.
TellingValues::TellingValues(Dice dice) {
  constexpr std::array shares{percent(3), percent(20), percent(20), percent(50)};
  share_ = shares[dice.below(shares.size())];
}

std::int64_t TellingValues::roll(const Draw& draw, Dice& dice, std::int64_t even) {
  const auto telling = dice.chance(share_) ? candidate(draw, dice) : std::nullopt;
  const std::int64_t value =
      telling >= draw.range.least && telling <= draw.range.most ? telling.value_or(even) : even;
  latest_[drawn_++ % latest_.size()] = {draw.kind, draw.site.names[1]->hash(), value};
  return value;
}

std::optional<std::int64_t> TellingValues::candidate(const Draw& draw, Dice& dice) const {
  const Range range = draw.range;
  const bool is_number = info_of(draw.kind).shape == Shape::number;
  // A mistake by one shows beside a telling number as well as at it.
  const std::int64_t step = is_number && dice.below(2) == 0 ? dice.between(-1, 1) : 0;
  switch (dice.below(is_number ? 8 : 4)) {
    case 0: return nudged(range.least, step, range);
    case 1: return nudged(range.most, step, range);
    case 2:
    case 3:
    case 4: {
      const auto value = earlier(draw, dice);
      return value ? std::optional(nudged(*value, step, range)) : std::nullopt;
    }
    case 5: return dice.spread(range.least, range.most);
    default: {
      const std::int64_t power = dice.between(0, bits_in(range.most) - 1);
      return beside_power(power, dice.between(-1, 1));
    }
  }
}

// Half of the time it must come from a draw of the same label, as a repeated key does.
std::optional<std::int64_t> TellingValues::earlier(const Draw& draw, Dice& dice) const {
  const std::size_t known = std::min(drawn_, latest_.size());
  const bool of_any_label = dice.below(2) == 0;
  const std::size_t first = dice.below(known);
  for (std::size_t i = 0; i < known; ++i) {
    const Drawn& drawn = latest_[(first + i) % known];
    if (drawn.kind == draw.kind && (of_any_label || drawn.label == draw.site.names[1]->hash())) {
      return drawn.value;
    }
  }
  return std::nullopt;
}

}  // namespace derail::detail
