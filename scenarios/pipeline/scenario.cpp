#include <derail/scenarios/pipeline/pipeline.hpp>

namespace derail::scenarios {

DERAIL_SCENARIO(pipeline, world, "stations, a broker, routers, projectors and sinks, end to end") {
  pipeline(world, {});
}

}  // namespace derail::scenarios
