#include <derail/sim/cli/internal/announcement.hpp>
#include <derail/sim/cli/internal/json_text.hpp>
#include <derail/sim/cli/internal/output_file.hpp>
#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/report/story.hpp>

#include <fmt/format.h>

namespace derail::cli {
namespace {

using namespace campaign;

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

// A digest is text, since many JSON readers round numbers past 2^53.
void add_totals(Json& object, const Totals& totals) {
  object["runs"] = totals.runs;
  object["events"] = totals.events;
  object["cpu_seconds"] = totals.cpu.count();
  object["digest"] = fmt::format("{:016x}", totals.digest);
  object["simulated_seconds"] = totals.simulated.count();
  for (const FaultInfo& info : all_faults) {
    object["faults"][std::string(info.name)] = totals.faults[info.fault];
  }
}

void add_judgement(Json& object, const Judgement& judgement) {
  object["verdict"] = judgement.name();
  object["reason"] = text_or_null(judgement.reason);
}

Json to_json(const ScenarioResults& scenario, const Cause& cause) {
  Json object{{"scenario", scenario.scenario}, {"law", cause.law},
              {"cause", cause.label},          {"seed", cause.seed},
              {"count", cause.count},          {"case", text_or_null(cause.case_path)},
              {"decisions", cause.decisions},  {"expected", cause.expected},
              {"actual", cause.actual},        {"page", text_or_null(cause.page_path)},
              {"replay", cause.replay}};
  if (!scenario.bug.empty()) object["fails_without_bug"] = cause.fails_without_bug;
  if (cause.known_until) object["until"] = *cause.known_until;
  return object;
}

Json to_json(const Announcement& announcement) {
  const Results& results = announcement.results;
  Json failures = Json::array(), known = Json::array(), scenarios = Json::array();
  for (const ScenarioResults& scenario : results.scenarios) {
    for (const Cause& cause : scenario.causes) {
      (cause.known_until ? known : failures).push_back(to_json(scenario, cause));
    }
    Json entry{{"name", scenario.name}, {"probes", Json::object()}};
    for (const ProbeCount& probe : scenario.probes) entry["probes"][probe.name] = probe.runs;
    for (const ProbeCount& call : scenario.missing_calls)
      entry["missing_calls"][call.name] = call.runs;
    add_judgement(entry, scenario.judgement);
    add_totals(entry, scenario.totals);
    scenarios.push_back(std::move(entry));
  }

  Json object;
  add_judgement(object, results.judgement);
  add_totals(object, results.totals());
  object["elapsed_seconds"] = results.elapsed.count();
  object["finished"] = results.finished;
  if (announcement.first_seed) {
    object["first_seed"] = *announcement.first_seed;
  } else {
    object["missing_shards"] = results.missing_shards;
    object["unfinished_shards"] = results.unfinished_shards;
  }
  object["unreached"] = results.unreached();
  object["failures"] = failures;
  object["known_failures"] = known;
  object["scenarios"] = scenarios;
  return object;
}

}  // namespace

void AnnouncementArguments::add_to(std::vector<Option>& options) {
  options.push_back(
      {"--known", "FILE", "Let the causes listed there pass, until they expire", &known});
  options.push_back({"--fail-unreached", "", "Fail if no run reached some probe", &fail_unreached});
  options.push_back({"--junit", "FILE", "Write the results as JUnit XML too", &junit});
  options.push_back({"--json", "", "Print one JSON object", &json});
}

std::optional<KnownCauses> AnnouncementArguments::prepare() const {
  if (junit) detail::check_output_file("--junit", *junit);
  return known ? std::optional(read_known_causes(*known)) : std::nullopt;
}

void check_out_folder(const std::optional<std::string>& folder) {
  if (folder == "-") throw InputError("--out takes a folder. For standard output, give --json");
}

ExitStatus exit_status(const Judgement& judgement) {
  switch (judgement.kind) {
    case Judgement::Kind::held:
    case Judgement::Kind::known: return ExitStatus::held;
    case Judgement::Kind::proved_nothing: return ExitStatus::proved_nothing;
    case Judgement::Kind::incomplete: return ExitStatus::bad_input;
    case Judgement::Kind::unreached:
    case Judgement::Kind::failed: break;
  }
  return ExitStatus::law_broke;
}

ExitStatus announce(const Announcement& announcement, const AnnouncementArguments& arguments) {
  if (arguments.json) {
    print_json(to_json(announcement));
  } else {
    fmt::print("{}", summary(announcement, style_for(stdout).colour));
  }
  if (arguments.junit) detail::write_output_file(*arguments.junit, junit_xml(announcement.results));
  return exit_status(announcement.results.judgement);
}

}  // namespace derail::cli
