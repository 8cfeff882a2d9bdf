#include <derail/sim/case/internal/typed_settings.hpp>
#include <derail/sim/engine/text.hpp>
#include <derail/sim/source/simulate.hpp>
#include <derail/sim/world/faults/internal/fault_step.hpp>
#include <derail/sim/world/settings/outline.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <sstream>

namespace derail::detail {
namespace {

std::optional<std::string> known_key(const Outline& outline, std::string_view typed) {
  const std::string wanted = loose_key(typed);
  for (const auto* list : {&outline.parameters, &outline.controls}) {
    for (const ParameterInfo& info : *list) {
      if (loose_key(info.name) == wanted) return info.name;
    }
  }
  return std::nullopt;
}

// A run refuses a step that comes after a fixed duration. An empty world says so beforehand.
void check_script_fits(const Settings& settings, const TypedSetting& setting) {
  const auto duration = settings.find("duration");
  const auto script = settings.find(script_key);
  if (duration == settings.end() || script == settings.end()) return;
  if (setting.key != duration->first && setting.key != script_key) return;
  setting.place.blame([&] { simulate([](World&) {}, {*duration, *script}, DecisionList{}); });
}

void check(const Outline& outline, const TypedSetting& setting, const std::string& key) {
  if (key == script_key) {
    for (const auto& part : setting.parts) part.place.blame([&] { outline.check(key, part.text); });
  }
  setting.place.blame([&] { outline.check(key, setting.value()); });
}

// Keys that are spelled loosely are known only once the world has been looked at, and which
// parameters and nodes a world has can depend on its settings.
Outline settle_keys(Target& target, std::span<const TypedSetting> settings) {
  Settings guessed = target.settings;
  for (const TypedSetting& setting : settings) guessed[setting.key] = setting.value();
  Outline found = outline(target.setup(), guessed);
  bool respelled = false;
  for (const TypedSetting& setting : settings) {
    const auto key = known_key(found, setting.key);
    if (key) target.settings[*key] = setting.value();
    respelled |= key && key != setting.key;
  }
  return respelled ? outline(target.setup(), target.settings) : found;
}

[[noreturn]] void refuse_unknown(const TypedSetting& setting, std::span<const Target> targets,
                                 std::span<const Outline> outlines) {
  const auto names = [](const std::vector<ParameterInfo>& infos) {
    return infos.empty() ? "none" : joined(infos | std::views::transform(&ParameterInfo::name));
  };
  std::string known;
  for (std::size_t i = 0; i < targets.size(); ++i) {
    known += fmt::format("{} has: {}. ", targets[i].scenario->name, names(outlines[i].parameters));
  }
  setting.place.refuse(
      fmt::format("none of these scenarios has a parameter `{:.80}`. {}All have: {}", setting.key,
                  known, names(outlines.front().controls)));
}

}  // namespace

std::string TypedSetting::value() const {
  const bool is_script = key == script_key;
  std::vector<std::string_view> pieces;
  for (const Part& part : parts) {
    std::ranges::copy(split(part.text, is_script ? ";\n" : ""), std::back_inserter(pieces));
  }
  return joined(pieces, is_script ? "; " : ", ");
}

TypedSetting typed_setting(const TomlFile& file, const TomlFile::Entry& entry, std::string key) {
  TypedSetting setting{std::move(key), file.place(entry.line)};
  for (const auto& [text, first_line, last_line] : file.list(entry)) {
    if (setting.key != script_key) {
      setting.parts.push_back({text, file.place(first_line)});
      continue;
    }
    // Counted from the end, since TOML drops a line break at the start of a text.
    std::int64_t line = last_line - std::ranges::count(text, '\n');
    std::istringstream lines(text);
    for (std::string steps; std::getline(lines, steps); ++line) {
      setting.parts.push_back({steps, file.place(static_cast<std::uint32_t>(
                                          std::max<std::int64_t>(line, first_line)))});
    }
  }
  return setting;
}

std::vector<TypedSetting> typed_settings(std::span<const std::string> sets) {
  std::vector<TypedSetting> settings;
  for (const std::string& set : sets) {
    const Place place(fmt::format("--set {:.80}", set));
    const auto equals = set.find('=');
    if (equals == std::string::npos) place.refuse("write it as KEY=VALUE, such as duration=5s");
    settings.push_back(
        {normalized(set.substr(0, equals)), place, {{set.substr(equals + 1), place}}});
  }
  return settings;
}

void apply_settings(std::span<Target> targets, std::span<const TypedSetting> settings) {
  if (settings.empty()) return;
  std::vector<Outline> outlines;
  for (Target& target : targets) outlines.push_back(settle_keys(target, settings));

  for (const TypedSetting& setting : settings) {
    bool known = false;
    for (std::size_t i = 0; i < targets.size(); ++i) {
      const auto key = known_key(outlines[i], setting.key);
      if (!key && targets.size() > 1) continue;
      known = true;
      try {
        check(outlines[i], setting, key.value_or(setting.key));
      } catch (const InputError& error) {
        if (targets.size() == 1) throw;
        throw InputError(fmt::format("{} (in {})", error.what(), targets[i].scenario->name));
      }
    }
    if (!known) refuse_unknown(setting, targets, outlines);
  }
  for (const Target& target : targets) {
    for (const TypedSetting& setting : settings) check_script_fits(target.settings, setting);
  }
}

std::string bug_name(const Scenario& scenario, std::string_view typed) {
  const Setup* const setup = &scenario.setup_with(trimmed(typed));
  const auto found =
      std::ranges::find(scenario.bugs, setup, [](const Bug& bug) { return &bug.setup; });
  return found == scenario.bugs.end() ? "" : found->name;
}

bool names_a_file(std::string_view word) {
  return word.find_first_of("./") != std::string_view::npos;
}

}  // namespace derail::detail
