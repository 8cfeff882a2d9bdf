#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/engine/text.hpp>
#include <derail/sim/world/internal/simulation.hpp>

#include <algorithm>
#include <cstdint>
#include <ranges>
#include <stdexcept>

namespace derail {
namespace {

using detail::Kind;
using detail::Simulation;

// The setting for a parameter, if there is one. An outline lists the parameter, and leaves out
// a bad value, which its caller then reports with the file and line that it came from.
std::optional<std::string_view> setting_for(Simulation& sim, std::string_view name,
                                            const std::function<ParameterInfo()>& describe) {
  if (sim.outliner == nullptr && sim.settings.empty()) return std::nullopt;
  const std::string key = normalized(name);
  const auto found = sim.settings.find(key);
  if (sim.outliner != nullptr) {
    if (detail::is_control(key)) {
      throw std::invalid_argument(fmt::format("every scenario has a setting named {}", key));
    }
    ParameterInfo info = describe();
    info.name = key;
    auto& known = sim.outliner->found.parameters;
    if (std::ranges::count(known, key, &ParameterInfo::name) == 0) known.push_back(info);
    try {
      if (found != sim.settings.end()) info.check(found->second);
    } catch (const InputError&) {
      return std::nullopt;
    }
  }
  return found == sim.settings.end() ? std::nullopt
                                     : std::optional<std::string_view>(found->second);
}

template <class T>
ParameterRange<T> effective_range(Simulation& sim, std::string_view name, ParameterRange<T> range,
                                  std::string_view help) {
  if (!(range.lowest <= range.least && range.least <= range.most && range.most <= range.highest)) {
    throw std::invalid_argument(fmt::format("the range of {} is empty, or past its limits", name));
  }
  const auto text = setting_for(sim, name, [&] {
    return ParameterInfo{.help = std::string(help),
                         .usual = detail::usual_text(range),
                         .allowed = detail::allowed_text(range),
                         .check = [key = std::string(name), range](std::string_view value) {
                           detail::parse_range(key, value, range);
                         }};
  });
  if (text) range = detail::parse_range(name, *text, range);
  // No limit names the start of a counter, which costs a run nothing.
  if constexpr (!std::same_as<T, std::int64_t>) {
    if (sim.outliner != nullptr) sim.outliner->limits.add_range(name, range);
  }
  return range;
}

// A knob is simplest at its highest value, and every other number at its lowest.
template <std::integral T>
T decide_number(Simulation& sim, Kind kind, std::string_view name, ParameterRange<T> range,
                std::string_view help) {
  const ParameterRange<T> drawn = effective_range(sim, name, range, help);
  const T simplest = kind == Kind::parameter_knob ? drawn.most : drawn.least;
  return static_cast<T>(sim.run.decider.number(
      {kind, site_of(kind, sim.label(name)), 0, {simplest, drawn.least, drawn.most}}));
}

template <class T>
T budgeted_for(Simulation& sim, ParameterRange<T> usual, T value) {
  if (usual.is_slow_above) sim.rules.stretch(detail::times_over(value, usual.most));
  if (usual.is_slow_below) sim.rules.stretch(detail::times_over(usual.least, value));
  return value;
}

ParameterRange<Duration> beside_latencies(const Simulation& sim, ParameterRange<Duration> range) {
  if (!range.is_timeout) return range;
  if (range.highest == range.most) {
    throw std::invalid_argument("a timeout needs `allowing`, to say how far it may grow");
  }
  std::int64_t slowdown = 1;
  try {
    slowdown = detail::slowdown(sim.rules, sim.settings);
  } catch (const InputError&) {
    if (sim.outliner == nullptr) throw;
  }
  slowdown = std::min(slowdown, range.highest / std::max(range.most, 1ns));
  if (slowdown <= 1) return range;
  range.least *= slowdown;
  range.most *= slowdown;
  return range;
}

// Which choices a setting such as "causal, fifo" names.
std::vector<std::size_t> parse_choices(std::string_view key, std::string_view text,
                                       std::span<const std::string> names) {
  std::vector<std::size_t> chosen;
  for (const std::string_view word : split(text, ",")) {
    chosen.push_back(std::ranges::find(names, normalized(word), normalized) - names.begin());
  }
  if (chosen.empty() || std::ranges::max(chosen) == names.size()) {
    detail::refuse_setting(key, "one or more of " + joined(names), text);
  }
  return chosen;
}

}  // namespace

// Settings are checked against an outline before any run, so a run pays nothing for its limits.
void World::limit(const SettingLimit& limit) {
  if (auto* const outliner = Simulation::of(*this).outliner) outliner->limits.add(limit);
}

int World::parameter(std::string_view name, ParameterRange<int> range, std::string_view help) {
  Simulation& sim = Simulation::of(*this);
  return budgeted_for(sim, range, decide_number(sim, Kind::parameter_number, name, range, help));
}

std::uint64_t World::aged(std::string_view name, std::uint64_t young, std::uint64_t oldest,
                          std::string_view help) {
  const auto fitted = [](std::uint64_t value) {
    return static_cast<std::int64_t>(std::min<std::uint64_t>(value, INT64_MAX));
  };
  return decide_number<std::int64_t>(Simulation::of(*this), Kind::parameter_age, name,
                                     {fitted(young), fitted(oldest)}, help);
}

int World::aged_size(std::string_view name, int most, std::string_view help) {
  return decide_number(Simulation::of(*this), Kind::parameter_size, name, between(0, most), help);
}

int World::knob(std::string_view name, int usual, int least, std::string_view help) {
  return decide_number(Simulation::of(*this), Kind::parameter_knob, name, between(least, usual),
                       help);
}

int Node::knob(Label name, int usual, int least) {
  return detail::Process::of(*this).sim.knob(name.text(), usual, least, {});
}

Duration World::parameter(std::string_view name, ParameterRange<Duration> range,
                          std::string_view help) {
  Simulation& sim = Simulation::of(*this);
  const ParameterRange<Duration> usual = beside_latencies(sim, range);
  const ParameterRange<Duration> drawn = effective_range(sim, name, usual, help);
  const Duration value = sim.run.decider.duration(
      {Kind::parameter_duration, site_of(Kind::parameter_duration, label(name)), 0,
       detail::durations(drawn.least, drawn.least, drawn.most)});
  return budgeted_for(sim, usual, value);
}

std::string_view World::parameter(std::string_view name, std::initializer_list<Choice> choices,
                                  std::string_view help) {
  Simulation& sim = Simulation::of(*this);
  if (choices.size() == 0) throw std::invalid_argument(fmt::format("{} has no choices", name));
  const auto all_names = [&] {
    const auto names = choices | std::views::transform(&Choice::name);
    return std::vector<std::string>(names.begin(), names.end());
  };
  const auto text = setting_for(sim, name, [&] {
    auto usual =
        choices | std::views::filter(&Choice::weight) | std::views::transform(&Choice::name);
    return ParameterInfo{
        .help = std::string(help),
        .usual = joined(std::vector<std::string_view>(usual.begin(), usual.end())),
        .allowed = "one or more of " + joined(all_names()),
        .check = [key = std::string(name), names = all_names()](std::string_view value) {
          parse_choices(key, value, names);
        }};
  });

  std::vector<detail::NamedOutcome> open;
  if (text) {
    for (const std::size_t chosen : parse_choices(name, *text, all_names())) {
      open.push_back({choices.begin()[chosen].name, 1});
    }
  } else {
    for (const Choice& choice : choices) open.push_back({choice.name, choice.weight});
  }
  return sim.run.keep_text(open[sim.run.decider.choice(label(name), open)].name);
}

}  // namespace derail
