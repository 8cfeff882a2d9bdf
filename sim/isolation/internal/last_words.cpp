#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/engine/text.hpp>
#include <derail/sim/isolation/internal/last_words.hpp>

#include <fmt/format.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <span>
#include <stdexcept>

namespace derail::detail {
namespace {

using Reason = LastWords::Reason;

struct SignalName {
  int signal;
  std::string_view cause;
};

constexpr std::array signal_names{
    SignalName{SIGSEGV, "segmentation fault"}, SignalName{SIGABRT, "abort"},
    SignalName{SIGFPE, "arithmetic error"},    SignalName{SIGILL, "illegal instruction"},
    SignalName{SIGBUS, "bus error"},           SignalName{SIGTRAP, "trap"},
};

// What AddressSanitizer calls the signals that it catches. A case's cause must not depend on it.
constexpr std::array sanitizer_signals{
    SignalName{SIGSEGV, "null-deref"}, SignalName{SIGSEGV, "wild-addr"},
    SignalName{SIGSEGV, "wild-jump"},  SignalName{SIGSEGV, "stack-overflow"},
    SignalName{SIGSEGV, "signal"},
};

std::string signal_cause(int signal) {
  const auto* const found = std::ranges::find(signal_names, signal, &SignalName::signal);
  return found != signal_names.end() ? std::string(found->cause) : fmt::format("signal {}", signal);
}

std::string sanitizer_cause(std::string_view word) {
  const auto* const found = std::ranges::find_if(
      sanitizer_signals, [&](const SignalName& name) { return word.starts_with(name.cause); });
  return found != sanitizer_signals.end() ? signal_cause(found->signal) : std::string(word);
}

// A sanitizer's summary, or else the last lines, where an assertion's message is.
std::string telling_part(std::string_view output) {
  constexpr std::size_t most_lines = 2;
  constexpr std::string_view summary = "SUMMARY: ";
  const auto lines = split(output, "\n");
  for (const std::string_view line : lines) {
    if (line.starts_with(summary)) return std::string(line.substr(summary.size()));
  }
  return joined(std::span(lines).last(std::min(lines.size(), most_lines)), " / ");
}

Ending failed(std::string_view law, std::string_view cause, std::string expected,
              std::string actual) {
  return {Ending::Kind::failed,
          Failure{.law = std::string(law),
                  .violation = {std::string(cause), std::move(expected), std::move(actual)}}};
}

Ending crashed(const std::string& cause, const std::string& how, std::string_view output) {
  const std::string said = telling_part(output);
  return failed(no_crash_law, cause, "the run to end",
                said.empty() ? how : fmt::format("{}: {:.600}", how, said));
}

}  // namespace

Ending read_ending(const LastWords& words, int status, std::string_view output) {
  const std::string text = words.text.data();
  switch (words.reason) {
    case Reason::returned: return {};
    case Reason::bad_input: throw InputError(text);
    case Reason::child_killed: throw Killed();
    case Reason::exception: throw std::runtime_error(text);
    case Reason::hang:
      return failed(no_hang_law, hang_cause,
                    fmt::format("a step to take less than {}", to_string(words.limits.hang)),
                    "one that did not return");
    case Reason::memory:
      return failed(memory_law, memory_cause,
                    fmt::format("at most {} MiB", words.limits.memory >> 20), "more");
    case Reason::sanitizer: return crashed(sanitizer_cause(text), "a sanitizer's report", output);
    case Reason::exited:
    case Reason::none: break;
  }
  if (WIFEXITED(status)) {
    return crashed("exit", fmt::format("an exit with status {}", WEXITSTATUS(status)), output);
  }
  if (WTERMSIG(status) == SIGKILL) return {Ending::Kind::killed};
  const std::string cause = signal_cause(WTERMSIG(status));
  return crashed(cause, cause, output);
}

}  // namespace derail::detail
