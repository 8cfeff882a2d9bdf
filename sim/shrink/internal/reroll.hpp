#pragma once

#include <derail/sim/engine/dice.hpp>
#include <derail/sim/search/strategy.hpp>
#include <derail/sim/source/simulate.hpp>
#include <derail/sim/world/decisions/internal/kinds.hpp>

#include <cstdint>

namespace derail::detail {

/// Another run like that of a seed, in which less happens. Strikes that follow a node are kept,
/// and find that node again however the run now goes.
struct Reroll {
  std::uint64_t plan_seed = 0;  ///< It gives the kinds of fault, and their rates.
  std::uint64_t dice_seed = 0;
  /// Each of these is the share that is kept of what the plan would roll.
  Rate fault_phase = percent(100), operations = percent(100), timed_faults = percent(100);
  Kinds unrolled;  ///< Decisions of these kinds take their simplest value.
};

/// Takes the listed decisions, and rolls the others as `reroll` says.
RunResult run_reroll(const Setup& setup, const Settings& settings, const Strategy& strategy,
                     const Reroll& reroll, const DecisionList& list, const Observers& observers);

}  // namespace derail::detail
