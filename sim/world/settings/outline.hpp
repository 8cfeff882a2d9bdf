#pragma once

#include <derail/sim/world/run.hpp>
#include <derail/sim/world/settings/parameter.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace derail {

/// What a scenario declares, over all the worlds that it builds.
struct Outline {
  std::vector<ParameterInfo> parameters;  ///< The scenario's own.
  std::vector<ParameterInfo> controls;    ///< Those of every scenario: phases, network, faults.
  std::vector<std::string> always, eventually, probes;
  std::vector<std::string> nodes, roles;
  std::vector<std::string> constant_nodes;  ///< Those that every world has.

  /// Throws InputError for an unknown key or a bad value, naming what is allowed.
  void check(std::string_view key, std::string_view value) const;
};

}  // namespace derail
