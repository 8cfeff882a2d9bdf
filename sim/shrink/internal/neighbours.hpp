#pragma once

#include <derail/sim/shrink/internal/trial.hpp>

namespace derail::detail {

/// Looks for a failure close to a draft that holds. A change to the code adds and removes steps, so
/// each fault may now strike a little before or after the place that matters. This moves each over
/// the steps around it, nearest first, then several at once, and then tries other latencies.
///
/// `is_it` gets each trial that fails, with its decisions. This gives true once it has taken one.
/// The work is bounded by a count of events, so the answer is the same on any machine.
bool search_neighbours(const Draft& draft, const Oracle& oracle,
                       const std::function<bool(const Trial&)>& is_it);

}  // namespace derail::detail
