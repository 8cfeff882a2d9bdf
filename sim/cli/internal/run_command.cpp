#include <derail/sim/campaign/internal/supervisor.hpp>
#include <derail/sim/cli/internal/announcement.hpp>
#include <derail/sim/cli/internal/commands.hpp>
#include <derail/sim/cli/internal/limits.hpp>
#include <derail/sim/cli/internal/output_file.hpp>
#include <derail/sim/cli/internal/progress.hpp>
#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/engine/quantity.hpp>
#include <derail/sim/engine/text.hpp>
#include <derail/sim/report/failure_page.hpp>
#include <derail/sim/report/internal/isolated_run.hpp>
#include <derail/sim/report/story.hpp>

#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <memory>
#include <set>

namespace derail::cli {
namespace {

using campaign::Share;

constexpr Duration usual_time = 5s, usual_time_for_programs = 20s, usual_time_for_a_bug = 1min;
/// Linux supports no more CPUs than this.
constexpr std::uint64_t most_jobs = 8192;

struct RunArguments {
  std::vector<std::string> names, sets;
  std::optional<std::uint64_t> seed, seeds, jobs;
  std::optional<Duration> time;
  std::optional<std::string> bug, strategy, shard, out, label, commit;
  bool fail_fast = false;
  LimitArguments limits;
  AnnouncementArguments announcing;
};

std::uint64_t within(std::string_view option, std::uint64_t value, std::uint64_t most) {
  if (value >= 1 && value <= most) return value;
  throw InputError(fmt::format("{} takes a number from 1 to {}, not {}", option, most, value));
}

Share parse_share(const std::string& text) {
  const std::size_t slash = std::min(text.find('/'), text.size());
  const auto number = [](std::string_view digits) {
    return static_cast<std::uint64_t>(parse_count(digits).value_or(-1));
  };
  const Share share{number(text.substr(0, slash)),
                    number(text.substr(std::min(slash + 1, text.size())))};
  if (share.is_valid()) return share;
  throw InputError(fmt::format(
      "--shard takes I/N, with I from 0 to N-1 and N up to {}, such as 0/4; not `{:.40}`",
      Share::most, text));
}

Share share_from_slurm() {
  const auto variable = [](const std::string& name) {
    const char* const text = std::getenv(("SLURM_ARRAY_TASK_" + name).c_str());
    return parse_integer(text != nullptr ? text : "");
  };
  const auto id = variable("ID");
  if (!id) return {};
  const std::int64_t lowest = variable("MIN").value_or(0);
  const std::int64_t step = std::max<std::int64_t>(variable("STEP").value_or(1), 1);
  const std::int64_t count = variable("COUNT").value_or(0);
  const Share share{static_cast<std::uint64_t>((*id - lowest) / step),
                    static_cast<std::uint64_t>(count)};
  const auto highest = variable("MAX");
  if (share.is_valid() && (!highest || (*highest - lowest) / step + 1 == count)) return share;
  throw InputError(
      "Slurm's array variables do not describe one even range of tasks, such as "
      "--array=0-7. Give --shard I/N");
}

std::vector<Target> targets_of(const Program& program, const RunArguments& arguments) {
  std::vector<Target> targets =
      resolve_targets(program.catalog, {arguments.names, arguments.sets, arguments.bug.value_or(""),
                                        arguments.strategy.value_or("")});
  // A file that changes nothing, named beside its scenario, would count each run twice.
  std::set<std::string> seen;
  std::erase_if(targets, [&](const Target& target) {
    return !seen.insert(campaign::fingerprint_of(target)).second;
  });
  return targets;
}

campaign::Explanation explain(const Target& target, const Finding& finding, const Limits& limits,
                              const std::string& command, bool fails_without_bug) {
  const auto [trace, result, output] = trace_of(target, finding.smallest, finding.failure, limits);
  RunSource source = source_of(target, command);
  source.case_text = to_toml(finding.smallest);
  if (fails_without_bug) source.remarks = "This case fails without the planted bug too.";
  source.output = output;
  source.result = result;
  return {story(trace, finding.failure, {.colour = true}),
          failure_page(trace, finding.failure, source)};
}

campaign::Request request_of(const Program& program, const RunArguments& arguments) {
  campaign::Request request{
      .targets = targets_of(program, arguments),
      .first_seed = arguments.seed,
      .share = arguments.shard ? parse_share(*arguments.shard) : share_from_slurm(),
      .fail_fast = arguments.fail_fast,
      .limits = arguments.limits.limits(),
      .jobs = within("--jobs", arguments.jobs.value_or(usable_cores()), most_jobs),
      .explain = explain,
      .fail_unreached = arguments.announcing.fail_unreached,
      .folder = arguments.out.value_or("derail-out"),
      .label = arguments.label.value_or(""),
      .commit = arguments.commit.value_or(program.commit),
      .program = program.name};
  if (arguments.seeds) request.seeds = within("--seeds", *arguments.seeds, seed_limit);
  if (arguments.time == 0s) throw InputError("--time must be longer than 0");
  request.time = arguments.time;
  check_out_folder(arguments.out);
  request.known = arguments.announcing.prepare().value_or(campaign::KnownCauses());
  for (const Target& target : request.targets) {
    request.declared.push_back(look_over(target, request.limits));
  }
  if (!request.seeds && !request.time) {
    const bool has_programs = std::ranges::any_of(request.declared, &Declarations::has_programs);
    const bool hunts_a_bug = arguments.bug && !request.targets.front().bug.empty();
    request.time = hunts_a_bug    ? usual_time_for_a_bug
                   : has_programs ? usual_time_for_programs
                                  : usual_time;
    request.time_is_default = true;
    request.fail_fast = request.fail_fast || hunts_a_bug;
  }
  return request;
}

campaign::Conclusion search(const campaign::Request& request) {
  // Each job takes a few descriptors, and the usual soft limit of 1,024 would not do for hundreds.
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur =
      std::clamp<rlim_t>(16 * request.jobs, descriptors.rlim_cur, descriptors.rlim_max);
  setrlimit(RLIMIT_NOFILE, &descriptors);

  Progress progress(request);
  return run_campaign(request, {std::bind_front(&Progress::start, &progress),
                                std::bind_front(&Progress::notice, &progress),
                                std::bind_front(&Progress::update, &progress)});
}

ExitStatus run(const Program& program, const RunArguments& arguments) {
  const detail::ReservedOutput reserved{arguments.announcing.json,
                                        arguments.announcing.junit == "-"};
  const campaign::Request request = request_of(program, arguments);
  campaign::Conclusion conclusion = search(request);
  const ExitStatus status = announce(
      {std::move(conclusion.results), request.known, conclusion.first_seed, request.fail_fast},
      arguments.announcing);
  if (conclusion.signal != 0) {
    // Only an end by the signal itself tells a calling script to stop too.
    std::fflush(stdout);
    std::signal(conclusion.signal, SIG_DFL);
    std::raise(conclusion.signal);
  }
  return status;
}

std::vector<Option> options_for(RunArguments& arguments) {
  std::vector<Option> options{
      {"scenario", "NAME", "Scenarios or scenario files to search [all]", &arguments.names},
      {"--time", "TIME",
       fmt::format("How long to search, such as 10m or 8h [{}, or {} for programs]",
                   to_string(usual_time), to_string(usual_time_for_programs)),
       &arguments.time},
      {"--seeds", "N", "How many seeds to run of each scenario", &arguments.seeds},
      {"--seed", "FIRST", "The first seed [0 with --seeds alone, or else a fresh one]",
       &arguments.seed},
      {"--jobs", "J", "How many worker processes to use [one for each core]", &arguments.jobs},
      {"--set", "KEY=VALUE", "Fix a parameter, in the scenarios that have it", &arguments.sets},
      {"--bug", "NAME", "Plant this bug. With no --time or --seeds, stop once it is found",
       &arguments.bug},
      {"--fail-fast", "", "Stop at the first failure, once it is shrunk", &arguments.fail_fast},
      {"--strategy", "NAME", fmt::format("How to choose faults [{}]", find_strategy().name),
       &arguments.strategy},
      {"--shard", "I/N", "Run only this part of the seeds, I from 0 [Slurm's array task]",
       &arguments.shard},
      {"--out", "DIR", "Where to keep results and cases [derail-out]", &arguments.out},
      {"--label", "TEXT", "The campaign's name in the dashboard", &arguments.label},
      {"--commit", "TEXT", "The commit of the code under test, for the dashboard",
       &arguments.commit}};
  arguments.limits.add_to(options);
  arguments.announcing.add_to(options);
  return options;
}

}  // namespace

Command run_command(const Program& program) {
  const auto arguments = std::make_shared<RunArguments>();
  return {.name = "run",
          .summary = "Search for failures, and shrink each one to a small case",
          .examples = {"run --time 10m", "run SCENARIO --seeds 10000 --set duration=2s",
                       "run --time 8h --shard 0/4 --out shard-0 --junit shard-0.xml"},
          .options = options_for(*arguments),
          .run = [&program, arguments] { return run(program, *arguments); }};
}

}  // namespace derail::cli
