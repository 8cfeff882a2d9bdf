#include <derail/laws/machines/check.hpp>
#include <derail/laws/machines/internal/runner.hpp>
#include <derail/laws/machines/internal/search.hpp>
#include <derail/sim/report/story.hpp>

#include <fmt/format.h>

#include <sstream>

namespace derail::laws {
namespace {

// One line of a report: no longer than a few rows of a terminal, and with nothing to control it.
std::string printable(std::string_view line) {
  constexpr std::size_t longest = 600;
  return inert(line.substr(0, longest)) + (line.size() > longest ? "..." : "");
}

}  // namespace

CheckResult check(Component component, wire::Subject& subject, const CheckOptions& options) {
  return machines::search(component, *machines::subject_runner(subject), options);
}

CheckResult check(Component component, wire::Program& program, const CheckOptions& options) {
  return machines::search(component, *machines::program_runner(program), options);
}

std::string to_string(const Counterexample& failure) {
  constexpr std::uint64_t shown_lines = 30;
  const wire::Difference& difference = failure.difference;
  std::string text;
  std::istringstream history(failure.history);
  std::string line;
  for (std::uint64_t number = 1; std::getline(history, line); ++number) {
    if (number == 1 || number + shown_lines > difference.line) {
      text += fmt::format("{:>4}  {}\n", number, printable(line));
    } else if (number == 2) {
      text += "      ...\n";
    }
  }
  text += fmt::format("\nline {}: {}\n  expected {}\n  got      {}\n", difference.line,
                      printable(difference.request), printable(difference.expected),
                      printable(difference.got));
  if (!failure.repeatable) {
    text +=
        "\nThese requests passed when sent again one by one. The replies depend on timing, on "
        "chance, on requests that arrive early, or on something that `reset` leaves behind.\n";
  }
  if (!failure.error_output.empty()) text += "\nThe program's standard error ends with:\n";
  std::istringstream errors(failure.error_output);
  while (std::getline(errors, line)) text += fmt::format("  | {}\n", printable(line));
  return text;
}

}  // namespace derail::laws
