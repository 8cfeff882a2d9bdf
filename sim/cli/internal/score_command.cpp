#include <derail/sim/cli/internal/commands.hpp>
#include <derail/sim/cli/internal/json_text.hpp>
#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/search/score/internal/score.hpp>
#include <derail/sim/shrink/investigation.hpp>

#include <fmt/chrono.h>

#include <cmath>
#include <ctime>
#include <memory>

namespace derail::cli {
namespace {

constexpr std::uint64_t most_trials = 1000;
constexpr int score_version = 1;

struct ScoreArguments {
  std::vector<std::string> names, sets, bugs;
  std::optional<std::string> strategy;
  std::optional<std::uint64_t> trials, seed;
  std::optional<Duration> time, shrink_time;
  bool json = false;
};

ScoreOptions score_options(const ScoreArguments& arguments) {
  const ScoreOptions usual;
  const ScoreOptions options{
      arguments.trials.value_or(usual.trials), arguments.seed.value_or(usual.first_seed),
      arguments.time.value_or(usual.cpu_time), arguments.shrink_time.value_or(usual.shrink_time)};
  if (options.trials == 0 || options.trials > most_trials) {
    throw InputError(fmt::format("--trials must be from 1 to {}", most_trials));
  }
  const std::uint64_t last_start = seed_limit - options.trials * ScoreOptions::seeds_a_trial;
  if (options.first_seed > last_start) {
    throw InputError(
        fmt::format("--seed must be at most {}, to leave seeds for each trial", last_start));
  }
  if (options.cpu_time <= 0ns) throw InputError("--time must be above zero");
  return options;
}

std::vector<Target> planted_targets(const Catalog& catalog, const ScoreArguments& arguments) {
  TargetRequest request{arguments.names, arguments.sets, "", arguments.strategy.value_or("")};
  std::vector<Target> planted;
  for (const std::string& bug : arguments.bugs) {
    request.bug = bug;
    for (Target& target : resolve_targets(catalog, request)) planted.push_back(std::move(target));
  }
  if (!arguments.bugs.empty()) return planted;

  for (const Target& target : resolve_targets(catalog, request)) {
    // A file of programs has no planted bugs, and is scored by whatever fails in it.
    if (target.of_file) planted.push_back(target);
    for (const Bug& bug : target.scenario->bugs) planted.emplace_back(target).bug = bug.name;
  }
  if (planted.empty()) throw InputError("there are no planted bugs to score: see DERAIL_BUG");
  return planted;
}

Json score_json(const Target& target, const SearchScore& score, const ScoreOptions& options) {
  const auto of_cases = [&](auto member) {
    return score.cases ? Json(*score.cases.*member) : Json();
  };
  return {{"name", target.of_file ? target.scenario->name : target.bug},
          {"scenario", target.scenario->name},
          {"found", score.found},
          {"trials", options.trials},
          {"median_cpu_seconds", score.median_cpu_seconds},
          {"median_runs", score.median_runs},
          {"median_decisions", of_cases(&SearchScore::Cases::median_decisions)},
          {"most_decisions", of_cases(&SearchScore::Cases::most_decisions)},
          {"median_shrink_seconds", of_cases(&SearchScore::Cases::median_seconds)},
          {"cases_failing_without_bug", of_cases(&SearchScore::Cases::fail_without_bug)},
          {"law", score.found > 0 ? Json(score.law) : Json()}};
}

constexpr std::string_view score_row = "{:<11} {:<30} {:>6} {:>10} {:>7} {:>10} {:>5} {:>9}{}\n";

void print_score(const Target& target, const SearchScore& score, const ScoreOptions& options) {
  const auto& cases = score.cases;
  const auto milliseconds = [](double seconds) { return fmt::format("{:.1f}ms", seconds * 1000); };
  fmt::print(score_row, target.scenario->name, target.bug,
             fmt::format("{}/{}", score.found, options.trials),
             milliseconds(score.median_cpu_seconds), std::llround(score.median_runs),
             cases ? fmt::to_string(cases->median_decisions) : "-",
             cases ? fmt::to_string(cases->most_decisions) : "-",
             cases ? milliseconds(cases->median_seconds) : "-",
             cases && cases->fail_without_bug > 0 ? "  a case fails without the bug too" : "");
  std::fflush(stdout);
}

ExitStatus score_all(const Program& program, const ScoreArguments& arguments) {
  const detail::ReservedOutput reserved{arguments.json};
  const ScoreOptions options = score_options(arguments);
  const std::vector<Target> targets = planted_targets(program.catalog, arguments);
  for (const Target& target : targets) {
    if (target.of_file) look_over(target);
  }
  if (!arguments.json) {
    fmt::print(score_row, "scenario", "bug", "found", "CPU time", "runs", "decisions", "most",
               "shrinking", "");
  }
  Json bugs = Json::array();
  std::size_t always_found = 0;
  double log_seconds = 0;
  for (const Target& target : targets) {
    const SearchScore score = score_bug(target, options);
    always_found += score.found == options.trials ? 1 : 0;
    log_seconds += std::log(score.median_cpu_seconds);
    bugs.push_back(score_json(target, score, options));
    if (!arguments.json) print_score(target, score, options);
  }

  const std::string_view strategy = targets.front().strategy->name;
  if (arguments.json) {
    print_json({{"version", score_version},
                {"date", fmt::format("{:%FT%T}+0000", fmt::gmtime(std::time(nullptr)))},
                {"commit", program.commit},
                {"strategy", strategy},
                {"bugs", std::move(bugs)}});
  } else {
    fmt::print(
        "\nFigures are medians. {} found {} of {} bugs in every trial, in a geometric mean of "
        "{:.1f}ms.\n",
        strategy, always_found, targets.size(),
        1000 * std::exp(log_seconds / static_cast<double>(targets.size())));
  }
  return ExitStatus::held;
}

}  // namespace

Command score_command(const Program& program) {
  const auto given = std::make_shared<ScoreArguments>();
  return {
      .name = "score",
      .summary = "Measure how fast each planted bug is found, and how small it shrinks",
      .examples = {"score", "score --strategy uniform --trials 9 --shrink-time 0 --json"},
      .options = {{"scenario", "SCENARIO|FILE.toml", "Whose bugs to score [all]", &given->names},
                  {"--bug", "NAME", "Score only this bug; may be repeated", &given->bugs},
                  {"--set", "KEY=VALUE", "Fix a parameter; may be repeated", &given->sets},
                  {"--strategy", "NAME", "How to search", &given->strategy},
                  {"--trials", "N", "Searches for each bug [5]", &given->trials},
                  {"--seed", "FIRST", "Where the first trial starts [0]", &given->seed},
                  {"--time", "DURATION", "CPU time for each trial [10s]", &given->time},
                  {"--shrink-time", "DURATION", "Budget for shrinking a finding; 0 for none [30s]",
                   &given->shrink_time},
                  {"--json", "", "Print one JSON object", &given->json}},
      .run = [&program, given] { return score_all(program, *given); }};
}

}  // namespace derail::cli
