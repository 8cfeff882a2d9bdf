#include <derail/scenarios/bank/bank.hpp>
#include <derail/scenarios/internal/parameters.hpp>

namespace derail::scenarios {

DERAIL_SCENARIO(bank, world, "a gate, a router and a failover in one file, written to be read") {
  banking::bank(world);
  limit_latencies(world, 10s, 1s);
  world.limit({{"call_latency"}, {"patience"}, 0.25, "the hosts would depose each other for ever"});
  world.limit({{"duration"}, {}, 86'400, "a host renews its term every 20ms"});
}

}  // namespace derail::scenarios
