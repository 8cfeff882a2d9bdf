#include <derail/scenarios/sinks/sinks.hpp>

namespace derail::scenarios {

DERAIL_SCENARIO(sinks, world, "workers copy partitions into sinks, and recovery replays the gaps") {
  sinks(world, {});
}

}  // namespace derail::scenarios
