#pragma once

#include <derail/sim/shrink/internal/simplicity.hpp>
#include <derail/sim/shrink/internal/trial.hpp>

#include <functional>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <utility>

namespace derail::detail {

class Shrinker;
using Pass = void (*)(Shrinker&);

/// A case with more lines than this is too long for the passes that try each decision in many ways.
inline constexpr std::size_t unwieldy_lines = 24;
/// One with so few is not worth a search.
inline constexpr std::size_t few_lines = 8;

/// Tells whether a search has gained enough to go on.
constexpr bool is_clearly_fewer(std::size_t lines, std::size_t before) {
  return lines + lines / 16 < before;
}

/// How often the runs of a plan have failed alike.
struct PlanTally {
  std::optional<std::uint64_t> seed;  ///< With none, it stands for all plans not yet known to fail.
  std::uint64_t tries = 0, failures = 0;
};

/// Passes that run only once those of the earlier stages find nothing.
struct Stage {
  std::span<const Pass> passes;
  bool hurried = false;  ///< Each is ended early if it finds nothing for a while.
};

/// Keeps the simplest draft known to fail in one way, and judges what passes propose.
/// A pass may propose anything that a search could have rolled. It need not check that a
/// proposal is new or simpler. best() changes whenever an attempt succeeds, since what is kept
/// is the run's own recording, so a pass must hold no reference or position across one.
class Shrinker {
 public:
  struct Rolled {
    Draft draft;
    std::size_t lines = 0;
    std::uint64_t steps = 0;  ///< Up to its failure.
  };

  /// `best` failed as `trial` says, and is shrunk in place. `improved` is called after each change.
  /// `seed` is the one that first failed so, if that is known.
  Shrinker(Draft& best, Trial trial, std::optional<std::uint64_t> seed, Oracle oracle,
           std::function<void(const Shrinker&)> improved);

  /// Until no pass finds anything, or the oracle throws.
  void run();

  [[nodiscard]] const Draft& best() const { return best_; }
  [[nodiscard]] const std::vector<Decision>& decisions() const { return best_.decisions; }
  [[nodiscard]] std::size_t size() const { return best_.decisions.size(); }
  /// The first key of its Complexity.
  [[nodiscard]] std::size_t lines() const { return complexity_.lines; }
  [[nodiscard]] const Failure& failure() const { return *trial_.failure; }
  [[nodiscard]] const WorldFacts& world() const { return trial_.world; }
  /// What restarts have learnt so far.
  std::vector<PlanTally>& plans() { return plans_; }
  /// Of the best draft's run; none if that ended its process.
  [[nodiscard]] std::uint64_t events() const { return trial_.events; }

  /// True if it gave a new best. The first form tries both ways of matching, unless frugal.
  bool attempt(const Draft& draft);
  bool attempt(const Draft& draft, Matching matching);

  /// The recording of a draft that fails in the same way, simpler or not. One that is simpler
  /// also becomes the best. Gives nothing for a draft that has been tried before.
  std::optional<Draft> explore(const Draft& draft, Matching matching);

  /// The same for a draft that will hardly ever fail. Its run is given up once it has gone on much
  /// longer than the best one's.
  std::optional<Draft> gamble(const Draft& draft);
  /// The recording of another rolled run, in which the dice give way to what is `listed`. It must
  /// fail alike, and not much later than after `steps`, which are the best one's unless given.
  std::optional<Rolled> roll(const Reroll& reroll, std::vector<Decision> listed,
                             std::optional<std::uint64_t> steps);
  /// Deletes what it can from a draft that is not simpler yet. The result may become the best.
  void take_detour(const Draft& draft);

  Survey survey(const Draft& draft);
  std::vector<Decision> fault_sites_of(const Draft& draft);
  /// Every draw of its run, in order, even those at their simplest value.
  std::vector<Decision> draws_of(const Draft& draft);
  std::vector<UnusedDecision> unused_in(const Draft& draft) { return ask({draft}).unused; }

  /// True if the best has become clearly shorter since this last gave true for the pass. It suits a
  /// costly pass, which small changes seldom help.
  bool is_worth_another_go(Pass pass);
  /// What all runs so far have cost, as effort_of counts it.
  [[nodiscard]] std::uint64_t effort() const { return effort_; }
  [[nodiscard]] std::uint64_t runs() const { return runs_; }

  /// Passes that try very many things stop when this says so. It counts work rather than time,
  /// so that a result does not depend on the machine, and starts again with each shorter best.
  [[nodiscard]] bool is_out_of_effort() const;
  void renew_effort() { renewed_at_ = effort_; }

 private:
  struct Rerun {
    Draft recorded;
    Trial trial;
    /// The fingerprint of what was run, unless it had another step budget than a replay has.
    std::optional<std::uint64_t> proposed;
  };

  void run_stages(std::span<const Stage> order);
  void run_pass(Pass pass, bool hurried);
  std::optional<Rerun> rerun(const Draft& draft, Matching matching,
                             std::optional<std::uint64_t> most_steps = std::nullopt);
  std::optional<Draft> recording_of(std::optional<Rerun> candidate);
  bool keep_if_simpler(Rerun& candidate);
  [[nodiscard]] std::optional<std::uint64_t> steps_to_wait_for(std::uint64_t steps) const;
  [[nodiscard]] std::optional<std::uint64_t> steps_for_a_candidate() const;
  [[nodiscard]] std::uint64_t best_steps() const;
  Trial ask(const Job& job);
  [[nodiscard]] bool fails_alike(const Trial& trial) const;

  Draft& best_;
  Trial trial_;
  std::vector<PlanTally> plans_{PlanTally{}};
  Complexity complexity_;
  Oracle oracle_;
  std::function<void(const Shrinker&)> improved_;
  std::unordered_set<std::uint64_t> tried_;
  std::uint64_t improvements_ = 0;
  std::uint64_t runs_ = 0, effort_ = 0, renewed_at_ = 0;
  std::uint64_t misses_ = 0;  ///< Reruns since one failed alike, or since the pass began.
  std::optional<std::uint64_t> gives_up_at_;      ///< The effort at which a hurried pass must end.
  std::unordered_map<Pass, std::size_t> visits_;  // This is never iterated.
  bool frugal_ = false;  ///< While this is set, it leaves out the runs that seldom tell more.
};

// delete_passes.cpp
void delete_noise(Shrinker& shrinker);
void delete_kinds(Shrinker& shrinker);
void delete_nodes_and_streams(Shrinker& shrinker);
void delete_chunks(Shrinker& shrinker);
void merge_faults(Shrinker& shrinker);

// world_passes.cpp
void simplify_script(Shrinker& shrinker);
void lower_parameters(Shrinker& shrinker);
void shorten_cuts(Shrinker& shrinker);
void move_to_earlier_nodes(Shrinker& shrinker);

// time_passes.cpp
void shorten_run(Shrinker& shrinker);
void close_gaps(Shrinker& shrinker);

// value_passes.cpp
void lower_indexes(Shrinker& shrinker);
void lower_outcomes(Shrinker& shrinker);

/// Finds a number near zero at which `works`, which is asked only about ones nearer than `value`.
void lower_number(std::int64_t value, const std::function<bool(std::int64_t)>& works);

// generator_passes.cpp
void shrink_generated_values(Shrinker& shrinker);
void drop_recipes(Shrinker& shrinker);

// loop_pass.cpp
void remove_iterations(Shrinker& shrinker);

// search_passes.cpp
void search_briefly(Shrinker& shrinker);
void search_while_long(Shrinker& shrinker);
void search_before_lowering(Shrinker& shrinker);
void search_last(Shrinker& shrinker);
void spell_out_noise(Shrinker& shrinker);

// restart_pass.cpp
void restart(Shrinker& shrinker);
void restart_while_long(Shrinker& shrinker);

// fault_passes.cpp
void keep_last_crash(Shrinker& shrinker);
void crash_instead_of_errors(Shrinker& shrinker);
void address_faults(Shrinker& shrinker);

// repair_passes.cpp
void absorb_delays(Shrinker& shrinker);
void delete_and_repair(Shrinker& shrinker);
void delete_and_rename_files(Shrinker& shrinker);
void wander(Shrinker& shrinker);

}  // namespace derail::detail
