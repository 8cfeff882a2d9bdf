#pragma once

#include <derail/sim/engine/time.hpp>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace derail::cli {

enum class ExitStatus {
  held = 0,
  law_broke = 1,
  bad_input = 2,      ///< Commands throw InputError for this.
  derail_failed = 3,  ///< Any other exception ends here.
};

/// One option or positional argument, and where its value is put before the command runs.
struct Option {
  std::string name;        ///< "--seed", or "scenario" for a positional argument.
  std::string value_name;  ///< "N", "FILE"; empty for a flag.
  std::string help;
  std::variant<bool*, std::optional<std::string>*, std::optional<std::uint64_t>*,
               std::optional<Duration>*, std::vector<std::string>*>
      value;
};

/// A subcommand. `run` owns the storage that `options` point to, as a captured shared_ptr.
struct Command {
  std::string name;
  std::string summary;
  std::vector<std::string> examples;  ///< Arguments only: help puts the program's name first.
  std::vector<Option> options;
  std::function<ExitStatus()> run;
};

}  // namespace derail::cli
