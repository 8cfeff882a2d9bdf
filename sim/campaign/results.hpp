#pragma once

#include <derail/sim/campaign/judgement.hpp>
#include <derail/sim/campaign/share.hpp>
#include <derail/sim/world/faults/fault.hpp>
#include <derail/sim/world/run.hpp>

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
  /// A run is active if something happened or was checked in it. One that failed at step 0, or
  /// that ended its process, is not. Nor is one that held without reaching an essential probe.
  std::uint64_t active_runs = 0;
  std::uint64_t operations_awaited = 0, operations_completed = 0;
  std::uint64_t inconclusive_runs = 0;  ///< These broke no law, but a check could not decide them.

  Totals& operator+=(const Totals& other);
};

/// Gives the sums of one run, with no CPU time.
Totals totals_of(const RunResult& run);

struct ProbeCount {
  std::string name;
  std::uint64_t runs = 0;  ///< How many runs reached it.
};

/// All failures of one scenario with the same law and label. The details are its smallest case's.
struct Cause {
  std::string law;
  std::string label;  ///< The checker's stable words for what went wrong.
  std::uint64_t count = 0;

  std::uint64_t seed = 0;
  std::string expected, actual;
  std::uint64_t decisions = 0;
  /// read_results gives paths that start with its `folder`. Each is empty if the campaign was
  /// stopped before it wrote that file, or if the file has been deleted.
  std::string case_path, page_path;
  /// This command replays its case, or its seed if there is no case.
  std::string replay;
  /// This tells the failure for a terminal, with the escape codes of its colours.
  std::string story;

  /// If the campaign's file of known causes excused it, this is the last day, as 2030-12-31.
  std::optional<std::string> known_until;
  /// Its case fails in the same way without the planted bug, which is therefore not to blame.
  bool fails_without_bug = false;
};

/// The results of one scenario or scenario file.
struct ScenarioResults {
  std::string name;  ///< The scenario's name, or the scenario file as it was typed.
  std::string scenario;
  std::string bug;  ///< The planted bug, if any.
  Totals totals;
  std::vector<ProbeCount> probes;  ///< It holds all that are declared, reached or not.
  std::vector<Cause> causes;
  Judgement judgement;
  /// Its programs made these system calls, which derail lacks. Each has the runs that made it.
  std::vector<ProbeCount> missing_calls;
  /// The parameters that were fixed, as "duration=2s faults=off". Older stores did not keep them.
  std::optional<std::string> settings;

  /// Tells whether any cause is not excused as known.
  [[nodiscard]] bool failed() const { return judge(*this).kind == Judgement::Kind::failed; }
  /// Adds the counts of other runs. Each cause keeps its smallest case. The judgement stays.
  ScenarioResults& operator+=(const ScenarioResults& other);
};

/// One `run` request with all its resumptions, or one `merge`.
struct Results {
  std::string folder;
  std::string label;   ///< It comes from --label, and may be empty.
  std::string commit;  ///< It names the code under test, and may be empty.
  std::string build;   ///< The hash of the executable.
  std::string strategy;
  std::chrono::sys_seconds started{};
  Seconds elapsed{};  ///< It is wall-clock time. For a merge, it is that of the longest shard.
  /// It is false if the campaign is running or was interrupted, or if a merged shard is so or is
  /// missing.
  bool finished = false;
  /// Only a merge has these. Each is written like "2/8".
  std::vector<std::string> missing_shards, unfinished_shards;
  /// It is the same for two copies of one campaign, and differs for all others. A merge joins the
  /// ids of its shards with "+".
  std::string id;
  std::vector<ScenarioResults> scenarios;
  std::vector<Share> shares;  ///< There is one for each shard.
  bool fail_unreached = false;
  Judgement judgement;

  [[nodiscard]] Totals totals() const;
  /// Lists the probes that no run reached, as "scenario: probe".
  [[nodiscard]] std::vector<std::string> unreached() const;
  /// Tells whether any cause is not excused as known.
  [[nodiscard]] bool failed() const { return judgement.kind == Judgement::Kind::failed; }
  /// Says why it is not `finished`, and is empty if it is.
  [[nodiscard]] std::string shortfall() const;
};

/// Reads every campaign that `run` or `merge` wrote in a folder, oldest first, even while one
/// is running there. Throws InputError if it holds no results, or those of a newer derail.
std::vector<Results> read_results(const std::string& folder);

}  // namespace derail::campaign
