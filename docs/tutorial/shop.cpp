#include <derail/sim/sim.hpp>

#include "outbox.hpp"

#include <map>
#include <set>

using namespace derail;

struct Ship {
  int order;
};
struct Shipped {
  int order;
};
using Orders = std::set<int>;
using Placed = std::map<int, StepRef>;

void shop(Node& self, Address warehouse, Kept<Placed> placed) {
  const auto publish = [&](int order) {
    for (;;) {
      self.send(warehouse, Ship{order});
      const auto reply = self.receive<Shipped>(50ms);
      if (reply && reply->message.order == order) return;
    }
  };
  try {
    Outbox outbox("shop.db");
    outbox.relay(publish);
    for (const int order : self.operations("order", 10)) {
      outbox.place_order(order);
      self.note("has placed order {}", order);
      placed->emplace(order, this_step());
      outbox.relay(publish);
    }
  } catch (const DatabaseError&) {
    self.restart(10ms);
  }
}

void warehouse(Node& self, Kept<Orders> shipped, Probe repeated) {
  for (;;) {
    const auto [ship, from] = self.receive<Ship>();
    repeated.reach_if(!shipped->insert(ship.order).second);
    self.send(from, Shipped{ship.order});
  }
}

DERAIL_SCENARIO(orders, world, "a shop tells a warehouse of its orders through an outbox") {
  const auto placed = world.keep<Placed>();
  const auto shipped = world.keep<Orders>();
  const Probe repeated = world.sometimes("an order is sent twice");
  world.add_node("shop", shop, world.add_node("warehouse", warehouse, shipped, repeated), placed);

  world.eventually("every order is shipped", [=]() -> Verdict {
    for (const auto& [order, step] : *placed) {
      if (shipped->contains(order)) continue;
      return broken("order lost", fmt::format("order {} is shipped", order), "it never is")
          .citing(step, "the order is promised");
    }
    return {};
  });
}
