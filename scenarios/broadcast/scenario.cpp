#include <derail/scenarios/broadcast/broadcast.hpp>

namespace derail::scenarios {

DERAIL_SCENARIO(broadcast, world, "stations deliver each other's events through a gate") {
  broadcast(world, through_shipped_gate(world));
}

}  // namespace derail::scenarios
