// The example of docs/writing-scenarios.md.

#include <derail/sim/sim.hpp>
#include <derail/sim/testing/gtest.hpp>

#include <algorithm>
#include <set>

using namespace derail;

namespace {

struct Put {
  int id;
};
struct Ack {};
using Ledger = std::multiset<int>;

void client(Node& self, Address server) {
  for (const int id : self.operations("put", 20)) {
    do self.send(server, Put{id});
    while (!self.receive<Ack>(50ms));
  }
}

void server(Node& self, Store<Ledger> ledger) {
  const auto add = [](Ledger& ids, int id) { ids.insert(id); };
  for (;;) {
    const auto [put, from] = self.receive<Put>();
    if (ledger.write("add", add, put.id)) self.send(from, Ack{});
  }
}

struct Server {
  Server(Node& self, Store<Ledger> ledger) {
    self.on<Put>([&self, ledger](const Put& put, Address from) {
      const auto add = [](Ledger& ids, int id) { ids.insert(id); };
      if (ledger.write("add", add, put.id)) self.send(from, Ack{});
    });
  }
};

DERAIL_SCENARIO(counter, world) {
  const auto ledger = world.store<Ledger>("ledger");
  world.add_node("client", client, world.add_node("server", server, ledger));
  world.always("each put counts once",
               [=] { return std::ranges::adjacent_find(ledger.peek()) == ledger.peek().end(); });
}

TEST(Counter, CountsARetriedPutTwice) { EXPECT_FALSE(holds("counter", {.seeds = 1000})); }

TEST(Counter, DoesSoAsAnObjectToo) {
  EXPECT_FALSE(holds([](World& world) {
    const auto ledger = world.store<Ledger>("ledger");
    world.add_node("client", client, world.add_node<Server>("server", ledger));
    world.always("the first put counts once", [=] { return ledger.peek().count(0) < 2; });
  }));
}

}  // namespace
