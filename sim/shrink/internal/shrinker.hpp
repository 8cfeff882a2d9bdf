#pragma once

#include <derail/sim/shrink/internal/simplicity.hpp>
#include <derail/sim/shrink/internal/trial.hpp>

#include <functional>
#include <span>
#include <unordered_set>

namespace derail::detail {

class Shrinker;
using Pass = void (*)(Shrinker&);

/// Keeps the simplest draft known to fail in one way, and judges what passes propose.
/// A pass may propose anything that a search could have rolled. It need not check that a
/// proposal is new or simpler. best() changes whenever an attempt succeeds, since what is kept
/// is the run's own recording, so a pass must hold no reference or position across one.
class Shrinker {
 public:
  /// `best` failed as `trial` says, and is shrunk in place. `improved` is called after each change.
  Shrinker(Draft& best, Trial trial, Oracle oracle, std::function<void(const Shrinker&)> improved);

  /// Until no pass finds anything, or the oracle throws.
  void run();

  [[nodiscard]] const Draft& best() const { return best_; }
  [[nodiscard]] const std::vector<Decision>& decisions() const { return best_.decisions; }
  [[nodiscard]] std::size_t size() const { return best_.decisions.size(); }
  [[nodiscard]] const Failure& failure() const { return *trial_.failure; }
  [[nodiscard]] const WorldFacts& world() const { return trial_.world; }
  /// Of the best draft's run; none if that ended its process.
  [[nodiscard]] std::uint64_t events() const { return trial_.events; }

  /// True if it gave a new best. The first form tries both ways of matching, unless frugal.
  bool attempt(const Draft& draft);
  bool attempt(const Draft& draft, Matching matching);

  /// The recording of a draft that fails in the same way, simpler or not. One that is simpler
  /// also becomes the best. Gives nothing for a draft that has been tried before.
  std::optional<Draft> explore(const Draft& draft, Matching matching);

  Survey survey(const Draft& draft);

  /// Passes that try very many things stop when this says so. It counts work rather than time,
  /// so that a result does not depend on the machine, and starts again with each shorter best.
  [[nodiscard]] bool is_out_of_effort() const;
  void renew_effort() { effort_ = 0; }

 private:
  struct Rerun {
    Draft recorded;
    Trial trial;
    std::uint64_t proposed = 0;  ///< The fingerprint of what was run.
  };

  void run_stages(std::span<const std::span<const Pass>> order);
  std::optional<Rerun> rerun(const Draft& draft, Matching matching);
  bool keep_if_simpler(Rerun& candidate);
  Trial ask(const Job& job);
  [[nodiscard]] bool fails_alike(const Trial& trial) const;

  Draft& best_;
  Trial trial_;
  Complexity complexity_;
  Oracle oracle_;
  std::function<void(const Shrinker&)> improved_;
  std::unordered_set<std::uint64_t> tried_;
  std::uint64_t improvements_ = 0;
  std::uint64_t effort_ = 0;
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

// address_pass.cpp
void address_faults(Shrinker& shrinker);
// repair_passes.cpp
void absorb_delays(Shrinker& shrinker);
void delete_and_repair(Shrinker& shrinker);
void delete_and_rename_files(Shrinker& shrinker);
void wander(Shrinker& shrinker);

}  // namespace derail::detail
