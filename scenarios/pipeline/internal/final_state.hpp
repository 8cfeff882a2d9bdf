#pragma once

#include <derail/scenarios/broadcast/broadcast.hpp>
#include <derail/scenarios/pipeline/entry.hpp>
#include <derail/scenarios/sinks/deployment.hpp>

namespace derail::scenarios::piping {

/// For a settled run: the topic and the sinks' objects hold the gateways' logs, and nothing else.
Verdict check_final_state(const Stations& stations, const Topic& topic,
                          const sinking::Deployment& sinks);

}  // namespace derail::scenarios::piping
