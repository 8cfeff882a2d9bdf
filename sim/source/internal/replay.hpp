#pragma once

#include <derail/sim/source/simulate.hpp>
#include <derail/sim/world/decisions/internal/source.hpp>

namespace derail::detail {

/// Takes the listed decisions, and leaves all others to `rest`.
RunResult replay(const Setup& setup, const Settings& settings, const DecisionList& list,
                 Source& rest, const Observers& observers);

}  // namespace derail::detail
