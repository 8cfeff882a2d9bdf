#pragma once

#include <derail/sim/world/settings/internal/limits.hpp>
#include <derail/sim/world/settings/outline.hpp>

#include <set>

namespace derail::detail {

class Source;

/// Gathers what a scenario declares, over worlds that are built and never run.
class Outliner {
 public:
  /// Builds one more world, whose parameters `source` decides.
  void add_world(const Setup& setup, const Settings& settings, Source& source);
  /// Adds `name` to one of the outline's lists, unless it has been added before.
  void list(std::vector<std::string> Outline::* names, std::string_view name);

  Outline found;
  /// These belong to the world that is being built.
  SettingLimits limits;

 private:
  std::set<std::pair<const std::vector<std::string>*, std::string>> listed_;
};

}  // namespace derail::detail
