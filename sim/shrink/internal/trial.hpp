#pragma once

#include <derail/sim/shrink/internal/reroll.hpp>
#include <derail/sim/world/run.hpp>

#include <algorithm>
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
  std::optional<std::uint64_t> seed;        ///< Rolls the decisions instead.
  std::optional<Reroll> reroll;             ///< Rolls those that the draft does not list.
  std::optional<std::uint64_t> most_steps;  ///< Ends the run early, as its step budget would.
  bool traced = false;  ///< So that its last step is known if it ends its process.
  bool surveyed = false;
  bool lists_fault_sites = false;  ///< This is a part of a survey, and much cheaper.
  bool lists_draws = false;
  Record record = Record::never;
};

/// What a world allows, so that shrinking invents no fault that a search could not have made.
struct WorldFacts {
  struct NodeFacts {
    std::string name;
    bool spared = false;
    /// The place of the first node that runs the same code, and is spared or not as this one is.
    std::size_t first_peer = 0;
  };

  struct Latencies {
    Duration least{}, longest_usual{};
    Duration longest{};  ///< A search rolls no longer delay.
  };

  std::vector<NodeFacts> nodes;
  PerFault<bool> allowed;
  Latencies of_messages, of_calls;
  bool has_programs = false;

  /// Gives null if no node has that name.
  [[nodiscard]] const NodeFacts* node(std::string_view name) const {
    const auto found = std::ranges::find(nodes, name, &NodeFacts::name);
    return found == nodes.end() ? nullptr : &*found;
  }
};

void fields(auto& archive, WorldFacts& world) {
  archive(world.nodes, world.allowed, world.of_messages, world.of_calls, world.has_programs);
}

/// The places in a run at which a decision could be aimed, in order of time.
struct Survey {
  /// A node starts, or exits by itself.
  struct Turn {
    std::string node;
    Time time{};
    bool starts = false;
  };

  std::vector<Time> instants;         ///< When its steps were.
  std::vector<Decision> fault_sites;  ///< These have an address and a time, and no outcome.
  std::vector<Turn> turns;
};

/// What came of a Job.
struct Trial {
  std::optional<Failure> failure;
  std::vector<Decision> taken;
  std::vector<UnusedDecision> unused;
  WorldFacts world;
  Survey survey;                ///< Empty unless the job asked for it.
  std::vector<Decision> draws;  ///< The same. These include those at their simplest value.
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
         of_a_decision * job.draft.decisions.size() + trial.survey.fault_sites.size() +
         trial.draws.size();
}

/// Called before each run and now and then during one. It throws to give the run up.
using Checkpoint = std::function<void()>;

}  // namespace derail::detail
