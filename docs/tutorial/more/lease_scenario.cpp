#include <derail/sim/sim.hpp>
#include <derail/sim/testing/gtest.hpp>

#include "lease.h"

using namespace derail;

namespace {

struct Record {
  int owner = -1;
  std::int64_t until_ms = 0;

  bool claim(int claimant, std::int64_t now_ms, std::int64_t new_until_ms) {
    if (owner != claimant && until_ms > now_ms) return false;
    *this = {claimant, std::max(until_ms, new_until_ms)};
    return true;
  }
};

/// What the library's callbacks find behind their `void*`.
struct Host {
  Node& self;
  Store<Record> record;
  std::int64_t held_until_ms = 0;

  static Host& of(void* user) { return *static_cast<Host*>(user); }
  [[nodiscard]] std::int64_t now_ms() const { return self.clock().time_since_epoch() / 1ms; }
};

lease_host callbacks(Host& host) {
  return {
      .user = &host,
      .now_ms = [](void* user) { return Host::of(user).now_ms(); },
      .claim =
          [](void* user, int owner, std::int64_t now, std::int64_t until) {
            const auto won =
                Host::of(user).record.write("claim", &Record::claim, owner, now, until);
            return won ? static_cast<int>(*won) : -1;
          },
      .on_acquired = [](void* user, std::int64_t until) { Host::of(user).held_until_ms = until; },
  };
}

void contender(Node& self, int id, Store<Record> record, Law one_holder) {
  Host host{self, record};
  const lease_host library = callbacks(host);
  for (;;) {
    int wait_ms = 0;
    {
      const NoUnwinding inside_c(self);
      wait_ms = lease_poll(&library, id);
    }
    if (host.now_ms() < host.held_until_ms) {
      const int owner = record.peek().owner;
      one_holder.check(owner == id ? Verdict()
                                   : broken("two holders", fmt::format("only {} holds it", owner),
                                            fmt::format("{} believes that it does", id)));
    }
    self.sleep(wait_ms * 1ms);
  }
}

DERAIL_SCENARIO(lease, world) {
  const auto record = world.store<Record>("record");
  const Law one_holder = world.always("whoever thinks it holds the lease does");
  world.add_node("a", contender, 0, record, one_holder);
  world.add_node("b", contender, 1, record, one_holder);
}

TEST(Lease, HoldsWhileClocksAgree) { EXPECT_TRUE(holds("lease", {.set = {"faults.clock=off"}})); }

TEST(Lease, BreaksWhenTheyDoNot) { EXPECT_FALSE(holds("lease", {.seeds = 20'000})); }

}  // namespace
