#pragma once

#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/program/program.hpp>

#include <cstdint>
#include <string>
#include <vector>

// From a program's options to the words and the environment of its first process.
namespace derail::detail {

/// Antithesis's SDKs are told to write their assertions here.
inline constexpr std::string_view assertions_path = "/dev/antithesis";

/// Says what is wrong with one of a program's options, so that a file can name its line.
struct BadProgramOption : InputError {
  BadProgramOption(std::string_view its_key, const std::string& why)
      : InputError(why), key(its_key) {}

  std::string_view key;  ///< It is a literal, such as "command".
};

/// What the placeholders of one node stand for.
struct Placeholders {
  std::string name;
  int index = 1;
  std::uint32_t ip = 0;
  std::string here;  ///< It is an absolute path.

  [[nodiscard]] std::string filled_into(std::string text) const;
};

/// What starts one node's program.
struct Launch {
  std::string path;
  std::vector<std::string> arguments, environment;
  std::vector<std::string> visible_folders;  ///< The first is `here`.
  std::string data_folder;                   ///< It is empty if there is none.

  bool operator==(const Launch&) const = default;
};

/// Throws BadProgramOption.
Launch launch_of(const ProgramOptions& options, const Placeholders& values);

/// Gives an argument that names a file in `here` which the program cannot find in /data, if any.
std::string file_left_behind(const Launch& launch);

/// Lists the executable, the host's files that the options name, and the data folder.
std::vector<std::string> files_of(const Launch& launch, const ProgramOptions& options,
                                  const Placeholders& values);

}  // namespace derail::detail
