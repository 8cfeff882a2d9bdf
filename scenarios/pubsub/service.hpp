#pragma once

#include <derail/model/broker/open.hpp>
#include <derail/sim/world/world.hpp>

#include <initializer_list>
#include <string_view>

namespace derail::scenarios {

/// A broker's node, as it and its clients know it. It lasts as long as the world.
struct BrokerService;

enum class Pruning { drawn, never };

/// Adds a durable broker's node, with its parameters, laws and probes. A world can have one.
const BrokerService& add_broker(World& world, std::string_view name,
                                const broker::BrokerFactory& open, bool on_disk,
                                std::initializer_list<broker::CatalogEntry> types,
                                Pruning pruning = Pruning::drawn);

/// The name of the subscriber with the lowest cursor. There must be one.
std::string_view slowest_subscriber(const BrokerService& service);

}  // namespace derail::scenarios
