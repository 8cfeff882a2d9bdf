#pragma once

#include <derail/sim/shrink/internal/mutator.hpp>
#include <derail/sim/shrink/internal/shrinker.hpp>

#include <optional>
#include <vector>

namespace derail::detail {

/// What each fault of a failing run came just after, such as its node's winning an election. In a
/// changed run that step comes at another time, and perhaps on another node. The fault can follow.
class Cues {
 public:
  /// Gives each timed fault of `draft` an index of its own, by which it is known in mutants.
  Cues(Shrinker& shrinker, Draft& draft);

  /// Moves the faults after the mutant's change to their cues, each with all that follows it. It
  /// takes a run for each. False if they are too many, or if a cue never comes.
  bool follow(Mutator::Mutant& mutant, Mutator& mutator) const;

 private:
  struct Cue {
    std::uint64_t family = 0;  ///< It is equal for the same step on any node.
    Duration delay{};          ///< From that step to the fault.
  };

  [[nodiscard]] std::optional<Cue> cue_of(const Decision& fault) const;
  [[nodiscard]] std::vector<Decision> sites_before(const Draft& draft, std::size_t position) const;

  Shrinker* shrinker_;
  std::vector<std::optional<Cue>> of_timed_faults_;
};

}  // namespace derail::detail
