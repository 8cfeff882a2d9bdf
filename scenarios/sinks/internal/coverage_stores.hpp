#pragma once

#include <derail/scenarios/sinks/deployment.hpp>

namespace derail::scenarios::sinking {

/// Makes the coverage store with what it holds from before the run, and gives the function that
/// opens it. In memory it is a service of the world, whose calls take time and can fail.
std::function<OpenedCoverage()> add_coverage_store(World& world, const Deployment& deployment);

}  // namespace derail::scenarios::sinking
