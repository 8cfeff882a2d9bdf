#pragma once

#include <derail/sim/campaign/results.hpp>

#include <optional>
#include <string>
#include <vector>

namespace derail::campaign {

/// A failure that is not to fail the night, for a while.
struct KnownCause {
  std::string name;
  std::string scenario, law;
  std::optional<std::string> label;  ///< Any, if not given.
  std::string until;                 ///< The last day, in UTC, as 2030-12-31.
  bool expired = false;

  /// Ignores letter case and spacing.
  [[nodiscard]] bool matches(const ScenarioResults& in, const Cause& cause) const;
};

struct KnownCauses {
  std::vector<KnownCause> entries;

  /// Sets `known_until` from the entries that have not expired, or clears it.
  void excuse(const ScenarioResults& in, Cause& cause) const;
  void excuse_all(ScenarioResults& scenario) const;
};

/// Throws InputError, naming the file and line.
KnownCauses read_known_causes(const std::string& path);

}  // namespace derail::campaign
