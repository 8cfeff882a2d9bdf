#include <derail/laws/commands/commands.hpp>
#include <derail/laws/components/switchboard.hpp>
#include <derail/laws/machines/check.hpp>
#include <derail/laws/wire/internal/message.hpp>
#include <derail/laws/wire/server.hpp>
#include <derail/sim/engine/hash.hpp>
#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/engine/text.hpp>
#include <derail/sim/report/counts.hpp>

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <limits>

namespace derail::laws {
namespace {

using cli::ExitStatus;
using Clock = std::chrono::steady_clock;

constexpr Duration default_time = 10s;

struct CheckArguments {
  std::optional<std::string> component;
  std::optional<std::string> exec;
  std::optional<std::string> history;
  std::optional<std::uint64_t> seed;
  std::optional<Duration> time;
  std::optional<std::uint64_t> requests;
  std::optional<Duration> timeout;
  std::optional<std::string> out;
  bool json = false;
};

std::string failure_json(const wire::Difference& difference,
                         const std::optional<std::string>& history) {
  return fmt::format(R"({{"line":{},"request":{},"expected":{},"got":{},"history":{}}})",
                     difference.line, difference.request, difference.expected, difference.got,
                     history ? wire::quote(*history) : "null");
}

ExitStatus judge(std::istream& input, const std::string& name, bool json) {
  Switchboard references(reference_subject);
  // Failures are printed as they are found, so that memory stays flat however many there are.
  constexpr std::string_view json_opening = R"({"failures":[)";
  bool any = false;
  const auto report = [&](const wire::Difference& difference) {
    if (json) {
      std::cout << (any ? "," : json_opening) << failure_json(difference, name);
    } else {
      std::cout << fmt::format("{}:{}: {}\n  expected {}\n  got      {}\n", name, difference.line,
                               difference.request, difference.expected, difference.got);
    }
    any = true;
  };
  wire::HistoryTotals totals;
  try {
    totals = wire::judge_history(input, name, references, report);
  } catch (const InputError& error) {
    if (json && any) std::cout << R"(],"error":)" << wire::quote(error.what()) << "}\n";
    throw;
  }
  if (json) {
    std::cout << fmt::format("{}],\"operations\":{},\"cases\":{}}}\n", any ? "" : json_opening,
                             totals.requests, totals.cases);
  } else {
    std::cout << fmt::format("{}: {} in {}, {}\n", name, counted(totals.requests, "request"),
                             counted(totals.cases, "case"),
                             any ? counted(totals.wrong_cases, "wrong case") : "all correct");
  }
  return any ? ExitStatus::law_broke : ExitStatus::held;
}

ExitStatus check_history(const CheckArguments& arguments) {
  if (arguments.component || arguments.exec || arguments.seed || arguments.time ||
      arguments.requests || arguments.timeout) {
    throw InputError(
        "--history judges a recording of any components, so it takes no COMPONENT, --exec, --seed, "
        "--time, --requests or --timeout");
  }
  const std::string& path = *arguments.history;
  if (path == "-") {
    std::ios::sync_with_stdio(false);
    return judge(std::cin, path, arguments.json);
  }
  std::ifstream file(path, std::ios::binary);
  if (!file) throw InputError(fmt::format("{}: {}", path, std::strerror(errno)));
  return judge(file, path, arguments.json);
}

// One line, rewritten in place on a terminal and repeated now and then elsewhere.
class Progress {
 public:
  explicit Progress(std::string label) : label_(std::move(label)) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() {
    if (terminal_) std::cerr << "\r\033[K";
  }

  void show(std::uint64_t requests) {
    if (Clock::now() - shown_ < (terminal_ ? 200ms : 60s)) return;
    shown_ = Clock::now();
    std::cerr << fmt::format("{}: {} requests{}", label_, requests, terminal_ ? '\r' : '\n');
  }

 private:
  std::string label_;
  bool terminal_ = isatty(STDERR_FILENO) != 0;
  Clock::time_point shown_ = Clock::now();
};

// Named by its content, so that no other failure's file is overwritten. A reply is wrong whether or
// not it can be saved, so a failure to save is only a warning.
std::optional<std::string> save(const Counterexample& failure, Component component,
                                const std::string& folder) {
  Digest digest;
  for (const unsigned char byte : failure.history) digest.add(byte);
  const auto path = std::filesystem::path(folder) /
                    fmt::format("{}-{:08x}.jsonl", to_string(component), digest.value() >> 32);
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (!error && !(std::ofstream(path, std::ios::binary) << failure.history << std::flush)) {
    error.assign(errno, std::generic_category());
    unlink(path.c_str());
  }
  if (!error) return path.string();
  std::cerr << fmt::format("cannot write {}: {}\n", path.string(), error.message());
  return std::nullopt;
}

std::string outcome_text(const CheckResult& result, const std::optional<std::string>& saved_as) {
  if (result.inconclusive) return fmt::format("which proved nothing: {}\n", *result.inconclusive);
  if (!result.failure) return "all correct\n";
  const Counterexample& failure = *result.failure;
  const std::string origin =
      failure.difference.line < failure.requests_before_shrinking
          ? fmt::format("Shrunk from {} to {} in {}",
                        counted(failure.requests_before_shrinking, "request"),
                        failure.difference.line, counted(failure.reruns, "rerun"))
          : "History";
  return fmt::format("a wrong reply\n{}: {}\n\n{}", origin, saved_as.value_or("not saved"),
                     to_string(failure));
}

Component chosen_component(const CheckArguments& arguments) {
  if (!arguments.component) {
    throw InputError(fmt::format("name a component ({}) or give --history FILE", component_names));
  }
  if (const auto component = parse_component(normalized(*arguments.component))) return *component;
  throw InputError(
      fmt::format("unknown component `{}`: choose {}", *arguments.component, component_names));
}

// The options for each of `subjects` that share the time and the requests.
CheckOptions options_from(const CheckArguments& arguments, std::size_t subjects) {
  if (arguments.time && *arguments.time <= 0s) throw InputError("--time must be more than 0");
  if (arguments.timeout && *arguments.timeout <= 0s)
    throw InputError("--timeout must be more than 0");
  if (arguments.requests == 0U) throw InputError("--requests must be at least 1");
  if (arguments.timeout && !arguments.exec) throw InputError("--timeout needs --exec");
  CheckOptions options;
  options.seed = arguments.seed.value_or(0);
  options.requests =
      arguments.requests.value_or(std::numeric_limits<std::uint64_t>::max()) / subjects;
  if (arguments.time || !arguments.requests) {
    options.time = arguments.time.value_or(default_time) / static_cast<Duration::rep>(subjects);
  }
  options.shrink_time = std::max(options.shrink_time, arguments.time.value_or(0s));
  return options;
}

ExitStatus check_component(const CheckArguments& arguments) {
  const Component component = chosen_component(arguments);
  const std::vector<Backend> own = backends(component);
  CheckOptions options = options_from(arguments, arguments.exec ? 1 : own.size());
  std::uint64_t requests = 0;
  std::uint64_t cases = 0;
  std::string failures;
  std::optional<std::string> inconclusive;

  const auto run = [&](auto& subject, const std::string& label) {
    const CheckResult result = [&] {
      Progress progress(label);
      options.on_progress = [&](std::uint64_t done) { progress.show(done); };
      return check(component, subject, options);
    }();
    requests += result.requests;
    cases += result.cases;
    if (result.inconclusive) inconclusive = result.inconclusive;
    std::optional<std::string> path;
    if (const auto& failure = result.failure) {
      path = save(*failure, component, arguments.out.value_or("derail-out"));
      failures += (failures.empty() ? "" : ",") + failure_json(failure->difference, path);
    }
    if (arguments.json) return;
    std::cout << fmt::format("{}: {} in {} (seed {}), {}", label,
                             counted(result.requests, "request"), counted(result.cases, "case"),
                             options.seed, outcome_text(result, path))
              << std::flush;
  };

  if (arguments.exec) {
    if (trimmed(*arguments.exec).empty()) {
      throw InputError("--exec needs a command");
    }
    wire::Program program(*arguments.exec, arguments.timeout.value_or(wire::default_reply_timeout));
    run(program, std::string(to_string(component)));
  } else {
    for (const Backend& backend : own) {
      run(*backend.make(), fmt::format("{} ({})", to_string(component), backend.name));
    }
  }
  if (!failures.empty()) inconclusive.reset();
  if (arguments.json) {
    std::cout << fmt::format(R"({{"failures":[{}],"operations":{},"cases":{},"seed":{}{}}})",
                             failures, requests, cases, options.seed,
                             inconclusive ? R"(,"inconclusive":)" + wire::quote(*inconclusive) : "")
              << '\n';
  }
  if (inconclusive) return ExitStatus::proved_nothing;
  return failures.empty() ? ExitStatus::held : ExitStatus::law_broke;
}

cli::Command check_command() {
  const auto given = std::make_shared<CheckArguments>();
  return {
      .name = "check",
      .summary = "Compare a component, another program or a recording with the reference model",
      .examples = {"check broker", "check coverage --exec 'python3 store.py'",
                   "check --history recorded.jsonl"},
      .options =
          {{"component", "NAME", std::string(component_names), &given->component},
           {"--exec", "COMMAND",
            "A shell command that speaks the wire protocol, to check in place of derail's own "
            "component",
            &given->exec},
           {"--history", "FILE", "Judge recorded requests and replies; - is standard input",
            &given->history},
           {"--seed", "N", "The same seed sends the same requests [0]", &given->seed},
           {"--time", "TIME", "How long to search [10s, or no limit with --requests]",
            &given->time},
           {"--requests", "N", "Stop after about this many requests", &given->requests},
           {"--timeout", "TIME",
            "How long to wait for each reply, once the program has started [4s]", &given->timeout},
           {"--out", "DIR", "Where a failing history is written [derail-out]", &given->out},
           {"--json", "", "Print one JSON object", &given->json}},
      .run = [given] { return given->history ? check_history(*given) : check_component(*given); }};
}

cli::Command serve_command() {
  const auto reference = std::make_shared<bool>(false);
  return {.name = "serve",
          .summary =
              "Answer wire protocol requests for the five components, on standard input and output",
          .examples = {"serve < requests.jsonl"},
          .options = {{"--reference", "", "Answer with the reference models", reference.get()}},
          .run = [reference] {
            Switchboard subjects([&](Component component) {
              return *reference ? reference_subject(component) : backends(component).front().make();
            });
            std::ios::sync_with_stdio(false);
            wire::serve(subjects, std::cin, std::cout);
            if (!std::cout) throw std::runtime_error("cannot write to standard output");
            return ExitStatus::held;
          }};
}

}  // namespace

std::vector<cli::Command> commands() { return {check_command(), serve_command()}; }

}  // namespace derail::laws
