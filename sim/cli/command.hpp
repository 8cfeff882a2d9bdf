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
  held = 0,  ///< Laws were tested, and held.
  law_broke = 1,
  bad_input = 2,       ///< Commands throw InputError for this.
  derail_failed = 3,   ///< Any other exception ends here.
  proved_nothing = 4,  ///< Nothing broke, but nothing was tested either, and the report says why.
};

/// The value of an option that takes a size, such as 2G.
struct Size {
  std::uint64_t bytes = 0;
};

/// One option or positional argument, and where its value is put before the command runs.
struct Option {
  std::string name;        ///< It is like "--seed", or like "scenario" if it is positional.
  std::string value_name;  ///< It is like "N" or "FILE", and is empty for a flag.
  std::string help;
  std::variant<bool*, std::optional<std::string>*, std::optional<std::uint64_t>*,
               std::optional<Duration>*, std::optional<Size>*, std::vector<std::string>*>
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
