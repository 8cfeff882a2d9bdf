#include <derail/scenarios/broadcast/broadcast.hpp>

namespace derail::scenarios {

BroadcastParts through_shipped_gate(World& world) {
  using namespace gate;
  using Order = laws::DeliveryOrder;
  const std::string_view name = world.parameter(
      "gate", {{"causal", 3}, "fifo", "quorum", "epoch", "causal+fifo", "fifo+quorum"},
      "the gate that stations deliver through");
  if (name == "causal") return through_gate<Causal>({Order::Causal});
  if (name == "fifo") return through_gate<Fifo>({Order::Fifo});
  if (name == "quorum") return through_gate<Quorum>({Order::Any, false});
  if (name == "epoch") return through_gate<EpochGate>({Order::Any, false});
  if (name == "causal+fifo") return through_gate<And<Causal, Fifo>>({Order::Causal});
  return through_gate<And<Fifo, Quorum>>({Order::Fifo});
}

}  // namespace derail::scenarios
