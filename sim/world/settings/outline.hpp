#pragma once

#include <derail/sim/world/run.hpp>
#include <derail/sim/world/settings/parameter.hpp>

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace derail {

/// What a scenario declares, over all the worlds that it builds.
struct Outline {
  std::vector<ParameterInfo> parameters;  ///< These are the scenario's own.
  std::vector<ParameterInfo> controls;    ///< Every scenario has these.
  std::vector<std::string> always, eventually, finally, probes;
  std::vector<std::string> nodes, roles;
  std::vector<std::string> disks;           ///< Besides these, each node has its own.
  std::vector<std::string> constant_nodes;  ///< Every world has these.
  /// These are the executables of its programs, and the files that their options name.
  std::vector<std::string> program_files;
  /// For each setting that has a part in passing a SettingLimit, this is the text that refuses it.
  std::map<std::string, std::string, std::less<>> refusals;

  /// Throws InputError for an unknown key, a bad value or a passed limit, naming what is allowed.
  void check(std::string_view key, std::string_view value) const;
};

}  // namespace derail
