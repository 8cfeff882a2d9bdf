#include <derail/scenarios/failover/failover.hpp>

namespace derail::scenarios {

DERAIL_SCENARIO(failover, world, "computes feed an active router, and a passive one takes over") {
  failover(world, {});
}

}  // namespace derail::scenarios
