#pragma once

#include <derail/sim/engine/time.hpp>

#include <concepts>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace derail {

/// The values of a parameter. Each run draws one from `least`, the simplest, to `most`.
/// A setting may fix it, or narrow or move that range, anywhere from `lowest` to `highest`.
template <class T>
struct ParameterRange {
  T least, most;
  T lowest = least, highest = most;
  bool is_slow_above = false, is_slow_below = false, is_timeout = false;

  [[nodiscard]] constexpr ParameterRange allowing(T from, T to) const {
    return {least, most, from, to, is_slow_above, is_slow_below, is_timeout};
  }
  /// A value above `most` makes more work or longer waits, so the run's budgets grow in proportion.
  [[nodiscard]] constexpr ParameterRange slow_above() const {
    return {least, most, lowest, highest, true, is_slow_below, is_timeout};
  }
  /// A value below `least` does so, as a short gap between operations does.
  [[nodiscard]] constexpr ParameterRange slow_below() const {
    return {least, most, lowest, highest, is_slow_above, true, is_timeout};
  }
  /// It must outlast messages and calls, so its usual values grow with a setting that slows those.
  [[nodiscard]] constexpr ParameterRange timeout() const
    requires std::same_as<T, Duration>
  {
    return {least, most, lowest, highest, is_slow_above, is_slow_below, true};
  }
};

constexpr ParameterRange<int> between(int least, int most) { return {least, most}; }
constexpr ParameterRange<Duration> between(Duration least, Duration most) { return {least, most}; }

/// One value of a named choice, and its share of the runs. With weight 0 only a setting picks it.
struct Choice {
  constexpr Choice(const char* text, std::uint32_t share = 1) : name(text), weight(share) {}

  std::string_view name;
  std::uint32_t weight;
};

/// What `--set KEY=VALUE` and scenario files fix, by lower-case key.
using Settings = std::map<std::string, std::string, std::less<>>;

/// A key that can be set, for listing it and for checking a value before any run.
struct ParameterInfo {
  std::string name;
  std::string help;
  std::string usual;    ///< What runs draw when it is not set.
  std::string allowed;  ///< What it may be set to.
  /// Throws InputError, naming what is allowed.
  std::function<void(std::string_view value)> check;
};

}  // namespace derail
