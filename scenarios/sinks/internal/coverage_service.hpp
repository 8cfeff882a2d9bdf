#pragma once

#include <derail/scenarios/sinks/deployment.hpp>

namespace derail::scenarios::sinking {

/// Makes `store` a service of the world: it survives crashes, and its calls take time and can fail.
CoveragePointer as_service(World& world, std::string_view name, CoveragePointer store);

}  // namespace derail::scenarios::sinking
