#pragma once

#include <derail/sim/world/settings/internal/rules.hpp>
#include <derail/sim/world/settings/limit.hpp>

#include <map>
#include <string>
#include <vector>

namespace derail::detail {

/// Holds the limits of one world, and the ranges that its parameters are drawn from.
class SettingLimits {
 public:
  /// For each setting that has a part in passing a limit, this is the text that refuses it.
  using Refusals = std::map<std::string, std::string, std::less<>>;

  void add(const SettingLimit& limit);
  void add_range(std::string_view name, ParameterRange<int> range);
  void add_range(std::string_view name, ParameterRange<Duration> range);

  /// Takes the scenario's own rules, once its world is built. Throws InputError if a limit names
  /// something that has no range.
  [[nodiscard]] Refusals judge(Rules rules, const Settings& settings);

 private:
  struct Range {
    double least, most;
    bool is_duration;
  };
  struct Bound {
    std::vector<std::string> times, per;
    double most;
    std::string because;
  };

  [[nodiscard]] const Range& range_of(const std::string& name) const;
  /// Returns an empty text if the ranges keep within the bound.
  [[nodiscard]] std::string refusal(const Bound& bound) const;

  std::map<std::string, Range> ranges_;
  std::vector<Bound> bounds_;
};

}  // namespace derail::detail
