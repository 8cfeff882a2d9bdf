#include <derail/sim/cli/internal/commands.hpp>
#include <derail/sim/cli/internal/output_file.hpp>
#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/engine/text.hpp>
#include <derail/sim/report/counts.hpp>
#include <derail/sim/report/internal/dashboard.hpp>
#include <derail/sim/report/story.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <memory>

namespace derail::cli {
namespace {

struct ReportArguments {
  std::vector<std::string> folders, benchmarks, scores;
  std::optional<std::string> out;
  bool fail_on_regression = false;
};

ExitStatus report(const ReportArguments& arguments) {
  if (arguments.folders.empty() && arguments.benchmarks.empty() && arguments.scores.empty()) {
    throw InputError("report takes at least one campaign's folder, --bench FILE or --score FILE");
  }
  if (!arguments.out) throw InputError("report needs --out FILE.html");
  detail::check_output_file("--out", *arguments.out);
  const detail::ReservedOutput reserved{arguments.out == "-"};

  Measurements measurements;
  for (const std::string& file : arguments.benchmarks) measurements.read(file);
  for (const std::string& file : arguments.scores) measurements.read(file);
  std::vector<campaign::Results> campaigns;
  for (const std::string& path : arguments.folders) {
    // `--bench *.json` gives the option only the first file.
    if (normalized(path).ends_with(".json")) {
      measurements.read(path);
    } else {
      std::ranges::move(campaign::read_results(path), std::back_inserter(campaigns));
    }
  }
  if (arguments.fail_on_regression && measurements.benchmarks.empty()) {
    throw InputError("--fail-on-regression has nothing to judge: give it --bench files");
  }

  detail::Attachments attachments(*arguments.out, detail::is_replaced(*arguments.out));
  const Dashboard dashboard = make_dashboard(campaigns, std::move(measurements), attachments);
  detail::write_output_file(*arguments.out, dashboard.html);
  if (dashboard.nights > 0) {
    fmt::print("{}. Failures in the latest: {} new, {} still there, {} gone.\n",
               counted(dashboard.nights, "night"), dashboard.fresh, dashboard.still_there,
               dashboard.gone);
  }
  if (const auto& judgement = dashboard.judgement; judgement && !judgement->passes()) {
    fmt::print("The latest night does not pass: {}.\n", inert(judgement->reason));
  }
  for (const auto& [benchmark, slower, noise] : dashboard.regressions) {
    fmt::print("Regression: {} is {:.0f}% slower, with noise of {:.0f}%.\n", inert(benchmark),
               100 * slower, 100 * noise);
  }
  for (const Untimed& untimed : dashboard.untimed) {
    fmt::print("Not timed: {}: {}.\n", inert(untimed.name), inert(untimed.why));
  }
  if (attachments.copies() > 0) {
    fmt::print("Copied {} that the page links to into {}\n", counted(attachments.copies(), "file"),
               inert(attachments.folder_of_copies().native()));
  }
  if (arguments.out != "-") fmt::print("Wrote {}\n", inert(*arguments.out));
  if (!arguments.fail_on_regression) return ExitStatus::held;
  if (!dashboard.regressions.empty() || std::ranges::any_of(dashboard.untimed, &Untimed::errored)) {
    return ExitStatus::law_broke;
  }
  return dashboard.untimed.empty() ? ExitStatus::held : ExitStatus::proved_nothing;
}

}  // namespace

Command report_command() {
  const auto arguments = std::make_shared<ReportArguments>();
  return {
      .name = "report",
      .summary = "Make one offline dashboard of campaigns, benchmarks and scores",
      .examples = {"report derail-out --out dashboard.html",
                   "report nights/* --bench bench/*.json --out index.html --fail-on-regression"},
      .options = {{"folder", "DIR", "Folders that run or merge wrote", &arguments->folders},
                  {"--bench", "FILE", "Google Benchmark's JSON; may be repeated",
                   &arguments->benchmarks},
                  {"--score", "FILE", "The output of `score --json`; may be repeated",
                   &arguments->scores},
                  {"--out", "FILE", "The page to write", &arguments->out},
                  {"--fail-on-regression", "",
                   "Fail if a benchmark has slowed beyond its noise, or was not timed",
                   &arguments->fail_on_regression}},
      .run = [arguments] { return report(*arguments); }};
}

}  // namespace derail::cli
