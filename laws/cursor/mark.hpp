#pragma once

#include <derail/model/router/event.hpp>
#include <derail/sim/engine/step_ref.hpp>

#include <compare>
#include <concepts>
#include <cstdint>
#include <string>
#include <type_traits>

namespace derail::laws {

/// A mark is a place in any ordered stream: a number, an enum such as `ChangeSeq`, or a router's
/// position. It converts from each, so that one checker serves them all. Numbers must not be
/// negative.
class Mark {
 public:
  template <class Number>
    requires std::integral<Number> || std::is_enum_v<Number>
  constexpr Mark(Number number) : position_{static_cast<std::uint64_t>(number), 0} {}

  constexpr Mark(router::Position position) : position_(position), is_pair_(true) {}

  constexpr bool operator==(const Mark& other) const { return position_ == other.position_; }
  constexpr auto operator<=>(const Mark& other) const { return position_ <=> other.position_; }

  /// Returns text such as "7", or "3.1" for a position.
  friend std::string to_string(const Mark& mark) {
    return mark.is_pair_ ? to_string(mark.position_) : std::to_string(mark.position_.tick);
  }

 private:
  router::Position position_;
  bool is_pair_ = false;
};

/// Holds a mark and the step at which a checker heard of it, so that a verdict can cite that.
struct CitedMark {
  Mark mark;
  StepRef step = this_step();
};

}  // namespace derail::laws
