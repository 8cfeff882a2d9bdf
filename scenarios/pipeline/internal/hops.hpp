#pragma once

#include <derail/scenarios/broadcast/station.hpp>
#include <derail/scenarios/failover/deployment.hpp>
#include <derail/scenarios/pipeline/joints.hpp>
#include <derail/scenarios/pubsub/service.hpp>

// What takes entries from a gateway's log, through the broker and the routers, to the warehouse.
namespace derail::scenarios::piping {

/// What the broker and the routers know an entry as.
inline constexpr const char* entry_type = "event.delivered";
inline constexpr router::TypeCode entry_code{0};

/// Adds a node that publishes a gateway's log, from a cursor of its own.
void add_relay(World& world, std::uint32_t gateway, Store<SavedState> station,
               const BrokerService& service, const Joints& joints);

/// Adds the routers' source of that number, which feeds them a gateway's entries from the broker.
void add_bridge(World& world, std::uint32_t gateway, const BrokerService& service,
                const routing::Deployment& routers);

/// The routers' first observer stores each entry in the warehouse, and must meet them in order.
routing::Effect storing_effect(World& world, const Joints& joints);

}  // namespace derail::scenarios::piping
