#pragma once

#include <derail/sim/world/faults/fault.hpp>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// What a campaign's folder holds, as plain values.
namespace derail::campaign {

using Seconds = std::chrono::duration<double>;

/// Sums over a set of runs. Reruns made to confirm or shrink a failure count only in `cpu`.
struct Totals {
  std::uint64_t runs = 0;
  std::uint64_t events = 0;
  std::uint64_t digest = 0;  ///< The sum of the runs' digests, modulo 2^64.
  Seconds cpu{};
  Seconds simulated{};
  PerFault<std::uint64_t> faults;  ///< How often each kind fired.

  Totals& operator+=(const Totals& other);
};

struct ProbeCount {
  std::string name;
  std::uint64_t runs = 0;  ///< That reached it.
};

/// All failures of one scenario with the same law and label. The details are its smallest case's.
struct Cause {
  std::string law;
  std::string label;  ///< The checker's stable words for what went wrong.
  std::uint64_t count = 0;

  std::uint64_t seed = 0;
  std::string expected, actual;
  std::uint64_t decisions = 0;
  /// read_results gives paths that start with its `folder`. Both are empty if the campaign was
  /// stopped before it wrote them.
  std::string case_path, page_path;
  /// The command that reproduces it.
  std::string replay;
  /// The failure as a terminal tells it, with the escape codes of its colours.
  std::string story;

  /// Set if the campaign's file of known causes excused it: the last day of that, as 2030-12-31.
  std::optional<std::string> known_until;
};

/// The results of one scenario or scenario file.
struct ScenarioResults {
  std::string name;  ///< The scenario's name, or the scenario file as it was typed.
  std::string scenario;
  std::string bug;  ///< The planted bug, if any.
  Totals totals;
  std::vector<ProbeCount> probes;  ///< All that it declares, reached or not.
  std::vector<Cause> causes;

  /// Whether any cause is not excused as known.
  [[nodiscard]] bool failed() const;
  /// Adds the counts of other runs. Each cause keeps its smallest case.
  ScenarioResults& operator+=(const ScenarioResults& other);
};

/// One `run` request with all its resumptions, or one `merge`.
struct Results {
  std::string folder;
  std::string label;   ///< From --label; may be empty.
  std::string commit;  ///< Of the code under test; may be empty.
  std::string build;   ///< The hash of the executable.
  std::string strategy;
  std::chrono::sys_seconds started{};
  Seconds elapsed{};  ///< On the wall clock; for a merge, that of the longest shard.
  /// False if it is running or was interrupted, or if any merged shard is so or is missing.
  bool finished = false;
  std::vector<std::string> missing_shards;     ///< Of a merge, such as "2/8".
  std::vector<std::string> unfinished_shards;  ///< Of a merge.
  /// The same for two copies of one campaign, and different for all others.
  std::string id;
  std::vector<ScenarioResults> scenarios;

  [[nodiscard]] Totals totals() const;
  /// The probes that no run reached, as "scenario: probe".
  [[nodiscard]] std::vector<std::string> unreached() const;
  /// Whether any cause is not excused as known.
  [[nodiscard]] bool failed() const;
};

/// Every campaign in a folder that `run` or `merge` wrote, oldest first. It may be read while a
/// campaign runs. Throws InputError if it holds no results, or those of a newer derail.
std::vector<Results> read_results(const std::string& folder);

}  // namespace derail::campaign
