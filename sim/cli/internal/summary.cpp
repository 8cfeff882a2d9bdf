#include <derail/sim/cli/internal/announcement.hpp>
#include <derail/sim/cli/internal/figures.hpp>
#include <derail/sim/engine/text.hpp>
#include <derail/sim/report/counts.hpp>
#include <derail/sim/report/internal/colour.hpp>
#include <derail/sim/report/story.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

namespace derail::cli {
namespace {

using namespace campaign;
using Kind = Judgement::Kind;

/// Further failures get only their law, and their pages tell the rest.
constexpr std::size_t most_stories = 3;
constexpr std::size_t line_width = 80;

std::string red(std::string_view text) { return colour::paint(colour::bold_red, text); }
std::string green(std::string_view text) { return colour::paint(colour::bold_green, text); }
std::string yellow(std::string_view text) { return colour::paint(colour::bold_yellow, text); }
std::string faint(std::string_view text) { return colour::paint(colour::faint, text); }

std::string title_of(const ScenarioResults& scenario) {
  return inert(scenario.bug.empty() ? scenario.name : scenario.name + " with " + scenario.bug);
}

// A merge can hold the failures of runs that it does not count.
std::string out_of(std::uint64_t failed, std::uint64_t runs) {
  return failed > runs ? counted(failed, "run")
                       : with_commas(failed) + " of " + counted(runs, "run");
}

std::string failure(const ScenarioResults& scenario, const Cause& cause, bool with_story) {
  std::string text =
      fmt::format("{} {}: {}, such as seed {}\n", red("FAILED"),
                  cause.fails_without_bug ? inert(scenario.name) : title_of(scenario),
                  out_of(cause.count, scenario.totals.runs), cause.seed);
  if (cause.fails_without_bug) {
    text += yellow(fmt::format("This case fails without the bug too, so it does not show {}.",
                               inert(scenario.bug))) +
            "\n";
  }
  if (with_story && !cause.story.empty()) {
    text += cause.story + "\n";
  } else {
    const Failure bare{.law = cause.law, .violation = {cause.label, cause.expected, cause.actual}};
    text += story(TraceLog(), bare, {.colour = true});
  }
  if (!cause.case_path.empty()) {
    text += fmt::format("  case      {} ({})\n", inert(cause.case_path),
                        counted(cause.decisions, "decision"));
  } else {
    text += "  case      none was written, so the seed stands for it\n";
  }
  if (!cause.page_path.empty()) text += fmt::format("  page      {}\n", inert(cause.page_path));
  return text + fmt::format("  replay    {}\n\n", inert(cause.replay));
}

std::string failures(const Results& results) {
  std::string text;
  std::size_t told = 0;
  for (const ScenarioResults& scenario : results.scenarios) {
    for (const Cause& cause : scenario.causes) {
      if (!cause.known_until) text += failure(scenario, cause, told++ < most_stories);
    }
  }
  return text;
}

std::string state_of(const ScenarioResults& scenario) {
  switch (scenario.judgement.kind) {
    case Kind::held: return green("ok");
    case Kind::known: return yellow("known");
    case Kind::proved_nothing:
    case Kind::incomplete: return yellow("proved nothing");
    case Kind::unreached: return red("UNREACHED");
    case Kind::failed: break;
  }
  return red("FAILED");
}

std::string table(const Results& results) {
  std::size_t width = 8;
  for (const ScenarioResults& scenario : results.scenarios) {
    width = std::max(width, title_of(scenario).size());
  }
  const auto row = [&](const std::array<std::string, 5>& cells) {
    return fmt::format("{:{}} {:>13} {:>8} {:>11} {:>8}", cells[0], width, cells[1], cells[2],
                       cells[3], cells[4]);
  };
  std::string text = faint(row({"scenario", "runs", "events", "simulated", "probes"})) + "\n";
  for (const ScenarioResults& scenario : results.scenarios) {
    const Totals& totals = scenario.totals;
    const std::size_t probes = scenario.probes.size();
    const std::size_t unreached = std::ranges::count(scenario.probes, 0U, &ProbeCount::runs);
    text += row({title_of(scenario), with_commas(totals.runs),
                 rough(static_cast<double>(totals.events)), rough(totals.simulated),
                 probes == 0 ? "-" : fmt::format("{}/{}", probes - unreached, probes)});
    text += "   " + state_of(scenario) + "\n";
  }
  return text + "\n";
}

constexpr std::size_t label_width = 15;

// A label, and lines that start in one column after it.
std::string section(std::string_view label, const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) {
    text += faint(fmt::format("{:{}}", std::exchange(label, ""), label_width)) + line + "\n";
  }
  return text;
}

std::vector<std::string> flowed(const std::vector<std::string>& items) {
  std::vector<std::string> lines;
  for (const std::string& item : items) {
    if (!lines.empty()) lines.back() += ',';
    if (lines.empty() || label_width + lines.back().size() + item.size() + 2 > line_width) {
      lines.push_back(item);
    } else {
      lines.back() += " " + item;
    }
  }
  return lines;
}

std::string reach(const Results& results) {
  const Totals totals = results.totals();
  std::vector<std::string> fired, idle;
  for (const FaultInfo& info : all_faults) {
    if (const std::uint64_t count = totals.faults[info.fault]) {
      fired.push_back(fmt::format("{} {}", info.name, rough(static_cast<double>(count))));
    } else {
      idle.emplace_back(info.name);
    }
  }
  std::vector<std::string> unreached = results.unreached();
  for (std::string& probe : unreached) probe = inert(probe);
  std::vector<std::string> untested;
  for (const ScenarioResults& scenario : results.scenarios) {
    if (scenario.judgement.kind != Kind::proved_nothing) continue;
    untested.push_back(title_of(scenario) + ": " + scenario.judgement.reason);
  }
  std::vector<std::string> missing;
  for (const ScenarioResults& scenario : results.scenarios) {
    for (const ProbeCount& call : scenario.missing_calls) {
      missing.push_back(fmt::format("{}: {} failed in {}, as derail lacks it", title_of(scenario),
                                    inert(call.name), counted(call.runs, "run")));
    }
  }
  return section("Unsupported", missing) + section("Faults fired", flowed(fired)) +
         section("Never fired", flowed(idle)) + section("Never reached", unreached) +
         section("Proved nothing", untested);
}

std::string known_causes(const Announcement& announcement) {
  const auto& scenarios = announcement.results.scenarios;
  std::vector<std::string> excused, expired, unseen;
  for (const ScenarioResults& scenario : scenarios) {
    for (const Cause& cause : scenario.causes) {
      if (!cause.known_until) continue;
      excused.push_back(
          inert(fmt::format("{}: \"{}\" ({}) in {}, until {}", scenario.name, cause.law,
                            cause.label, counted(cause.count, "run"), *cause.known_until)));
      excused.push_back("  " + inert(cause.replay));
    }
  }
  for (const KnownCause& entry : announcement.known.entries) {
    const bool seen = std::ranges::any_of(scenarios, [&](const ScenarioResults& scenario) {
      return std::ranges::any_of(
          scenario.causes, [&](const Cause& cause) { return entry.matches(scenario, cause); });
    });
    if (entry.expired) {
      expired.push_back(inert(fmt::format("[{}] was known until {}", entry.name, entry.until)));
    } else if (!seen) {
      unseen.push_back(inert(fmt::format("[{}]", entry.name)));
    }
  }
  return section("Known", excused) + section("Known, unseen", flowed(unseen)) +
         section("Expired", expired);
}

std::string headline(const Results& results) {
  const std::string runs = counted(results.totals().runs, "run");
  switch (results.judgement.kind) {
    case Kind::held: return green(fmt::format("Every law held in {}.", runs));
    case Kind::known: return green(fmt::format("Nothing new broke in {}.", runs));
    case Kind::proved_nothing: {
      const auto kind_of = [](const ScenarioResults& one) { return one.judgement.kind; };
      const std::size_t untested =
          std::ranges::count(results.scenarios, Kind::proved_nothing, kind_of);
      const std::size_t all = results.scenarios.size();
      return yellow(untested == all
                        ? fmt::format("This campaign of {} proved nothing.", runs)
                        : fmt::format("{} of {} scenarios proved nothing.", untested, all));
    }
    case Kind::incomplete: return yellow(fmt::format("Nothing new broke in {} so far.", runs));
    case Kind::unreached:
      return red(
          fmt::format("{} never reached {}.", runs, counted(results.unreached().size(), "probe")));
    case Kind::failed: break;
  }
  std::uint64_t failed = 0, causes = 0;
  for (const ScenarioResults& scenario : results.scenarios) {
    for (const Cause& cause : scenario.causes) {
      failed += cause.known_until ? 0 : cause.count;
      causes += cause.known_until ? 0 : 1;
    }
  }
  return red(fmt::format("{} failed, with {}.", out_of(failed, results.totals().runs),
                         counted(causes, "cause")));
}

std::string verdict(const Announcement& announcement) {
  const Results& results = announcement.results;
  const Totals totals = results.totals();
  const double speed = static_cast<double>(totals.events) / std::max(results.elapsed.count(), 1e-3);
  std::string text = fmt::format("{} Simulated {} in {}, at {} events/s.\n", headline(results),
                                 rough(totals.simulated), rough(results.elapsed), rough(speed));
  if (!results.finished) {
    text += fmt::format("{} {}.{}\n", yellow("Incomplete:"), results.shortfall(),
                        announcement.first_seed ? " The same command resumes it." : "");
  }
  const std::string start =
      announcement.first_seed ? fmt::format(", from seed {}", *announcement.first_seed) : "";
  return text +
         faint(fmt::format("Digest {:016x}{}. Results are in {}.", totals.digest, start,
                           inert(results.folder))) +
         "\n";
}

}  // namespace

std::string summary(const Announcement& announcement, bool coloured) {
  const Results& results = announcement.results;
  std::string text = "\n" + failures(results);
  // What a search had reached by its first failure says nothing.
  if (!announcement.fail_fast || !results.failed()) {
    text += table(results) + reach(results) + known_causes(announcement) + "\n";
  }
  text += verdict(announcement);
  return coloured ? text : colour::stripped(text);
}

}  // namespace derail::cli
