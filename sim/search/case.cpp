#include <derail/sim/engine/text.hpp>
#include <derail/sim/search/case.hpp>
#include <derail/sim/search/internal/atomic_file.hpp>
#include <derail/sim/search/internal/typed_settings.hpp>
#include <derail/sim/world/internal/fault_step.hpp>

#include <fmt/core.h>
#include <sys/stat.h>

#include <limits>
#include <map>

namespace derail {
namespace {

using detail::Place;
using detail::toml_quoted;
using detail::TomlFile;

constexpr std::string_view version_key = "case_version";
constexpr std::uint64_t format_version = 1;
constexpr std::string_view settings_table = "settings.";

bool is_below(std::string_view stream, std::string_view family) {
  return normalized(stream.substr(0, stream.find('/'))) == family;
}

Outcome read_outcome(std::string_view stream, std::string_view text) {
  // A parameter's choice may hold any words, as "at least once" does.
  if (is_below(stream, "world") && !text.empty() && !parse_integer(text) && !parse_duration(text)) {
    return {.what = std::string(text)};
  }
  const Outcome outcome = parse_outcome(text);
  if (is_below(stream, "fault")) detail::parse_fault_step(outcome);
  if (is_below(stream, "op") && (!outcome.at || outcome != Outcome{.at = outcome.at})) {
    throw InputError(
        fmt::format("an operation needs a time, such as `at 20ms`, not `{:.80}`", text));
  }
  return outcome;
}

Decision parse_decision(std::string_view text) {
  // A label may hold a colon, but never a '#'.
  const auto hash = text.find('#');
  const auto colon = text.find(':', hash == std::string_view::npos ? 0 : hash);
  const std::string_view stream = trimmed(text.substr(0, std::min(hash, colon)));
  const auto index = hash < colon ? parse_integer(text.substr(hash + 1, colon - hash - 1)) : 0;
  if (colon == std::string_view::npos || stream.find('/') == std::string_view::npos || index < 0 ||
      index > std::numeric_limits<std::uint32_t>::max()) {
    throw InputError(
        fmt::format("a decision is `STREAM #INDEX: OUTCOME`, such as "
                    "`net/a>b/Put/drop #3: dropped`, not `{:.80}`",
                    text));
  }
  return {std::string(stream), static_cast<std::uint32_t>(*index),
          read_outcome(stream, trimmed(text.substr(colon + 1)))};
}

void read_decisions(const TomlFile& file, const TomlFile::Entry& entry, Case& found) {
  std::map<std::pair<std::uint64_t, std::uint32_t>, std::uint32_t> lines;
  for (const TomlFile::Value& value : file.list(entry)) {
    const Place place = file.place(value.line);
    Decision decision = place.blame([&] { return parse_decision(value.text); });
    const auto [earlier, is_new] =
        lines.emplace(std::pair(stream_key(decision.stream), decision.index), value.line);
    if (!is_new) {
      place.refuse(fmt::format("`{:.80} #{}` is already decided on line {}. Give it another index",
                               decision.stream, decision.index, earlier->second));
    }
    found.decisions.push_back(std::move(decision));
    found.source.decision_lines.push_back(value.line);
  }
}

void read_entry(const TomlFile& file, const TomlFile::Entry& entry, Case& found) {
  const std::map<std::string_view, std::string*> texts{{"scenario", &found.scenario},
                                                       {"bug", &found.bug},
                                                       {"law", &found.law},
                                                       {"cause", &found.violation.cause},
                                                       {"expected", &found.violation.expected},
                                                       {"actual", &found.violation.actual},
                                                       {"origin.strategy", &found.origin.strategy}};
  found.source.key_lines[entry.key] = entry.line;
  if (const auto text = texts.find(entry.key); text != texts.end()) {
    *text->second = file.single(entry);
  } else if (entry.key == "decisions") {
    read_decisions(file, entry, found);
  } else if (detail::loose_key(entry.key) == "allow_unreached") {
    found.allow_unreached = file.count(entry);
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
            "a case has no key `{}`. It has: {}, scenario, bug, law, cause, "
            "expected, actual, decisions, allow_unreached, [settings], and [origin] with seed, "
            "strategy and decisions",
            entry.key, version_key));
  }
}

Case case_of(const TomlFile& file) {
  file.check_version(version_key, format_version);
  Case found{.source = {.file = file.name()}};
  for (const TomlFile::Entry& entry : file.entries()) read_entry(file, entry, found);
  for (const std::string_view key : {version_key, {"scenario"}, {"law"}, {"decisions"}}) {
    if (file.find(key) != nullptr) continue;
    file.place(1).refuse(fmt::format("a case needs `{}`, above its first table", key));
  }
  if (normalized(found.bug) == "none") found.bug.clear();
  return found;
}

Place place_of(const Case& found, const std::string& key) {
  const auto line = found.source.key_lines.find(key);
  if (line != found.source.key_lines.end()) return {found.source.file, line->second};
  return Place(found.source.file.empty() ? "the case" : found.source.file);
}

std::string assignment(std::string_view key, std::string_view text) {
  return text.empty() ? "" : fmt::format("{} = {}\n", key, toml_quoted(text));
}

std::string decision_lines(const std::vector<Decision>& decisions) {
  std::string lines;
  for (const Decision& decision : decisions) {
    const bool needs_time = !decision.outcome.at && decision.taken_at != Time{};
    lines += fmt::format("  {},{}\n", toml_quoted(to_string(decision)),
                         needs_time ? "  # at " + to_string(decision.taken_at) : "");
  }
  return lines;
}

}  // namespace

bool Case::is_about(const Failure& failure) const {
  const auto fits = [](std::string_view mine, std::string_view seen) {
    return mine.empty() || normalized(mine) == normalized(seen);
  };
  return fits(law, failure.law) && fits(violation.cause, failure.violation.cause);
}

std::string to_string(const Decision& decision) {
  const bool drawn_once = is_below(decision.stream, "world") || is_below(decision.stream, "clock");
  const std::string outcome = to_string(decision.outcome);
  if (drawn_once && decision.index == 0 && decision.stream.find(':') == std::string::npos &&
      outcome.find('#') == std::string::npos) {
    return fmt::format("{}: {}", decision.stream, outcome);
  }
  return fmt::format("{} #{}: {}", decision.stream, decision.index, outcome);
}

std::string to_toml(const Case& found) {
  const auto clipped = [](const std::string& text) { return fmt::format("{:.500}", text); };
  std::string text = fmt::format("{} = {}\n", version_key, format_version);
  text += assignment("scenario", found.scenario) + assignment("bug", found.bug);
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
  detail::replace_file(path, to_toml(found));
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
  Target target;
  target.scenario =
      place_of(found, "scenario").blame([&] { return &catalog.find(found.scenario); });
  target.typed = target.scenario->name;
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

}  // namespace derail
