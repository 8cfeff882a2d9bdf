#include <derail/sim/case/case.hpp>
#include <derail/sim/case/internal/atomic_file.hpp>
#include <derail/sim/case/internal/decision_text.hpp>
#include <derail/sim/case/internal/program_tables.hpp>
#include <derail/sim/case/internal/scenario_file.hpp>
#include <derail/sim/case/internal/typed_settings.hpp>
#include <derail/sim/engine/text.hpp>
#include <derail/sim/isolation/process_laws.hpp>
#include <derail/sim/world/decisions/internal/kinds.hpp>
#include <derail/sim/world/libc/escape.hpp>
#include <derail/sim/world/settings/outline.hpp>

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

namespace derail {
namespace {

using detail::Place;
using detail::toml_quoted;
using detail::TomlFile;

constexpr std::string_view version_key = "case_version";
/// Version 2 added `scenario_file`, and 3 noise. A case is written as the first that can hold it.
constexpr std::uint64_t format_version = 3;
constexpr std::string_view scenario_file_key = "scenario_file";
constexpr std::string_view settings_table = "settings.";

void read_decisions(const TomlFile& file, const TomlFile::Entry& entry, Case& found) {
  std::map<std::pair<std::uint64_t, std::uint32_t>, std::uint32_t> lines;
  for (const TomlFile::Value& value : file.list(entry)) {
    const Place place = file.place(value.line);
    Decision decision = place.blame([&] { return detail::parse_decision(value.text); });
    const auto [earlier, is_new] =
        lines.emplace(std::pair(stream_key(decision.stream), decision.index), value.line);
    if (!is_new) {
      place.refuse(fmt::format("`{:.80} #{}` is already decided on line {}. Give it another index",
                               decision.stream, decision.index, earlier->second));
    }
    found.decisions.push_back(std::move(decision));
    found.location.decision_lines.push_back(value.line);
  }
}

// A case that has been copied elsewhere in its project still finds the file, in a folder above it.
std::string find_scenario_file(const std::string& case_path, std::string_view written) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  const fs::path home = fs::weakly_canonical(fs::absolute(case_path), ignored).parent_path();
  const fs::path exact = (home / written).lexically_normal();
  if (fs::exists(exact, ignored)) return exact;
  while (written.starts_with("../")) written.remove_prefix(3);
  for (fs::path folder = home; folder.has_relative_path(); folder = folder.parent_path()) {
    if (fs::exists(folder / written, ignored)) return folder / written;
  }
  return exact;
}

void read_entry(const TomlFile& file, const TomlFile::Entry& entry, Case& found) {
  const std::map<std::string_view, std::string*> texts{{"scenario", &found.scenario},
                                                       {"bug", &found.bug},
                                                       {"law", &found.law},
                                                       {"cause", &found.violation.cause},
                                                       {"expected", &found.violation.expected},
                                                       {"actual", &found.violation.actual},
                                                       {"origin.strategy", &found.origin.strategy}};
  found.location.key_lines[entry.key] = entry.line;
  if (const auto text = texts.find(entry.key); text != texts.end()) {
    *text->second = file.single(entry);
  } else if (entry.key == "decisions") {
    read_decisions(file, entry, found);
  } else if (detail::loose_key(entry.key) == "allow_unreached") {
    found.allow_unreached = file.count(entry);
  } else if (detail::loose_key(entry.key) == scenario_file_key) {
    found.scenario_file = find_scenario_file(file.name(), file.single(entry));
    found.location.key_lines[std::string(scenario_file_key)] = entry.line;
  } else if (entry.key == "origin.seed") {
    found.origin.seed = file.count(entry);
  } else if (entry.key == "origin.decisions") {
    found.origin.decisions = file.count(entry);
  } else if (entry.key.starts_with(settings_table)) {
    const auto setting =
        detail::typed_setting(file, entry, entry.key.substr(settings_table.size()));
    found.settings[setting.key] = setting.value();
  } else if (detail::loose_key(entry.key) != version_key) {
    file.place(entry.line)
        .refuse(fmt::format(
            "a case has no key `{}`. It has: {}, scenario, scenario_file, bug, law, cause, "
            "expected, actual, decisions, allow_unreached, [settings], and [origin] with seed, "
            "strategy and decisions",
            entry.key, version_key));
  }
}

Case case_of(const TomlFile& file) {
  file.check_version(version_key, format_version);
  Case found{.location = {.file = file.name()}};
  for (const TomlFile::Entry& entry : file.entries()) read_entry(file, entry, found);
  for (const std::string_view key : {version_key, {"scenario"}, {"law"}, {"decisions"}}) {
    if (file.find(key) != nullptr) continue;
    file.place(1).refuse(fmt::format("a case needs `{}`, above its first table", key));
  }
  if (normalized(found.bug) == "none") found.bug.clear();
  return found;
}

Place place_of(const Case& found, const std::string& key) {
  const auto line = found.location.key_lines.find(key);
  if (line != found.location.key_lines.end()) return {found.location.file, line->second};
  return Place(found.location.file.empty() ? "the case" : found.location.file);
}

Place place_of_decision(const Case& found, std::size_t position) {
  const auto& lines = found.location.decision_lines;
  return position < lines.size() ? Place(found.location.file, lines[position])
                                 : place_of(found, "decisions");
}

// Empty if the decision is not about a parameter.
std::string parameter_of(const Decision& decision) {
  const auto parts = split(decision.stream, "/");
  return parts.size() == 2 && normalized(parts[0]) == "world" ? normalized(parts[1]) : "";
}

// Which laws and parameters a world has can depend on its other parameters, and on its bug.
Outline outline_of(const Target& target, const Case& found, const Setup& setup) {
  Settings settings = target.settings;
  for (const Decision& decision : found.decisions) {
    const std::string key = parameter_of(decision);
    if (!key.empty()) settings.emplace(key, to_string(decision.outcome));
  }
  return outline(setup, settings);
}

void check_law(const Target& target, const Case& found) {
  const std::string law = normalized(found.law);
  if (law.empty() || is_process_law(law) || law == no_exception_law || law == step_budget_law ||
      law == ruled_out_law || law == no_escape_law || law == no_deadlock_law) {
    return;
  }
  // A program declares its assertions only as it runs.
  if (!outline_of(target, found, target.setup()).program_files.empty()) return;
  std::set<std::string> laws;
  const auto declares_it = [&](const Outline& world) {
    laws.insert(world.always.begin(), world.always.end());
    laws.insert(world.eventually.begin(), world.eventually.end());
    laws.insert(world.finally.begin(), world.finally.end());
    return std::ranges::count(laws, law, normalized) > 0;
  };
  if (declares_it(outline_of(target, found, target.setup()))) return;
  for (const Bug& bug : target.scenario->bugs) {
    if (normalized(bug.name) != normalized(found.bug)) continue;
    if (declares_it(outline_of(target, found, bug.setup))) return;
  }
  if (declares_it(outline(target.setup(), found.settings))) return;
  place_of(found, "law")
      .refuse(fmt::format("{} has no law \"{:.200}\". It has: {}", target.scenario->name, found.law,
                          laws.empty() ? "none" : '"' + joined(laws, "\", \"") + '"'));
}

void check_parameter(const Target& target, const Case& found, std::size_t position) {
  const Decision& decision = found.decisions[position];
  const std::string key = parameter_of(decision);
  if (key.empty()) return;
  const Outline world = outline_of(target, found, target.setup());
  for (const auto* list : {&world.parameters, &world.controls}) {
    const auto info = std::ranges::find(*list, key, &ParameterInfo::name);
    if (info == list->end()) continue;
    place_of_decision(found, position).blame([&] { info->check(to_string(decision.outcome)); });
  }
}

Target bare_target(const Catalog& catalog, const Case& found) {
  if (found.scenario_file.empty()) {
    const Scenario* const scenario =
        place_of(found, "scenario").blame([&] { return &catalog.find(found.scenario); });
    return {.scenario = scenario, .typed = scenario->name};
  }
  const Place place = place_of(found, std::string(scenario_file_key));
  const TomlFile file = place.blame([&] { return TomlFile::read(found.scenario_file); });
  detail::check_is_scenario_file(file);
  if (!detail::has_programs(file)) place.refuse(file.name() + " has no [programs.NAME]");
  return detail::target_of_programs(file);
}

std::string assignment(std::string_view key, std::string_view text) {
  return text.empty() ? "" : fmt::format("{} = {}\n", key, toml_quoted(text));
}

bool stands_for_noise(const Decision& decision) {
  return detail::kind_of_stream(decision.stream).kind == detail::Kind::noise;
}

std::uint64_t version_of(const Case& found) {
  if (std::ranges::any_of(found.decisions, stands_for_noise)) return format_version;
  return found.scenario_file.empty() ? 1 : 2;
}

std::string comment_on(const Decision& decision) {
  if (stands_for_noise(decision)) return "  # the seed of all such that are not listed";
  const bool needs_time = !decision.outcome.at && decision.taken_at != Time{};
  return needs_time ? "  # at " + to_string(decision.taken_at) : "";
}

std::string decision_lines(const std::vector<Decision>& decisions) {
  std::string lines;
  for (const Decision& decision : decisions) {
    lines += fmt::format("  {},{}\n", toml_quoted(to_string(decision)), comment_on(decision));
  }
  return lines;
}

}  // namespace

bool Case::is_about(const Failure& failure) const {
  return (law.empty() || normalized(law) == normalized(failure.law)) &&
         (violation.cause.empty() ||
          names_cause(violation.cause, failure.law, failure.violation.cause));
}

std::string to_toml(const Case& found, const std::string& folder) {
  const auto clipped = [](const std::string& text) { return fmt::format("{:.500}", text); };
  std::string text = fmt::format("{} = {}\n", version_key, version_of(found));
  text += assignment("scenario", found.scenario) + assignment("bug", found.bug);
  if (const std::filesystem::path file = found.scenario_file; !file.empty()) {
    const std::filesystem::path wanted =
        folder.empty() ? std::filesystem::path(found.location.file).parent_path().native() : folder;
    const auto home = std::filesystem::weakly_canonical(std::filesystem::current_path() / wanted);
    text += assignment(scenario_file_key, file.lexically_relative(home).native());
  }
  text += fmt::format("\nlaw = {}\n", toml_quoted(found.law));
  text += assignment("cause", found.violation.cause);
  text += assignment("expected", clipped(found.violation.expected));
  text += assignment("actual", clipped(found.violation.actual));
  text += "\n# All else is at its simplest: no other operation or fault, and the least latency.\n";
  text += fmt::format("decisions = [\n{}]\n", decision_lines(found.decisions));
  if (found.allow_unreached > 0)
    text += fmt::format("allow_unreached = {}\n", found.allow_unreached);

  if (!found.settings.empty()) text += "\n[settings]\n";
  for (const auto& [key, value] : found.settings) {
    const bool bare =
        key.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") == std::string::npos;
    text += fmt::format("{} = {}\n", bare ? key : toml_quoted(key), toml_quoted(value));
  }
  if (found.origin != Case::Origin{}) {
    text += "\n[origin]\n";
    if (found.origin.seed) text += fmt::format("seed = {}\n", *found.origin.seed);
    text += assignment("strategy", found.origin.strategy);
    text += fmt::format("decisions = {}\n", found.origin.decisions);
  }
  return text;
}

Case parse_case(std::string_view text, const std::string& file) { return case_of({text, file}); }

Case read_case(const std::string& path) { return case_of(TomlFile::read(path)); }

void write_case(const std::string& path, const Case& found) {
  detail::replace_file(path, to_toml(found, std::filesystem::absolute(path).parent_path()));
}

bool detail::is_case(const TomlFile& file) {
  return file.find(version_key) != nullptr ||
         (file.find("law") != nullptr && file.find("decisions") != nullptr);
}

bool is_case_file(const std::string& path) {
  struct stat status{};
  return detail::names_a_file(path) && stat(path.c_str(), &status) == 0 &&
         S_ISREG(status.st_mode) && detail::is_case(TomlFile::read(path));
}

Target target_of(const Catalog& catalog, const Case& found, const TargetRequest& overrides) {
  Target target = bare_target(catalog, found);
  target.bug = !overrides.bug.empty() ? detail::bug_name(*target.scenario, overrides.bug)
                                      : place_of(found, "bug").blame([&] {
                                          return detail::bug_name(*target.scenario, found.bug);
                                        });
  std::vector<detail::TypedSetting> settings;
  for (const auto& [key, value] : found.settings) {
    const Place place = place_of(found, std::string(settings_table) + key);
    settings.push_back({key, place, {{value, place}}});
  }
  detail::apply_settings({&target, 1}, settings);
  detail::apply_settings({&target, 1}, detail::typed_settings(overrides.sets));
  return target;
}

void check_names(const Target& target, const Case& found, const Replayed& replayed) {
  for (const auto& [position, misfit] : replayed.unused) {
    if (!misfit.empty()) check_parameter(target, found, position);
  }
  // A law that broke is there. And a set-up that ended a process would end this one.
  const auto& failure = replayed.failure;
  if (failure && (failure->law == found.law || is_process_law(failure->law))) return;
  check_law(target, found);
}

}  // namespace derail
