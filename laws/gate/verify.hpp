#pragma once

#include <derail/laws/gate/erased_gate.hpp>
#include <derail/model/gate/gate.hpp>
#include <derail/sim/engine/verdict.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace derail::laws {

/// A scope is a world small enough to check in full: every event, at every ordered pair of states.
struct GateScope {
  std::uint32_t stations = 1;
  /// No number in a dep is larger than this.
  std::uint64_t largest = 1;
  /// No state lies more moves than this from bottom.
  std::size_t moves = 2;

  bool operator==(const GateScope&) const = default;
};

struct GateSearch {
  /// The scopes are checked in full in this order, so the first counterexample is a small one.
  std::vector<GateScope> scopes{{1, 1, 2}, {1, 3, 4}, {2, 1, 3}, {3, 1, 4},
                                {2, 2, 4}, {2, 3, 5}, {3, 2, 5}, {3, 3, 6}};
  /// The scopes stop after this many steps in all, each a check or a comparison.
  std::size_t exhaustive_budget = 200'000;

  /// Then RapidCheck makes this many walks from bottom, of up to 40 events each.
  int walks = 200;
  std::uint64_t seed = 1;
  /// A walk has this many stations.
  std::uint32_t stations = 4;
  /// Says whether walks try numbers at which integer types overflow.
  bool extremes = true;
};

struct GateReport {
  Verdict verdict;
  /// These scopes were checked in full.
  std::vector<GateScope> exhausted;
  /// This many walks passed.
  int walks = 0;
};

/// Returns the counterexample, or how much was checked.
std::string to_string(const GateReport& report);

namespace detail {
GateReport verify(ErasedGate& erased, const GateSearch& search);
}

/// Searches for a break of the gate laws, or of the promises of G's Wakeups. It also fails if
/// progress never moved or nothing was ever deliverable, as that would have checked nothing.
/// Deps come from Example, and progress from `advance` and OutsideMove.
template <gate::Gate G>
[[nodiscard]] GateReport verify_gate(const GateSearch& search = {}) {
  detail::ErasedGateOf<G> erased;
  return detail::verify(erased, search);
}

}  // namespace derail::laws
