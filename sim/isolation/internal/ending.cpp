// What a parent makes of the end of its child.

#include <derail/assert.hpp>
#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/engine/text.hpp>
#include <derail/sim/isolation/internal/crash_cause.hpp>
#include <derail/sim/isolation/internal/exit_record.hpp>

#include <fmt/format.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <span>
#include <stdexcept>

namespace derail::detail {
namespace {

std::string signal_name(int signal) {
  switch (signal) {
    case SIGSEGV: return "segmentation fault";
    case SIGABRT: return "abort";
    case SIGFPE: return "arithmetic error";
    case SIGILL: return "illegal instruction";
    case SIGBUS: return "bus error";
    case SIGTRAP: return "trap";
    default: return fmt::format("signal {}", signal);
  }
}

// A sanitizer's summary, a failed check, or else the last lines, where an assertion's message is.
std::string telling_part(std::string_view output) {
  constexpr std::size_t most_lines = 2;
  if (const auto check = failed_check(output); !check.empty())
    return joined(split(check, "\n"), " / ");
  constexpr std::string_view summary = "SUMMARY: ";
  const auto lines = split(output, "\n");
  for (const std::string_view line : lines) {
    if (line.starts_with(summary)) return std::string(line.substr(summary.size()));
  }
  return joined(std::span(lines).last(std::min(lines.size(), most_lines)), " / ");
}

void throw_if_invariant_broke(int status, std::string_view output) {
  const std::size_t start = output.rfind(broken_invariant_line);
  if (WEXITSTATUS(status) != broken_invariant_status || start == std::string_view::npos) return;
  throw std::runtime_error(std::string(output.substr(start, output.find('\n', start) - start)));
}

/// Words the failure of a child that did not return.
class Failed {
 public:
  Failed(const ExitRecord& record, std::string_view output)
      : record_(record), output_(output), frames_(frames_of(record.backtrace)) {}

  [[nodiscard]] Ending broke(std::string_view law, std::string_view cause, std::string expected,
                             std::string_view actual, std::string_view printed = "") const {
    const std::string node(record_.node.view());
    return {Ending::Kind::failed,
            Failure{.law = std::string(law),
                    .violation = {std::string(cause), std::move(expected),
                                  fmt::format("{}{}{}{}{:.600}", actual, where(frames_),
                                              node.empty() ? "" : ", on the node " + node,
                                              printed.empty() ? "" : ": ", printed)},
                    .time = record_.time,
                    .node = node,
                    .backtrace = lines_of(frames_)}};
  }

  [[nodiscard]] Ending crashed(std::string_view cause, std::string_view how) const {
    return broke(no_crash_law, cause, "the run to end", how, telling_part(output_));
  }

  [[nodiscard]] Ending by_signal(int signal) const {
    const std::string_view function = frames_.empty() ? std::string_view() : frames_[0].function;
    const std::string name = signal_name(signal);
    return crashed(signal == SIGABRT   ? abort_cause(function, record_.text.view())
                   : signal == SIGTRAP ? trap_cause(function, output_)
                                       : name,
                   name);
  }

 private:
  const ExitRecord& record_;
  std::string_view output_;
  std::vector<Frame> frames_;
};

}  // namespace

Ending read_ending(const ExitRecord& record, int status, std::string_view output) {
  const std::string text(record.text.view());
  const Failed child(record, output);
  switch (record.reason.load()) {
    using enum ExitRecord::Reason;
    case returned: return {};
    case bad_input: throw InputError(text);
    case child_killed: throw Killed();
    case exception: throw std::runtime_error(text);
    case signal: return child.by_signal(record.signal);
    case sanitizer: return child.crashed(text, "a sanitizer's report");
    case stack_overflow: return child.crashed(stack_overflow_cause, "a stack overflow");
    case closed_descriptors:
      return child.broke(no_crash_law, "closed descriptors",
                         "the code to close only the descriptors that it opened",
                         "it closed the one over which derail reports");
    case hang:
      return child.broke(no_hang_law, hang_cause,
                         fmt::format("a step to take less than {}", to_string(record.limits.hang)),
                         "one that did not return");
    case memory:
      return child.broke(memory_law, memory_cause,
                         fmt::format("at most {} MiB", record.limits.memory >> 20), "more");
    case exited:
    case none: break;
  }
  if (WIFEXITED(status)) {
    throw_if_invariant_broke(status, output);
    return child.crashed("exit", fmt::format("an exit with status {}", WEXITSTATUS(status)));
  }
  return WTERMSIG(status) == SIGKILL ? Ending{Ending::Kind::killed}
                                     : child.by_signal(WTERMSIG(status));
}

}  // namespace derail::detail
