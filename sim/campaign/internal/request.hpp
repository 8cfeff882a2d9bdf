#pragma once

#include <derail/sim/campaign/internal/known_causes.hpp>
#include <derail/sim/campaign/internal/record.hpp>
#include <derail/sim/case/target.hpp>
#include <derail/sim/shrink/investigation.hpp>

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace derail::campaign {

/// What a campaign keeps beside a case, for people to read.
struct Explanation {
  std::string story;  ///< For a terminal.
  std::string page;
};

/// `command` will replay the finding's case. It may run that case, under `limits`.
using Explainer = std::function<Explanation(const Target&, const Finding&, const Limits& limits,
                                            const std::string& command, bool fails_without_bug)>;

/// What a campaign is asked to do. It needs `seeds` or `time`, and ends with whichever runs out.
struct Request {
  std::vector<Target> targets;
  std::vector<Declarations> declared;       ///< There is one for each target.
  std::optional<std::uint64_t> first_seed;  ///< If not given: fresh with `time`, and 0 without.
  std::optional<std::uint64_t> seeds;       ///< For each target, over all shards.
  std::optional<Duration> time;
  Share share;
  bool fail_fast = false;
  Limits limits;

  // A resumption may change the rest.
  std::size_t jobs = 1;
  /// Nobody asked for this `time`, so shrinking need not end with it.
  bool time_is_default = false;
  Explainer explain;  ///< Called in a child process.
  KnownCauses known;
  bool fail_unreached = false;
  std::string folder, label, commit;
  std::string program;  ///< As it was typed.
};

/// The hash of a target's scenario, bug, settings and strategy, and of the programs of its file.
std::string fingerprint_of(const Target& target);

/// The record of a request that has made no run. Throws InputError for seeds past the limit.
ShardRecord new_shard(const Request& request);

/// The positions, in its share, of all seeds that the request may run.
Span positions_of(const Request& request, std::uint64_t first_seed);

}  // namespace derail::campaign
