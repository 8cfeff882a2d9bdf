#include <derail/sim/backtrace/internal/function_name.hpp>
#include <derail/sim/engine/text.hpp>
#include <derail/sim/isolation/internal/crash_cause.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <vector>

namespace derail::detail {
namespace {

constexpr auto nowhere = std::string_view::npos;

std::string cause_of(std::string_view signal, std::string_view function, std::string_view detail) {
  const std::string cause =
      fmt::format("{}{}{:.80}{}{:.160}", signal, function.empty() ? "" : " in ", function,
                  detail.empty() ? "" : ": ", detail);
  return std::string(trimmed(cause));
}

/// Gives what follows the last `start`, up to the next `end`, or nothing if there is no `start`.
std::string_view between(std::string_view text, std::string_view start, std::string_view end) {
  const std::size_t place = text.rfind(start);
  if (place == nowhere) return "";
  text.remove_prefix(place + start.size());
  return text.substr(0, text.find(end));
}

// Each word with a digit in it becomes #, and so does a number's sign. A path loses its folders.
std::string without_values(std::string_view text) {
  const auto in_word = [](unsigned char letter) { return std::isalnum(letter) != 0; };
  const auto is_digit = [](unsigned char letter) { return std::isdigit(letter) != 0; };
  std::vector<std::string> pieces;
  for (std::string_view rest : split(text, " \t\r\n")) {
    rest.remove_prefix(rest.rfind('/') + 1);
    std::string& piece = pieces.emplace_back();
    while (!rest.empty()) {
      const auto size = std::ranges::find_if_not(rest, in_word) - rest.begin();
      const std::string_view word = rest.substr(0, std::max<std::size_t>(size, 1));
      rest.remove_prefix(word.size());
      if (std::ranges::none_of(word, is_digit)) {
        piece += word;
        continue;
      }
      if (piece.ends_with('-') || piece.ends_with("#.")) piece.pop_back();
      if (!piece.ends_with('#')) piece += '#';
    }
  }
  return joined(pieces, " ");
}

// Both glibc and libstdc++ print "FILE:LINE: FUNCTION: Assertion `CONDITION' failed.", though they
// open the quotation differently.
std::string assertion_cause(std::string_view caller, std::string_view line) {
  constexpr std::string_view start = ": Assertion ", end = "' failed.";
  const std::size_t place = line.find(start);
  if (place == nowhere || !line.ends_with(end)) return "";
  std::string_view condition = line.substr(place + start.size() + 1);
  condition.remove_suffix(std::min(condition.size(), end.size()));
  // The printed name is better than the caller's, since inlining does not change it.
  const std::string function = short_function_name(between(line.substr(0, place), ": ", "\n"));
  return cause_of("abort", is_framework_function(function) ? caller : function,
                  fmt::format("assert({})", condition));
}

// This reads what libstdc++ prints in std::terminate.
std::string terminate_detail(std::string_view message) {
  const std::string_view type = between(message, "after throwing an instance of '", "'\n");
  if (type.empty()) return "std::terminate";
  const std::string what = without_values(between(message, "  what():", "\n"));
  return fmt::format("std::terminate after {}{}{}", type, what.empty() ? "" : ": ", what);
}

// Gives the check as it is written, without the values that it met.
std::string check_detail(std::string_view report) {
  std::vector<std::string_view> lines = split(report, "\n");
  std::erase_if(lines, [](std::string_view line) { return line.starts_with("Which is: "); });
  lines.resize(std::max<std::size_t>(lines.size(), 4));
  const std::string_view first = lines[1];
  if (first.starts_with("Expected equality")) return fmt::format("{} == {}", lines[2], lines[3]);
  if (first.starts_with("Expected: ("))
    return std::string(between(first, "Expected: ", ", actual"));
  if (first.starts_with("Value of: ")) {
    const std::string_view expected = lines[lines[2].starts_with("Expected: ") ? 2 : 3];
    return fmt::format("{}, {}", between(first, "Value of: ", "\n"), without_values(expected));
  }
  return without_values(first == "Failed" ? lines[2] : first);
}

}  // namespace

std::string abort_cause(std::string_view function, std::string_view message) {
  const auto lines = split(message, "\n");
  if (lines.empty()) return cause_of("abort", function, "");
  if (std::string cause = assertion_cause(function, lines.back()); !cause.empty()) return cause;
  const bool terminated = message.find("terminate called ") != nowhere;
  return cause_of("abort", function,
                  terminated ? terminate_detail(message) : without_values(lines.back()));
}

std::string_view failed_check(std::string_view output) {
  const std::size_t place = output.rfind(": Failure\n");
  return place == nowhere ? "" : output.substr(output.rfind('\n', place) + 1);
}

std::string trap_cause(std::string_view function, std::string_view output) {
  const std::string_view report = failed_check(output);
  return cause_of(
      "trap", function,
      report.empty() ? "" : fmt::format("GoogleTest's check of {}", check_detail(report)));
}

}  // namespace derail::detail
