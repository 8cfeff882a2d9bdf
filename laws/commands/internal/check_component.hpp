#pragma once

#include <derail/laws/wire/history.hpp>
#include <derail/sim/cli/command.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace derail::laws {

/// Holds the command line of `check`.
struct CheckArguments {
  std::optional<std::string> component;
  std::optional<std::string> exec;
  std::optional<std::string> history;
  std::optional<std::uint64_t> budget;
  std::optional<std::uint64_t> seed;
  std::optional<Duration> time;
  std::optional<std::uint64_t> requests;
  std::optional<Duration> timeout;
  std::vector<std::string> without;
  std::optional<std::string> known;
  bool fail_fast = false;
  std::optional<std::string> out;
  bool json = false;
};

/// Returns the members of a failure's JSON object that a search and a recording both have, with no
/// braces around them.
std::string difference_fields(const wire::Difference& difference,
                              const std::optional<std::string>& history);

/// Searches a program, or derail's own component, for wrong replies, and prints the report.
cli::ExitStatus check_component(const CheckArguments& arguments);

}  // namespace derail::laws
