#pragma once

#include <derail/sim/world/run.hpp>

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace derail::detail {

/// The part of a case that shrinking changes.
struct Draft {
  Settings settings;
  std::vector<Decision> decisions;
};

/// One run to make.
struct Job {
  /// When its trial is to have the decisions that it took.
  enum class Record { never, on_failure, always };

  const Draft& draft;  ///< Not a copy: that of a long run has millions of decisions.
  Matching matching = Matching::by_index;
  std::optional<std::uint64_t> seed;   ///< Rolls the decisions instead.
  std::optional<std::uint64_t> noise;  ///< Rolls the latencies that the draft does not list.
  bool traced = false;                 ///< So that its last step is known if it ends its process.
  bool surveyed = false;
  Record record = Record::never;
};

/// What a world allows, so that shrinking invents no fault that a search could not have made.
struct WorldFacts {
  struct NodeFacts {
    std::string name;
    bool spared = false;
  };

  std::vector<NodeFacts> nodes;
  PerFault<bool> allowed;
  Duration least_latency{}, least_call_latency{};
  /// A search rolls no longer time for a message, and none for a call.
  Duration longest_latency{}, longest_call_latency{};
  bool has_programs = false;
};

void fields(auto& archive, WorldFacts& world) {
  archive(world.nodes, world.allowed, world.least_latency, world.least_call_latency,
          world.longest_latency, world.longest_call_latency, world.has_programs);
}

/// The places in a run at which a decision could be aimed, in order of time.
struct Survey {
  std::vector<Time> instants;         ///< When its steps were.
  std::vector<Decision> fault_sites;  ///< These have an address and a time, and no outcome.
};

/// What came of a Job.
struct Trial {
  std::optional<Failure> failure;
  std::vector<Decision> taken;
  std::vector<UnusedDecision> unused;
  WorldFacts world;
  Survey survey;  ///< Empty unless the job asked for it.
  std::uint64_t events = 0;
  std::uint64_t system_calls = 0;
  Evidence evidence;
  std::string refusal;  ///< Why the world would not run with these settings, if so.
};

using Oracle = std::function<Trial(const Job&)>;

/// What a trial cost, in events. Bounds on this do not depend on the machine, as time would.
inline std::uint64_t effort_of(const Job& job, const Trial& trial) {
  constexpr std::uint64_t of_a_run = 300, of_a_decision = 10, of_a_system_call = 5;
  return trial.events + of_a_system_call * trial.system_calls + of_a_run +
         of_a_decision * job.draft.decisions.size();
}

/// Called before each run and now and then during one. It throws to give the run up.
using Checkpoint = std::function<void()>;

}  // namespace derail::detail
