#pragma once

#include <derail/laws/wire/subject.hpp>
#include <derail/model/router/router.hpp>

#include <concepts>
#include <functional>
#include <memory>

namespace derail::laws {

/// Returns `router::ProjectionRouter` behind the router ops of the wire protocol.
std::unique_ptr<wire::Subject> router_subject();

/// Returns `router::ReferenceRouter` behind the same ops.
std::unique_ptr<wire::Subject> router_reference_subject();

using RouterFactory = std::function<std::shared_ptr<router::Router>()>;

/// Returns your own router behind the same ops. `make` is called at each `reset` and `restart`.
std::unique_ptr<wire::Subject> router_subject_for(RouterFactory make);

template <std::derived_from<router::Router> YourRouter>
std::unique_ptr<wire::Subject> router_subject_for() {
  return router_subject_for([] { return std::make_shared<YourRouter>(); });
}

}  // namespace derail::laws
