#include <derail/sim/campaign/internal/known_causes.hpp>
#include <derail/sim/case/internal/toml_file.hpp>
#include <derail/sim/engine/text.hpp>
#include <derail/sim/isolation/process_laws.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace derail::campaign {
namespace {

using detail::TomlFile;

std::optional<std::chrono::year_month_day> parse_day(std::string_view text) {
  const auto parts = split(text, "-");
  if (parts.size() != 3 || parts[0].size() != 4 || parts[1].size() > 2 || parts[2].size() > 2) {
    return std::nullopt;
  }
  const auto part = [&](std::size_t i) {
    return static_cast<int>(parse_integer(parts[i]).value_or(0));
  };
  const std::chrono::year_month_day day = std::chrono::year(part(0)) / part(1) / part(2);
  return day.ok() && part(0) > 0 ? std::optional(day) : std::nullopt;
}

void set_until(KnownCause& known, const std::string& text, const detail::Place& place) {
  using namespace std::chrono;
  const auto day = parse_day(text);
  if (!day) place.refuse(fmt::format("`until` takes a day such as 2030-12-31, not `{:.40}`", text));
  known.until = fmt::format("{}-{:02}-{:02}", static_cast<int>(day->year()),
                            static_cast<unsigned>(day->month()), static_cast<unsigned>(day->day()));
  known.expired = sys_days(*day) < floor<days>(system_clock::now());
}

void set_field(KnownCause& known, std::string_view key, const std::string& text,
               const detail::Place& place) {
  if (key == "scenario") {
    known.scenario = text;
  } else if (key == "law") {
    known.law = text;
  } else if (key == "cause") {
    known.label = text;
  } else if (key == "until") {
    set_until(known, text, place);
  } else if (key != "note") {
    place.refuse(
        fmt::format("there is no key `{:.40}`. There are: scenario, law, cause, until, note", key));
  }
}

}  // namespace

bool KnownCause::matches(const ScenarioResults& in, const Cause& cause) const {
  return normalized(scenario) == normalized(in.scenario) &&
         normalized(law) == normalized(cause.law) &&
         (!label || names_cause(*label, cause.law, cause.label));
}

void KnownCauses::excuse(const ScenarioResults& in, Cause& cause) const {
  cause.known_until.reset();
  for (const KnownCause& entry : entries) {
    if (!entry.expired && entry.matches(in, cause) && cause.known_until < entry.until) {
      cause.known_until = entry.until;
    }
  }
}

void KnownCauses::excuse_all(ScenarioResults& scenario) const {
  for (Cause& cause : scenario.causes) excuse(scenario, cause);
}

KnownCauses read_known_causes(const std::string& path) {
  const TomlFile file = TomlFile::read(path);
  file.check_version("version", 1);
  KnownCauses known;
  std::vector<detail::Place> places;
  std::map<std::string, std::size_t> index_of;
  for (const TomlFile::Entry& entry : file.entries()) {
    if (entry.key == "version") continue;
    const detail::Place place = file.place(entry.line);
    const std::size_t dot = entry.key.rfind('.');
    if (dot == std::string::npos) {
      place.refuse(
          "each known cause is a table with a name of its own, such as [lost-ack], that "
          "holds scenario, law, cause and until");
    }
    const auto [index, is_new] = index_of.emplace(entry.key.substr(0, dot), index_of.size());
    if (is_new) {
      known.entries.push_back({.name = index->first});
      places.push_back(place);
    }
    set_field(known.entries[index->second], entry.key.substr(dot + 1), file.single(entry), place);
  }
  for (std::size_t i = 0; i < places.size(); ++i) {
    const KnownCause& entry = known.entries[i];
    if (entry.scenario.empty() || entry.law.empty() || entry.until.empty()) {
      places[i].refuse(fmt::format("[{}] needs scenario, law and until", entry.name));
    }
  }
  return known;
}

}  // namespace derail::campaign
