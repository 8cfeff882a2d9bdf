#pragma once

#include <derail/laws/workloads/history.hpp>

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <vector>

// The search behind the linearizability checker. Users need only linearizability.hpp.
namespace derail::workloads::detail {

/// The states of a model are numbered, and it starts in state 0.
using StateId = std::uint32_t;
inline constexpr StateId no_state = std::numeric_limits<StateId>::max();

/// One operation, as the search sees it. It takes effect at one instant between its moments.
struct Action {
  OperationId operation = 0;
  Moment begin = 0;
  Moment end = never;
  /// Unless this is set, it may also never take effect. It is never set if `end` is `never`.
  bool is_required = false;
  /// It changes no state in which it is possible.
  bool only_reads = false;

  /// On a register, these say all that it does. Each may be `no_state`.
  StateId needs = no_state;
  StateId avoids = no_state;
  StateId gives = no_state;
  /// If it has not taken effect by its end, it goes on as an action in doubt that gives this.
  StateId gives_later = no_state;

  /// In any other model, actions in doubt that have the same number here do the same.
  std::uint32_t request = 0;
};

/// Gives the state after an action, or `no_state` if its reply is impossible there. An empty
/// function stands for a register.
using Transition = std::function<StateId(StateId, const Action&)>;

/// Counts down the steps that searches may still take.
using StepsLeft = std::int64_t;

enum class Fit : std::uint8_t { found, impossible, undecided };

struct SearchResult {
  Fit fit = Fit::undecided;
  /// Unless an order was found, none got past the reply of this operation.
  OperationId stuck_at = 0;
};

/// Looks for an order of the actions, which are sorted by `begin`, that agrees with their moments.
SearchResult search(std::vector<Action> actions, const Transition& transition, StepsLeft& steps);

using Searcher = std::function<SearchResult(std::vector<Action>, StepsLeft&)>;

/// Tells whether the required actions near `stuck_at` are impossible by themselves. That refutes a
/// long history without a search through every order of its beginning.
bool contradict_near(std::span<const Action> actions, OperationId stuck_at,
                     const Searcher& searcher, StepsLeft& steps);

/// Finds a few required actions that are impossible together, whichever of the other writes took
/// effect. If that takes too long, it gives those nearest to `stuck_at`.
std::vector<OperationId> few_that_contradict(std::span<const Action> actions, OperationId stuck_at,
                                             const Searcher& searcher);

}  // namespace derail::workloads::detail
