#pragma once

#include <derail/sim/program/console.hpp>

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Unmodified programs as nodes. docs/programs.md is their manual.
namespace derail {

/// Every world with programs has these laws. The last is there only if it has a check.
inline constexpr std::string_view no_program_crash_law = "no program crashes";
inline constexpr std::string_view no_program_hang_law = "no program hangs";
inline constexpr std::string_view programs_stay_up_law = "programs stay up once healed";
inline constexpr std::string_view checks_pass_law = "every check passes";

enum class ProgramStart {
  at_once,
  healed,  ///< The program is a check: it starts once, and must exit with 0 within `settle`.
};

/// What World::add_program runs. These are the keys of a scenario file's `[programs.NAME]`.
struct ProgramOptions {
  /// The first word is looked up in this process's PATH, unless it has a slash. In each word,
  /// `{name}` is the node's name, `{index}` its number from 1, `{ip}` its address, and `{here}`
  /// the folder `here`.
  std::vector<std::string> command;
  /// With a count, the nodes are NAME1, NAME2 and so on. Without one, the one node is NAME.
  std::optional<int> count;
  /// These are added to PATH and a small fixed set. Values take the placeholders of `command`.
  std::map<std::string, std::string> env;
  /// This folder is copied into /data, already synced, before the first start.
  std::string data;
  /// The program is a client of the workload of this name, which leaves out the ops in `without`.
  std::string workload;
  std::vector<std::string> without;
  /// If this is set, chance never crashes or pauses the program.
  bool spare = false;
  ProgramStart start = ProgramStart::at_once;

  /// Relative paths in `data` and the command's first word start here. If it is empty, it is the
  /// working directory.
  std::string here;
  /// This takes the place of a workload. With neither, the program's standard input is empty.
  Driver driver;
};

}  // namespace derail
