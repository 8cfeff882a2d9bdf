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

// The kinds of limit on settings. docs/faults.md lists those of each scenario.

inline void limit_latencies(World& world, Duration hop, Duration call) {
  constexpr std::string_view because = "retries would use up the budgets of a run";
  world.limit({{"latency"}, {}, std::chrono::duration<double>(hop).count(), because});
  world.limit({{"call_latency"}, {}, std::chrono::duration<double>(call).count(), because});
}

/// A timeout must last for at least so many of the slowest hops, and so many of the slowest calls.
inline void limit_timeout(World& world, std::string_view name, double hops, double calls) {
  constexpr std::string_view because = "the system would time out too often to make progress";
  world.limit({{"latency"}, {name}, 1 / hops, because});
  world.limit({{"call_latency"}, {name}, 1 / calls, because});
}

/// A retry that does no harm may come well before its answer, but must not flood the world.
inline void limit_retries(World& world, std::string_view name) {
  limit_timeout(world, name, 0.01, 0.1);
}

/// `times` and `gap` give a number of things that a run must remember.
inline void limit_history(World& world, std::initializer_list<std::string_view> times,
                          std::string_view gap, double most) {
  world.limit({times, {gap}, most, "a run keeps its whole history in memory"});
}

}  // namespace derail::scenarios
