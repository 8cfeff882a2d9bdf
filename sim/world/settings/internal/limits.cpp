#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/engine/text.hpp>
#include <derail/sim/world/settings/internal/limits.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

namespace derail::detail {
namespace {

using FractionalSeconds = std::chrono::duration<double>;

std::string quantity_text(double value, bool is_duration) {
  if (is_duration && FractionalSeconds(value) < longest_duration) {
    return to_string(std::chrono::round<Duration>(FractionalSeconds(value)));
  }
  return value < 1000 ? fmt::format("{:.3g}", value) : fmt::format("{:.0f}", value);
}

}  // namespace

void SettingLimits::add(const SettingLimit& limit) {
  Bound& bound =
      bounds_.emplace_back(Bound{.most = limit.most, .because = std::string(limit.because)});
  for (const std::string_view name : limit.times) bound.times.push_back(normalized(name));
  for (const std::string_view name : limit.per) bound.per.push_back(normalized(name));
}

void SettingLimits::add_range(std::string_view name, ParameterRange<int> range) {
  ranges_[normalized(name)] = {static_cast<double>(range.least), static_cast<double>(range.most),
                               false};
}

void SettingLimits::add_range(std::string_view name, ParameterRange<Duration> range) {
  ranges_[normalized(name)] = {FractionalSeconds(range.least).count(),
                               FractionalSeconds(range.most).count(), true};
}

SettingLimits::Refusals SettingLimits::judge(Rules rules, const Settings& settings) {
  if (bounds_.empty()) return {};
  try {
    apply_controls(rules, settings);
  } catch (const InputError&) {
    return {};  // The bad value gets a refusal of its own, which names its place.
  }
  // A fault phase lasts for at least one tick, and until the script has ended.
  const Duration longest_phase_here =
      std::max({rules.fault_phase.most, rules.tick.value_or(0ns), rules.phase_for_script()});
  add_range("duration", between(rules.fault_phase.least, longest_phase_here));
  add_range("latency", between(rules.latency.least, rules.latency.most));
  add_range("call_latency", between(rules.call_latency.least, rules.call_latency.most));

  Refusals refusals;
  for (const Bound& bound : bounds_) {
    const std::string text = refusal(bound);
    if (text.empty()) continue;
    for (const std::string& name : bound.times) refusals.emplace(name, text);
    for (const std::string& name : bound.per) refusals.emplace(name, text);
    if (longest_phase_here > rules.fault_phase.most &&
        std::ranges::count(bound.times, "duration") > 0) {
      refusals.emplace(longest_phase_here == rules.tick ? "tick" : "script", text);
    }
  }
  return refusals;
}

const SettingLimits::Range& SettingLimits::range_of(const std::string& name) const {
  const auto found = ranges_.find(name);
  if (found != ranges_.end()) return found->second;
  throw InputError(
      fmt::format("a limit names `{}`, which is no number or duration of its world", name));
}

std::string SettingLimits::refusal(const Bound& bound) const {
  double value = 1;
  int powers_of_time = 0;
  std::vector<std::string> parts;
  const auto take = [&](const std::string& name, double Range::* end, int power) {
    const Range& range = range_of(name);
    value = power > 0 ? value * range.*end : value / range.*end;
    if (range.is_duration) powers_of_time += power;
    std::string part = name + '=' + quantity_text(range.*end, range.is_duration);
    if (std::ranges::count(parts, part) == 0) parts.push_back(std::move(part));
  };
  for (const std::string& name : bound.times) take(name, &Range::most, 1);
  for (const std::string& name : bound.per) take(name, &Range::least, -1);

  // Settings that lie exactly on the limit are allowed, whatever the rounding.
  constexpr double rounding = 1e-9;
  if (!(value > bound.most * (1 + rounding))) return {};
  std::string formula = joined(bound.times, " * ");
  for (const std::string& name : bound.per) formula += " / " + name;
  const bool is_duration = powers_of_time == 1;
  const std::string values = parts.size() > 1 ? " with " + joined(parts) : "";
  return fmt::format("`{}` may be at most {}, but reaches {}{}: {}", formula,
                     quantity_text(bound.most, is_duration), quantity_text(value, is_duration),
                     values, bound.because);
}

}  // namespace derail::detail
