#pragma once

#include <derail/sim/world/world.hpp>

#include <concepts>
#include <cstddef>
#include <string_view>

namespace derail::scenarios {

/// A parameter that counts things, so its range allows nothing below 0.
template <std::unsigned_integral Count = std::size_t>
Count draw_count(World& world, std::string_view name, ParameterRange<int> range,
                 std::string_view help) {
  return static_cast<Count>(world.parameter(name, range, help));
}

}  // namespace derail::scenarios
