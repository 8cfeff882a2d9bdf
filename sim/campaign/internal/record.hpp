#pragma once

#include <derail/sim/campaign/internal/seeds.hpp>
#include <derail/sim/campaign/results.hpp>

#include <cstdint>
#include <string>
#include <vector>

// A campaign as the store holds it. Paths are relative to its folder.
namespace derail::campaign {

struct TargetRecord {
  /// The hash of its scenario, bug, settings and strategy.
  std::string fingerprint;
  /// The seeds that `results` sums up.
  SpanSet done;
  /// A cause's `replay` is the command for its seed; that for its case depends on the folder.
  ScenarioResults results;
};

/// What one `run` request has done, over all its resumptions.
struct ShardRecord {
  std::string id;       ///< Random, and kept by copies and merges.
  std::string request;  ///< The hash of all that a resumption must share, except `share`.
  Share share;
  std::string build, strategy;
  std::string program;  ///< As it was typed.
  std::uint64_t first_seed = 0;
  std::chrono::sys_seconds started{};
  Seconds elapsed{};
  bool finished = false;
  std::vector<TargetRecord> targets;
  /// A merge counts none of this shard's runs, and keeps only failures that no other shard has.
  bool only_failures = false;

  [[nodiscard]] std::uint64_t runs() const;
};

struct CampaignRecord {
  std::int64_t number = 0;  ///< Within its folder.
  std::string label, commit;
  bool merged = false;
  std::vector<ShardRecord> shards;  ///< Exactly one, unless it is merged.
  bool fail_unreached = false;
  /// Store::save sets these. Those of the scenarios are in the order of results_of.
  Judgement judgement;
  std::vector<Judgement> scenario_judgements;
};

/// Adds to a probe's count, declaring the probe if it is new.
void count_probe(std::vector<ProbeCount>& probes, std::string_view name, std::uint64_t runs);

/// Null if there is none.
Cause* find_cause(std::vector<Cause>& causes, std::string_view law, std::string_view label);

/// The command that replays a case.
std::string case_command(const std::string& program, const std::string& case_path);

/// Sums up the shards.
Results results_of(const CampaignRecord& campaign, const std::string& folder);

}  // namespace derail::campaign
