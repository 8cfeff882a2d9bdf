#pragma once

#include <derail/sim/engine/dice.hpp>
#include <derail/sim/world/decisions/internal/draw.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

// How a search rolls a scenario's parameters and a node's own values.
namespace derail::detail {

std::int64_t roll_parameter(const Draw& draw, Dice& dice);
std::int64_t roll_age(Range range, Dice& dice);
std::int64_t roll_size(Range range, Dice& dice);
std::int64_t roll_knob(Range range, Dice& dice);
/// Gives the seed and the size of a generated value, as one answer.
std::int64_t roll_recipe(Dice& dice);

/// Even dice soon give every one of this many values, so a choice among them favours none.
inline constexpr std::int64_t few_values = 16;

/// Rolls the values that code most often gets wrong, and that even dice over a wide range would
/// never give: its edges, powers of two, and values that the run has already drawn.
class TellingValues {
 public:
  /// The dice decide how often this run takes such a value.
  explicit TellingValues(Dice dice);

  /// Gives either such a value, or `even`.
  std::int64_t roll(const Draw& draw, Dice& dice, std::int64_t even);

 private:
  struct Drawn {
    Kind kind{};
    std::uint64_t label = 0;
    std::int64_t value = 0;
  };

  [[nodiscard]] std::optional<std::int64_t> candidate(const Draw& draw, Dice& dice) const;
  [[nodiscard]] std::optional<std::int64_t> earlier(const Draw& draw, Dice& dice) const;

  Rate share_;
  std::array<Drawn, 16> latest_{};
  std::size_t drawn_ = 0;
};

}  // namespace derail::detail
