#pragma once

#include <derail/model/gate/check_laws.hpp>
#include <derail/sim/engine/verdict.hpp>

#include <string>

namespace derail::laws {

namespace detail {

/// Holds a progress, and what a gate makes of one event there.
struct GateReading {
  std::string progress;
  std::string advanced;
  gate::Status status{};
};

template <gate::Gate G>
GateReading read_gate(const typename G::Progress& progress, gate::StationId sender,
                      const typename G::Dep& dep) {
  typename G::Progress advanced = progress;
  G::advance(advanced, sender, dep);
  return {gate::text(progress), gate::text(advanced), gate::status<G>(progress, sender, dep)};
}

/// Returns text such as "(sender 1, dep {1:2})".
std::string event_text(gate::StationId sender, const std::string& dep);

Verdict explain(gate::LawBreak law, const std::string& event, const GateReading& lower,
                const GateReading& upper);

}  // namespace detail

/// Returns the result of `gate::check_gate_laws` as a verdict, whose cause is the error's name.
/// Nothing is formatted unless a law breaks.
template <gate::Gate G>
Verdict gate_laws_hold(const typename G::Progress& lower, const typename G::Progress& upper,
                       gate::StationId sender, const typename G::Dep& dep) {
  const auto checked = gate::check_gate_laws<G>(lower, upper, sender, dep);
  if (checked) return {};
  return detail::explain(checked.error(), detail::event_text(sender, gate::text(dep)),
                         detail::read_gate<G>(lower, sender, dep),
                         detail::read_gate<G>(upper, sender, dep));
}

}  // namespace derail::laws
