#pragma once

#include <derail/model/gate/gate.hpp>
#include <derail/model/result.hpp>

#include <compare>
#include <cstdint>
#include <optional>
#include <string>

namespace derail::gate {

/// Names the ways to break a gate law, in the order in which `check_gate_laws` looks for them.
enum class LawError : std::uint8_t {
  ProgressDescends,      ///< Lower is above upper.
  ProgressIncomparable,  ///< The two are unordered.
  AdvanceNotMonotone,    ///< An advanced copy is not at or above the original.
  DeliverableAndStale,
  StaleNotTerminal,   ///< The event is stale at lower, but not at upper.
  StableNotUpClosed,  ///< The event is deliverable at lower, but waits at upper.
};

enum class Endpoint : std::uint8_t { Lower, Upper };

struct LawBreak {
  LawError error{};
  /// This is set only for the two errors that concern a single progress.
  std::optional<Endpoint> at;

  bool operator==(const LawBreak&) const = default;
};

/// These return the enumerator's name.
std::string to_string(LawError error);
std::string to_string(Endpoint endpoint);

/// Returns text such as "DeliverableAndStale at Upper".
std::string to_string(const LawBreak& broken);

template <>
inline constexpr bool prints_by_to_string<LawBreak> = true;

/// Fails with the first law that G breaks for one event as progress rises from `lower` to `upper`.
template <Gate G>
[[nodiscard]] Result<void, LawBreak> check_gate_laws(const typename G::Progress& lower,
                                                     const typename G::Progress& upper,
                                                     StationId sender, const typename G::Dep& dep) {
  using enum LawError;
  const bool one_state = &lower == &upper;
  const std::partial_ordering order =
      one_state ? std::partial_ordering::equivalent : lower <=> upper;
  if (std::is_gt(order)) return fail(LawBreak{ProgressDescends});
  if (!std::is_lteq(order)) return fail(LawBreak{ProgressIncomparable});

  const auto rises = [&](const typename G::Progress& progress) {
    typename G::Progress advanced = progress;
    G::advance(advanced, sender, dep);
    return std::is_gteq(advanced <=> progress);
  };
  if (!rises(lower)) return fail(LawBreak{AdvanceNotMonotone, Endpoint::Lower});
  if (!one_state && !rises(upper)) return fail(LawBreak{AdvanceNotMonotone, Endpoint::Upper});

  const bool was_deliverable = G::deliverable(lower, sender, dep);
  const bool was_stale = G::stale(lower, sender, dep);
  const bool is_deliverable = one_state ? was_deliverable : G::deliverable(upper, sender, dep);
  const bool is_stale = one_state ? was_stale : G::stale(upper, sender, dep);
  if (was_deliverable && was_stale) return fail(LawBreak{DeliverableAndStale, Endpoint::Lower});
  if (is_deliverable && is_stale) return fail(LawBreak{DeliverableAndStale, Endpoint::Upper});
  if (was_stale && !is_stale) return fail(LawBreak{StaleNotTerminal});
  if (was_deliverable && !is_deliverable && !is_stale) return fail(LawBreak{StableNotUpClosed});
  return {};
}

}  // namespace derail::gate
