#include <derail/sim/sim.hpp>

using namespace derail;

struct Hello {};

DERAIL_SCENARIO(greeting, world) {
  const auto heard = world.keep<bool>(false);
  const Address listener = world.add_node("listener", [=](Node& self) {
    self.receive<Hello>();
    *heard = true;
  });
  world.add_node("speaker", [=](Node& self) {
    self.every("greet", 100ms, [&self, listener] { self.send(listener, Hello{}); });
  });
  world.eventually("the listener hears", [=] { return *heard; });
}
