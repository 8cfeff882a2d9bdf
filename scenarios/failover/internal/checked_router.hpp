#pragma once

#include <derail/scenarios/failover/deployment.hpp>

namespace derail::scenarios::routing {

/// A new router from the deployment's parts, for that host. Each call is repeated on the
/// reference model, whose projections answer as the real ones did, and is reported to the ledger.
std::unique_ptr<router::Router> checked_router(Node& self, const Deployment& deployment,
                                               std::uint32_t host);

}  // namespace derail::scenarios::routing
