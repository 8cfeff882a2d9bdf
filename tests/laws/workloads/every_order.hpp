#pragma once

#include <derail/laws/workloads/history.hpp>

#include <vector>

namespace derail::workloads::toy {

/// Tries every order of the operations that agrees with their moments, leaving out any that are in
/// doubt. `step(state, id)` applies one, and tells whether its reply is possible. `accepts(state)`
/// judges the end.
template <class State>
bool some_order_fits(const Timeline& history, const State& state, const auto& step,
                     const auto& accepts, std::uint32_t done = 0) {
  Moment deadline = never;
  for (const OperationId id : history.successes()) {
    if ((done >> id & 1) == 0) deadline = std::min(deadline, history[id].end);
  }
  if (deadline == never && accepts(state)) return true;
  for (OperationId id = 0; id < history.size() && history[id].begin < deadline; ++id) {
    if ((done >> id & 1) != 0 || history[id].refused()) continue;
    State next = state;
    if (step(next, id) && some_order_fits(history, next, step, accepts, done | 1U << id))
      return true;
  }
  return false;
}

inline constexpr auto any_end = [](const auto& /*state*/) { return true; };

}  // namespace derail::workloads::toy
