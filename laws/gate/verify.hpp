#pragma once

#include <derail/laws/gate/specimen.hpp>
#include <derail/model/gate/gate.hpp>
#include <derail/sim/engine/verdict.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace derail::laws {

/// A world small enough to check in full: every event, at every ordered pair of states.
struct GateScope {
  std::uint32_t stations = 1;
  /// The largest number in a dep.
  std::uint64_t largest = 1;
  /// The most moves from bottom to a state.
  std::size_t moves = 2;

  bool operator==(const GateScope&) const = default;
};

struct GateSearch {
  /// Exhausted in this order, so the first counterexample is a small one.
  std::vector<GateScope> scopes{{1, 1, 2}, {1, 3, 4}, {2, 1, 3}, {3, 1, 4},
                                {2, 2, 4}, {2, 3, 5}, {3, 2, 5}, {3, 3, 6}};
  /// The scopes stop after this many steps in all, each a check or a comparison.
  std::size_t exhaustive_budget = 200'000;

  /// Then RapidCheck makes this many walks from bottom, of up to 40 events each.
  int walks = 200;
  std::uint64_t seed = 1;
  /// The stations of a walk.
  std::uint32_t stations = 4;
  /// Whether walks try numbers at which integer types overflow.
  bool extremes = true;
};

struct GateReport {
  Verdict verdict;
  /// The scopes that were checked in full.
  std::vector<GateScope> exhausted;
  /// The walks that passed.
  int walks = 0;
};

/// The counterexample, or how much was checked.
std::string to_string(const GateReport& report);

namespace detail {
GateReport verify(Specimen& specimen, const GateSearch& search);
}

/// Searches for a break of the gate laws, or of the promises of G's Wakeups. It also fails if
/// progress never moved or nothing was ever deliverable, as that would have checked nothing.
/// Deps come from Example, and progress from `advance` and OutsideMove.
template <gate::Gate G>
[[nodiscard]] GateReport verify_gate(const GateSearch& search = {}) {
  detail::SpecimenOf<G> specimen;
  return detail::verify(specimen, search);
}

}  // namespace derail::laws
