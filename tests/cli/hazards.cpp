// The program that the end-to-end tests drive: a user's scenarios, linked to derail::main.

#include <derail/assert.hpp>
#include <derail/sim/sim.hpp>

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <set>
#include <thread>

namespace {

using namespace derail;

struct Put {
  int id;
};
struct Ack {
  int id;
};

/// What the server does when a put comes a second time.
using OnRepeat = std::function<void(Node&, const Law&, int id)>;

void client(Node& self, Address server, int puts) {
  for (const int id : self.operations("put", puts)) {
    do self.send(server, Put{id});
    while (!self.receive<Ack>(50ms));
  }
}

void build(World& world, const OnRepeat& on_repeat) {
  world.without({Fault::crash, Fault::pause});
  if (std::getenv("NOISY") != nullptr) std::puts("noise from the set-up");
  world.fault_phase(100ms, 500ms);
  const int puts = world.parameter("puts", between(1, 8), "how many puts the client may make");
  // Tests that must act while a campaign is under way slow it down with this file.
  world.on_heal([] {
    if (access("dawdle", F_OK) == 0) std::this_thread::sleep_for(100ms);
  });
  const Law law = world.always("each put counts once");
  const Probe repeated = world.sometimes("a put comes twice");
  const Address server = world.add_node("server", [=](Node& self) {
    if (std::getenv("NOISY") != nullptr) std::puts("noise from a node");
    // Every run checks this, so that even a campaign of one run with no puts proves something.
    law.check_equal("broken from outside", false, std::getenv("BROKEN") != nullptr);
    std::set<int> seen;
    while (true) {
      const auto [put, from] = self.receive<Put>();
      self.send(from, Ack{put.id});
      if (seen.insert(put.id).second) continue;
      repeated.reach();
      on_repeat(self, law, put.id);
    }
  });
  world.add_node("client", client, server, puts);
}

void on_repeat(World& world, const std::function<void()>& action) {
  build(world, [action](Node&, const Law&, int) { action(); });
}

void take_memory() {
  static std::vector<std::string> hoard;
  hoard.emplace_back(1 << 20, 'x');
}

}  // namespace

DERAIL_SCENARIO(sound, world, "ignores a put that comes twice") {
  on_repeat(world, [] {});
}

DERAIL_BUG(sound, counts_twice, world, "counts a put that comes twice") {
  build(world, [](Node&, const Law& law, int) { law.check_equal("counted twice", 1, 2); });
}

DERAIL_BUG(sound, two_causes, world) {
  build(world, [](Node&, const Law& law, int id) {
    law.fail(id % 2 == 0 ? "even" : "odd", "<b>\"one\" & \x1b[31m", "\xff\x01]]>");
  });
}

DERAIL_BUG(sound, endless_causes, world) {
  build(world, [](Node& self, const Law& law, int) { law.fail(to_string(self.now()), "1", "2"); });
}

DERAIL_SCENARIO(narrow, world) {
  world.parameter("width", between(1, 3), "a parameter of this scenario alone");
  world.sometimes("pigs fly");
  on_repeat(world, [] {});
}

DERAIL_BUG(narrow, segfault, world) {
  on_repeat(world, [] {
    std::signal(SIGSEGV, SIG_DFL);  // A sanitizer's report of it would take far longer.
    std::raise(SIGSEGV);
  });
}

DERAIL_BUG(narrow, abort, world) { on_repeat(world, std::abort); }

DERAIL_BUG(narrow, loop, world) {
  world.allow(Escape::file_write);
  on_repeat(world, [] {
    creat("looping", 0600);
    for (volatile bool again = true; again;) {
    }
  });
}

DERAIL_BUG(narrow, hoard, world) {
  on_repeat(world, [] {
    while (true) take_memory();
  });
}

DERAIL_BUG(narrow, slow_leak, world) {
  world.add_node("leaker", [](Node&) { take_memory(); });
  world.always("nothing", [] { return true; });
}

DERAIL_BUG(narrow, large_leak, world) {
  for (int i = 0; i < 60; ++i) take_memory();
  world.add_node("idler", [](Node&) {});
  world.always("nothing", [] { return true; });
}

DERAIL_BUG(narrow, killed_after_its_first_run, world) {
  if (access("ran", F_OK) == 0) std::raise(SIGKILL);
  world.allow(Escape::file_write);
  const Law law = world.always("nothing");
  world.add_node("breaker", [=](Node&) {
    creat("ran", 0600);
    law.fail("broken", "1", "2");
  });
}

DERAIL_BUG(narrow, wall_clock, world) {
  const Law law = world.always("nothing");
  const auto real_time = std::chrono::steady_clock::now();  // A node would read a simulated one.
  world.add_node("reader", [=](Node&) { law.observe(real_time.time_since_epoch().count()); });
}

DERAIL_BUG(narrow, real_thread, world) {
  on_repeat(world, [] { std::thread([] {}).join(); });
}

// The number reaches the trace, but not the digest.
static void send_then_tick(World& world, int (*number)()) {
  world.without({Fault::crash});
  world.fault_phase(30s, 30s);
  world.add_node("ticker", [=](Node& self) {
    self.send(self.address(), Put{number()});
    while (!self.healed()) self.sleep(1ms);
  });
}

DERAIL_BUG(narrow, long_run, world) {
  send_then_tick(world, [] { return 1; });
}

DERAIL_BUG(narrow, process_id_in_long_run, world) { send_then_tick(world, getpid); }

DERAIL_BUG(narrow, leftover, world) {
  const Law law = world.always("a run starts clean");
  world.add_node("counter", [=](Node&) {
    static int runs = 0;
    law.check_equal("stale", true, ++runs < 20);
  });
}

DERAIL_BUG(sound, harmless, world) {
  on_repeat(world, [] {});
}

DERAIL_BUG(narrow, idle, world) { world.always("nobody asks"); }

DERAIL_BUG(narrow, no_server, world) {
  world.always("nothing", [] { return true; });
  world.add_node("client", [](Node& self) {
    for ([[maybe_unused]] const int id : self.operations("put", 5)) self.receive<Ack>();
  });
}

DERAIL_BUG(narrow, exits, world) {
  world.add_node("leaver", [](Node&) {
    std::puts("goodbye");
    std::fflush(stdout);
    std::exit(0);
  });
}

DERAIL_BUG(narrow, endless_steps, world) {
  world.without({Fault::crash, Fault::pause});
  world.fault_phase(24h, 24h);
  world.step_budget(1'000'000'000);
  world.add_node("ticker", [](Node& self) {
    while (!self.healed()) self.sleep(1us);
  });
}

DERAIL_BUG(narrow, bug_in_derail, world) {
  world.add_node("stand-in", [](Node& self) { DERAIL_ASSERT(self.name().empty()); });
}
