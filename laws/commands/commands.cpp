#include <derail/laws/commands/commands.hpp>
#include <derail/laws/commands/internal/check_component.hpp>
#include <derail/laws/commands/internal/check_workload.hpp>
#include <derail/laws/components/switchboard.hpp>
#include <derail/laws/wire/internal/message.hpp>
#include <derail/laws/wire/server.hpp>
#include <derail/laws/workloads/recording.hpp>
#include <derail/laws/workloads/workloads.hpp>
#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/engine/text.hpp>
#include <derail/sim/report/counts.hpp>

#include <fmt/format.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <iostream>

namespace derail::laws {
namespace {

using cli::ExitStatus;

ExitStatus judge(std::istream& input, const std::string& name, bool json) {
  Switchboard references(reference_subject);
  // Failures are printed as they are found, so that memory stays flat however many there are.
  constexpr std::string_view json_opening = R"({"failures":[)";
  bool any = false;
  const auto report = [&](const wire::Difference& difference) {
    if (json) {
      std::cout << (any ? "," : json_opening) << "{" << difference_fields(difference, name) << "}";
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
  if (arguments.exec || arguments.seed || arguments.time || arguments.requests ||
      arguments.timeout || arguments.known || !arguments.without.empty() || arguments.fail_fast) {
    throw InputError(
        "--history judges a recording, so it takes no --exec, --seed, --time, --requests, "
        "--timeout, --without, --known or --fail-fast");
  }
  const std::string& path = *arguments.history;
  std::ifstream file;
  if (path == "-") {
    std::ios::sync_with_stdio(false);
  } else {
    file.open(path, std::ios::binary);
    if (!file) throw InputError(fmt::format("{}: {}", path, std::strerror(errno)));
  }
  std::istream& input = path == "-" ? std::cin : file;
  return arguments.component ? check_workload(arguments, input)
                             : judge(input, path, arguments.json);
}

ExitStatus run_check(const CheckArguments& arguments) {
  const std::string name = normalized(arguments.component.value_or(""));
  if (arguments.budget && name != workloads::Kv::name) {
    throw InputError("--budget bounds the search of `check kv --history`, and nothing else");
  }
  if (arguments.history) return check_history(arguments);
  if (workloads::is_workload(name) && !parse_component(name)) {
    throw InputError(fmt::format(
        "{} is a workload: judge a recording with --history FILE, or name it as a program's "
        "`workload` in a scenario file",
        name));
  }
  return check_component(arguments);
}

cli::Command check_command() {
  const auto given = std::make_shared<CheckArguments>();
  return {
      .name = "check",
      .summary = "Compare a component, another program or a recording with the reference model",
      .examples = {"check broker", "check coverage --exec 'python3 store.py'",
                   "check --history recorded.jsonl", "check kv --history cluster.jsonl"},
      .options =
          {{"component", "NAME",
            fmt::format("{}; or with --history, a workload: {}", component_names,
                        workloads::workload_names),
            &given->component},
           {"--exec", "COMMAND",
            "A shell command that speaks the wire protocol, to check in place of derail's own "
            "component",
            &given->exec},
           {"--history", "FILE", "Judge recorded requests and replies; - is standard input",
            &given->history},
           {"--budget", "STEPS",
            "How far `check kv` searches before it has proved nothing [500 million, and 1,000 for "
            "each operation]",
            &given->budget},
           {"--seed", "N", "The same seed sends the same requests [0]", &given->seed},
           {"--time", "TIME", "How long to search [10s, or no limit with --requests]",
            &given->time},
           {"--requests", "N", "Stop after about this many requests", &given->requests},
           {"--timeout", "TIME",
            "How long to wait for each reply, once the program has started [4s]", &given->timeout},
           {"--without", "FEATURE",
            "Send nothing that uses this, such as journal or inspect; may be repeated",
            &given->without},
           {"--known", "FILE", "Let the causes listed there pass, until they expire",
            &given->known},
           {"--fail-fast", "", "Stop at the first cause that is not known", &given->fail_fast},
           {"--out", "DIR", "Where failing histories are written [derail-out]", &given->out},
           {"--json", "", "Print one JSON object", &given->json}},
      .run = [given] { return run_check(*given); }};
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
