#include <derail/sim/campaign/internal/worker.hpp>
#include <derail/sim/cli/internal/announcement.hpp>
#include <derail/sim/cli/internal/commands.hpp>
#include <derail/sim/cli/internal/debugger.hpp>
#include <derail/sim/cli/internal/json_text.hpp>
#include <derail/sim/cli/internal/limits.hpp>
#include <derail/sim/cli/internal/output_file.hpp>
#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/program/internal/hooks.hpp>
#include <derail/sim/program/internal/output.hpp>
#include <derail/sim/report/counts.hpp>
#include <derail/sim/report/failure_page.hpp>
#include <derail/sim/report/internal/case_outcome.hpp>
#include <derail/sim/report/internal/isolated_run.hpp>
#include <derail/sim/report/internal/trace_printer.hpp>
#include <derail/sim/report/story.hpp>
#include <derail/sim/shrink/investigation.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <memory>
#include <tuple>

namespace derail::cli {
namespace {

struct ReplayArguments {
  std::optional<std::string> what, bug, strategy, json_lines, html, history;
  std::optional<std::uint64_t> seed, break_at;
  std::vector<std::string> sets, nodes;
  bool trace = false;
  bool json = false;
  LimitArguments limits;
};

/// The one run that was asked for.
struct Subject {
  Target target;
  std::optional<Case> found;
  std::uint64_t seed = 0;
  std::string command;
  bool moved = false;      ///< The file's case held, so `found` is the one near it that fails.
  std::string last_words;  ///< What the run's process printed, if it died.

  [[nodiscard]] RunResult run(const Setup& setup, const Observers& observers) const {
    return found ? simulate(setup, target.settings, found->list(), observers)
                 : run_seed(setup, target.settings, *target.strategy, seed, observers);
  }
  [[nodiscard]] RunResult run(const Observers& observers) const {
    return run(target.setup(), observers);
  }
};

/// Thrown once a program has been handed to gdb, after which its run cannot go on.
struct HandedOver {
  bool would_have_failed = false;
};

void check(const ReplayArguments& arguments) {
  if (!arguments.what) throw InputError("replay takes a case file, or a scenario and --seed");
  if (arguments.break_at == 0) throw InputError("--break-at takes a step's number, from 1 up");
  if (arguments.seed >= seed_limit) throw InputError("--seed must be below 2^53");
  if (arguments.html) detail::check_output_file("--html", *arguments.html);
  if (arguments.json_lines) detail::check_output_file("--jsonl", *arguments.json_lines);
  if (arguments.history) detail::check_output_file("--history", *arguments.history);
}

Subject case_subject(const Program& program, const ReplayArguments& arguments,
                     const TargetRequest& request) {
  if (arguments.seed || arguments.strategy) {
    throw InputError(fmt::format("{} is a case, which lists its decisions, so it takes no {}",
                                 *arguments.what, arguments.seed ? "--seed" : "--strategy"));
  }
  Case found = read_case(*arguments.what);
  std::string command = campaign::case_command(program.name, *arguments.what);
  if (arguments.bug) command += " --bug " + shell_quoted(*arguments.bug);
  for (const std::string& set : arguments.sets) command += " --set " + shell_quoted(set);
  return {target_of(program.catalog, found, request), std::move(found), 0, command};
}

Subject subject_of(const Program& program, const ReplayArguments& arguments) {
  const std::string& what = *arguments.what;
  const TargetRequest request{
      {what}, arguments.sets, arguments.bug.value_or(""), arguments.strategy.value_or("")};
  if (is_case_file(what)) return case_subject(program, arguments, request);

  const std::vector<Target> targets = resolve_targets(program.catalog, request);
  if (!arguments.seed) throw InputError(fmt::format("{} is not a case, so it needs --seed", what));
  const auto command = [&](const Target& target) {
    return derail::replay_command(target, *arguments.seed, program.name);
  };
  if (targets.size() > 1) {
    throw InputError(fmt::format("{} names {} scenarios. Replay one, as in: {}", what,
                                 targets.size(), command(targets.front())));
  }
  return {targets.front(), std::nullopt, *arguments.seed, command(targets.front())};
}

void stop_before(const Step& step) {
  fmt::print(stderr, "Stopped at step {}: {} {}\nSet breakpoints in your code, then `continue`.\n",
             step.number, step.node, inert(step.text));
  std::fflush(nullptr);
  detail::stop_in_debugger();
}

// The run is tried in a child first, which survives whatever the code under test does. If a case
// holds there but fails nearby, that becomes the subject.
std::optional<Failure> rehearse(Subject& subject, const Limits& limits) {
  const auto run = [&](const Observers&) { return subject.run({}); };
  std::optional<Failure> failure = trace_isolated(run, [](const Step&) {}, limits).failure;
  // A program that cannot start at all makes runs fail in many ways, and is to blame for each.
  if (failure && !subject.found) look_over(subject.target, limits);
  if (failure || !subject.found) return failure;
  if (subject.found->law == determinism_law)
    return replay_isolated(subject.target, *subject.found, limits).failure;
  std::optional<Finding> near = search_around(subject.target, *subject.found, {.limits = limits});
  if (!near) return std::nullopt;
  subject.found = std::move(near->smallest);
  subject.target.settings = subject.found->settings;
  subject.moved = true;
  return std::move(near->failure);
}

// A run that ends its process can be explained only from another.
RunResult observe_death(Subject& subject, const Failure& death, Limits limits,
                        const StepReader& on_step) {
  if (death.law == no_hang_law) limits.hang = std::min(limits.hang, campaign::known_hang_limit);
  RunResult result =
      trace_isolated([&](const Observers& observers) { return subject.run(observers); }, on_step,
                     limits, &subject.last_words);
  fmt::print(stderr, "{}", subject.last_words);
  if (!result.failure || result.failure->law != death.law) result.failure = death;
  result.failure->violation = death.violation;
  return result;
}

// This returns only if that step is not one of a running program.
void hand_over_program(const Subject& subject, std::uint64_t number, bool will_fail) {
  if (outline(subject.target.setup(), subject.target.settings).program_files.empty()) return;
  World* running = nullptr;
  std::optional<detail::ReleasedProcess> released;
  const auto release = [&](const Step& step) {
    if (step.number != number) return;
    released = detail::release_for_debugger(*running, step.node);
    if (!released) return;
    fmt::print(stderr,
               "Stopped at step {}: {} {}\nLook at the program in gdb. It cannot go on, since "
               "derail was its kernel.\n",
               step.number, step.node, inert(step.text));
  };
  const auto setup = [&](World& world) { subject.target.setup()(*(running = &world)); };
  std::ignore = subject.run(setup, {.on_step = release});
  if (!released) return;
  detail::debug_child(released->id, released->thread);
  throw HandedOver{will_fail};
}

RunResult observe(Subject& subject, const ReplayArguments& arguments, const StepReader& on_step) {
  const bool debugged = detail::is_being_debugged();
  const Limits limits = arguments.limits.limits();
  const std::optional<Failure> rehearsed = debugged ? std::nullopt : rehearse(subject, limits);
  const bool differs = rehearsed && rehearsed->law == determinism_law;
  const bool dies = rehearsed && !differs && is_process_law(rehearsed->law);
  if (arguments.break_at && !dies) {
    hand_over_program(subject, *arguments.break_at, rehearsed.has_value());
  }
  if (arguments.break_at && !debugged) {
    fmt::print(stderr,
               "No debugger is attached, so this run will not stop. Start one with:\n"
               "  gdb -ex run --args {} --break-at {}\n\n",
               subject.command, *arguments.break_at);
  }
  if (dies) return observe_death(subject, *rehearsed, limits, on_step);
  RunResult result = subject.run({.on_step = [&](const Step& step) {
    on_step(step);
    if (debugged && step.number == arguments.break_at) stop_before(step);
  }});
  if (differs) result.failure = rehearsed;
  return result;
}

// Taking a planted bug out can take the places of some decisions with it. As for `cases_hold`, the
// case is a test all the same if it fails with its bug in.
void excuse_places_of_bug(const Catalog& catalog, Subject& subject, std::size_t unreached,
                          const Limits& limits) {
  Case& found = *subject.found;
  if (unreached <= found.allow_unreached || found.bug.empty() || !subject.target.bug.empty())
    return;
  const auto failure = replay_isolated(target_of(catalog, found), found, limits).failure;
  if (failure && found.is_about(*failure)) found.allow_unreached = unreached;
}

Replayed replayed(const RunResult& result) {
  return {result.failure, result.unused, result.evidence, result.events};
}

// A seed is judged as a campaign of that one run would be.
campaign::Judgement judge(const Subject& subject, const RunResult& result) {
  if (subject.found) return campaign::judge(*subject.found, replayed(result));
  campaign::ScenarioResults one{.totals = campaign::totals_of(result)};
  if (result.failure) one.causes.push_back({.law = result.failure->law});
  return campaign::judge(one);
}

std::string digest_text(const RunResult& result) { return fmt::format("{:016x}", result.digest); }

// No one run's steps show why two runs differ.
std::string story_of(const TraceLog& trace, const Failure& failure, const StoryStyle& style) {
  const TraceLog no_steps;
  return story(failure.law == determinism_law ? no_steps : trace, failure, style);
}

Json to_json(const Subject& subject, const RunResult& result, const campaign::Judgement& judgement,
             const TraceLog& trace) {
  Json unused = Json::array();
  for (const auto& [position, misfit] : result.unused) {
    unused.push_back({{"decision", to_string(subject.found->decisions[position])},
                      {"allowed", misfit.empty() ? Json() : Json(misfit)}});
  }
  Json json{{"scenario", subject.target.scenario->name},
            {"verdict", judgement.name()},
            {"reason", judgement.passes() ? Json() : Json(judgement.reason)},
            {"digest", digest_text(result)},
            {"law", nullptr},
            {"unused_decisions", result.unused.size()},
            {"unused", unused},
            {"steps", trace.total()},
            {"events", result.events}};
  if (!result.missing_calls.empty()) json["missing_calls"] = result.missing_calls;
  if (const auto& failure = result.failure) {
    json.update({{"law", failure->law},
                 {"cause", failure->violation.cause},
                 {"expected", failure->violation.expected},
                 {"actual", failure->violation.actual},
                 {"waits", failure->waits},
                 {"backtrace", failure->backtrace},
                 {"story", story_of(trace, *failure, {})}});
    for (const CitedOperation& operation : failure->operations) {
      json["operations"].push_back(
          {{"node", operation.node},
           {"begin", to_string(operation.begin)},
           {"end", operation.end ? Json(to_string(*operation.end)) : Json()},
           {"text", operation.text}});
    }
    for (const auto& [step, words] : trace.cited()) {
      json["cited"].push_back({{"step", step}, {"words", words}});
    }
    if (subject.found) json["same_failure"] = subject.found->is_about(*failure);
    if (subject.moved) json["updated_case"] = to_toml(*subject.found);
  }
  return json;
}

std::string account(const Subject& subject, const RunResult& result,
                    const campaign::Judgement& judgement, const TraceLog& trace) {
  std::string text;
  if (result.failure) {
    text = story_of(trace, *result.failure, style_for(stdout)) + "\n";
  }
  if (subject.moved) {
    text += detail::moved_case_offer(*subject.found);
  } else if (subject.found) {
    text += detail::case_outcome(*subject.found, replayed(result));
  } else if (!result.failure) {
    text += judgement.passes() ? "Every law held.\n"
                               : "This proved nothing: " + judgement.reason + ".\n";
  }
  if (!result.failure && !result.missing_calls.empty()) {
    text +=
        fmt::format("Beware: {}.\n", inert(detail::missing_calls_warning(result.missing_calls)));
  }
  return text + fmt::format("{} in {}, digest {}\n", counted(trace.total(), "step"),
                            to_string(result.simulated), digest_text(result));
}

std::string page_of(const Subject& subject, const RunResult& result,
                    const campaign::Judgement& judgement, const TraceLog& trace) {
  RunSource source = source_of(subject.target, subject.command);
  if (subject.found) {
    source.case_text = to_toml(*subject.found);
    source.remarks = subject.moved
                         ? "The case holds as written, but the code has moved under it: its law "
                           "still breaks when its faults strike a little earlier or later. This "
                           "page shows the updated case. Save that in its place, from the Case tab."
                         : detail::case_outcome(*subject.found, replayed(result));
  } else {
    source.title += fmt::format(", seed {}", subject.seed);
  }
  if (!result.failure) source.why_nothing_is_proved = judgement.reason;
  source.output = subject.last_words;
  source.result = result;
  return failure_page(trace, result.failure, source);
}

/// Gathers the requests and replies of a run's workloads, for `check WORKLOAD --history`.
class WorkloadRecording {
 public:
  void add(const Step& step) {
    if (!step.recorded.empty()) lines_[step.subject].push_back(step.recorded);
  }

  // If there are several workloads, each line names its own.
  [[nodiscard]] std::string text() const {
    if (lines_.empty()) throw InputError("--history: no client of a workload made a request");
    std::string text;
    for (const auto& [workload, lines] : lines_) {
      const std::string opening =
          lines_.size() == 1 ? "{" : fmt::format(R"({{"workload":{},)", Json(workload).dump());
      for (const std::string& line : lines) text += opening + line.substr(1) + '\n';
    }
    return text;
  }

 private:
  std::map<std::string, std::vector<std::string>> lines_;
};

ExitStatus replay(const Program& program, const ReplayArguments& arguments) {
  check(arguments);
  const detail::ReservedOutput reserved{arguments.json, arguments.json_lines == "-",
                                        arguments.html == "-", arguments.history == "-"};
  Subject subject = subject_of(program, arguments);

  const bool as_text = arguments.trace || (!arguments.nodes.empty() && !arguments.json_lines);
  const auto file =
      arguments.json_lines ? detail::open_output_file(*arguments.json_lines) : nullptr;
  detail::TracePrinter printer(as_text ? stdout : nullptr, file.get(), arguments.nodes);
  TraceLog trace;
  WorkloadRecording recording;
  const RunResult result = observe(subject, arguments, [&](const Step& step) {
    printer.print(step);
    trace.add(step);
    if (arguments.history) recording.add(step);
  });
  printer.check();
  if (subject.found && result.failure) trace.add_death(subject.found->decisions);
  if (arguments.history) detail::write_output_file(*arguments.history, recording.text());
  // A run that fails looks like no fix, and its law may only have been renamed.
  if (subject.found && !result.failure) {
    check_names(subject.target, *subject.found, {.unused = result.unused});
    excuse_places_of_bug(program.catalog, subject, result.unused.size(), arguments.limits.limits());
  }

  const campaign::Judgement judgement = judge(subject, result);
  if (arguments.json) {
    print_json(to_json(subject, result, judgement, trace));
  } else {
    fmt::print("{}{}", as_text ? "\n" : "", account(subject, result, judgement, trace));
  }
  if (arguments.break_at > trace.total()) {
    fmt::print(stderr, "The run ended at step {}, before step {}.\n", trace.total(),
               *arguments.break_at);
  }
  if (arguments.html) {
    detail::write_output_file(*arguments.html, page_of(subject, result, judgement, trace));
    if (!arguments.json && arguments.html != "-") fmt::print("Wrote {}\n", inert(*arguments.html));
  }
  return exit_status(judgement);
}

}  // namespace

Command replay_command(const Program& program) {
  const auto arguments = std::make_shared<ReplayArguments>();
  Command command{
      .name = "replay",
      .summary = "Run one case or seed, and explain what happens",
      .examples = {"replay CASE.toml", "replay CASE.toml --bug none",
                   "replay SCENARIO --seed 7 --html run.html",
                   "replay CASE.toml --trace --node server"},
      .options =
          {{"case", "CASE", "A case file; or a scenario or its file, with --seed",
            &arguments->what},
           {"--seed", "S", "The seed to run", &arguments->seed},
           {"--set", "KEY=VALUE", "Fix a parameter; may be repeated", &arguments->sets},
           {"--strategy", "NAME", "The strategy that the seed was run with", &arguments->strategy},
           {"--bug", "NAME", "Plant this bug; `none` takes a case's bug out", &arguments->bug},
           {"--trace", "", "Print every step as it is taken", &arguments->trace},
           {"--jsonl", "FILE", "Write the trace as JSON Lines; `-` is standard output",
            &arguments->json_lines},
           {"--node", "NAME", "Trace only this node or store; may be repeated", &arguments->nodes},
           {"--html", "FILE", "Draw the run on one offline page", &arguments->html},
           {"--history", "FILE", "Write a workload's requests and replies, for `check --history`",
            &arguments->history},
           {"--break-at", "STEP", "Stop in gdb just before this step", &arguments->break_at},
           {"--json", "", "Print one JSON object", &arguments->json}},
      .run = [&program, arguments] {
        try {
          return replay(program, *arguments);
        } catch (const HandedOver& run) {
          return run.would_have_failed ? ExitStatus::law_broke : ExitStatus::held;
        }
      }};
  arguments->limits.add_to(command.options);
  return command;
}

}  // namespace derail::cli
