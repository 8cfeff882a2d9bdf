#pragma once

#include <derail/scenarios/sinks/deployment.hpp>

namespace derail::scenarios::sinking {

/// Gives `store` with the laws around each call. A key that is no lane's throws
/// std::invalid_argument.
CoveragePointer watched(CoveragePointer store, const Deployment& deployment);

}  // namespace derail::scenarios::sinking
