#pragma once

#include <derail/scenarios/pubsub/service.hpp>

namespace derail::scenarios {

/// The first task of the broker's node. It puts the server, the broker, the consumers and their
/// storage together, with a checker between each and the next.
void run_broker_node(Node& self, const BrokerService* service);

}  // namespace derail::scenarios
