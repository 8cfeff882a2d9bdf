#include <derail/sim/case/internal/program_tables.hpp>
#include <derail/sim/case/internal/scenario_file.hpp>
#include <derail/sim/case/internal/typed_settings.hpp>
#include <derail/sim/engine/text.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <set>

namespace derail::detail {
namespace {

/// Version 2 added programs.
constexpr std::uint64_t format_version = 2;
constexpr std::size_t most_entries = 2000;
constexpr auto own_keys =
    std::to_array<std::string_view>({"version", "scenario", "scenarios", "bug", "strategy"});
/// Tables that only group keys for the reader.
constexpr auto groups =
    std::to_array<std::string_view>({"parameters.", "settings.", "phases.", "network."});

std::string setting_key(std::string_view key) {
  for (const std::string_view group : groups) {
    if (key.starts_with(group)) key.remove_prefix(group.size());
  }
  // TOML cannot have both a value and a table named `faults`.
  return std::string(key == "faults.others" ? "faults" : key);
}

std::vector<Target> listed_targets(const Catalog& catalog, const TomlFile& file) {
  const TomlFile::Entry* const one = file.find("scenario");
  const TomlFile::Entry* const several = file.find("scenarios");
  if (one != nullptr && several != nullptr) {
    file.place(several->line).refuse("give `scenario` or `scenarios`, not both");
  }
  const TomlFile::Entry* const entry = one != nullptr ? one : several;
  if (has_programs(file)) {
    if (entry == nullptr) return {target_of_programs(file)};
    file.place(entry->line)
        .refuse(
            "a file with programs is a scenario itself, named after the file: remove this line");
  }
  if (entry == nullptr || entry->values.empty()) {
    file.place(entry != nullptr ? entry->line : 1)
        .refuse(fmt::format("a scenario file needs `scenario = \"NAME\"` above its first table: "
                            "one of {}, a list of them, or \"all\". Or it needs [programs.NAME]",
                            joined(catalog.scenarios | std::views::transform(&Scenario::name))));
  }
  std::vector<Target> targets;
  for (const TomlFile::Value& value : file.list(*entry)) {
    for (Target& target :
         file.place(value.line).blame([&] { return named_targets(catalog, value.text); })) {
      if (std::ranges::count(targets, target.scenario, &Target::scenario) > 0) continue;
      targets.push_back(std::move(target));
    }
  }
  return targets;
}

// By the scenario whose table they stand in; "" for those that stand in none.
using SettingsByScenario = std::map<std::string, std::vector<TypedSetting>, std::less<>>;

SettingsByScenario read_settings(const Catalog& catalog, const TomlFile& file,
                                 std::span<const Target> targets) {
  SettingsByScenario settings;
  std::set<std::pair<std::string, std::string>> seen;
  for (const TomlFile::Entry& entry : file.entries()) {
    if (std::ranges::count(own_keys, entry.key) > 0 ||
        (targets.front().of_file && is_about_programs(entry)))
      continue;
    const Place place = file.place(entry.line);
    if (seen.size() == most_entries) {
      place.refuse(fmt::format("a scenario file may have at most {} keys", most_entries));
    }
    std::string_view key = entry.key;
    const auto owner = std::ranges::find_if(catalog.scenarios, [&](const Scenario& scenario) {
      return key.starts_with(normalized(scenario.name) + ".");
    });
    std::string table;
    if (owner != catalog.scenarios.end()) {
      table = owner->name;
      key.remove_prefix(table.size() + 1);
      if (std::ranges::count(targets, &*owner, &Target::scenario) == 0) {
        place.refuse(fmt::format("this is for {}, which `scenario` does not name", table));
      }
    }
    TypedSetting setting = typed_setting(file, entry, setting_key(key));
    if (!seen.emplace(table, loose_key(setting.key)).second) {
      place.refuse(fmt::format("`{}` is set twice", setting.key));
    }
    settings[table].push_back(std::move(setting));
  }
  return settings;
}

}  // namespace

void check_is_scenario_file(const TomlFile& file) {
  if (is_case(file)) {
    Place(file.name()).refuse("this is a case, not a scenario file. `replay` and `shrink` take it");
  }
  file.check_version("version", format_version);
}

std::vector<Target> scenario_file_targets(const Catalog& catalog, const TomlFile& file) {
  check_is_scenario_file(file);
  std::vector<Target> targets = listed_targets(catalog, file);
  // A file of programs has no tables for the catalog's scenarios.
  SettingsByScenario settings = targets.front().of_file ? read_settings(Catalog(), file, targets)
                                                        : read_settings(catalog, file, targets);

  if (const auto* bug = file.find("bug")) {
    const std::string& name = file.single(*bug);
    file.place(bug->line).blame([&] { plant_bug(targets, name); });
  }
  apply_settings(targets, settings[""]);
  for (Target& target : targets) {
    apply_settings({&target, 1}, settings[target.scenario->name]);
    if (const auto* strategy = file.find("strategy")) {
      const std::string& name = file.single(*strategy);
      target.strategy = file.place(strategy->line).blame([&] { return &find_strategy(name); });
    }
    target.typed = file.name();
    target.typed_settings = target.settings;
    target.typed_bug = target.bug;
    target.typed_strategy = target.strategy;
    target.typed_names_one = targets.size() == 1;
  }
  return targets;
}

std::vector<Target> named_targets(const Catalog& catalog, std::string_view name) {
  std::span<const Scenario> scenarios = catalog.scenarios;
  if (normalized(name) != "all") scenarios = {&catalog.find(name), 1};
  if (scenarios.empty()) throw InputError("this program defines no scenarios");
  std::vector<Target> targets;
  for (const Scenario& scenario : scenarios) {
    targets.push_back({.scenario = &scenario, .typed = scenario.name});
  }
  return targets;
}

void plant_bug(std::vector<Target>& targets, std::string_view bug) {
  const std::string wanted = normalized(bug);
  if (targets.size() > 1 && !wanted.empty() && wanted != "none") {
    std::vector<std::string_view> known;
    std::erase_if(targets, [&](const Target& target) {
      const auto names = target.scenario->bugs | std::views::transform(&Bug::name);
      known.insert(known.end(), names.begin(), names.end());
      return std::ranges::count(names, wanted, normalized) == 0;
    });
    if (targets.empty()) {
      throw InputError(fmt::format("none of these scenarios has a bug `{:.80}`. They have: {}", bug,
                                   known.empty() ? "none" : joined(known)));
    }
  }
  for (Target& target : targets) target.bug = bug_name(*target.scenario, bug);
}

}  // namespace derail::detail
