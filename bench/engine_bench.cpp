// The engine through its public API, on the path that a campaign takes: decided latencies,
// fault decisions at rate zero, decided same-tick order, and the digest.

#include <derail/sim/search/strategy.hpp>
#include <derail/sim/sim.hpp>

#include "engine_workloads.hpp"
#include "peak_memory.hpp"

#include <benchmark/benchmark.h>

#include <memory>
#include <mutex>

namespace derail::bench {
namespace {

struct Ping {
  std::uint64_t number;
};
struct Pong {
  std::uint64_t number;
};
struct Page {
  std::array<char, 4096> bytes;
};

// Runs one world to its end, and gives its events.
std::int64_t run_world(benchmark::State& state, const Setup& setup, std::uint64_t seed,
                       Duration tick = 1ns) {
  Plan plan{.seed = seed, .tick = tick};
  plan.rates[Fault::reorder] = percent(100);
  const RunResult result = simulate(
      [&](World& world) {
        world.fault_phase(24h * 365, 24h * 365);
        world.step_budget(100'000'000);
        setup(world);
      },
      {}, plan);
  if (result.failure) state.SkipWithError(result.failure->violation.actual.c_str());
  return static_cast<std::int64_t>(result.events);
}

void measure(benchmark::State& state, const Setup& setup, Duration tick = 1ns) {
  const PeakMemory memory(state);
  std::uint64_t seed = 0;
  std::int64_t events = 0;
  for ([[maybe_unused]] auto iteration : state) events += run_world(state, setup, seed++, tick);
  state.SetItemsProcessed(events);
}

// Passes each message on to a random other node, until the world has sent its share.
template <class M>
class Relay {
 public:
  Relay(Node& self, std::int64_t first, std::int64_t* unsent)
      : self_(self), peers_(self.peers()), unsent_(*unsent) {
    self.on<M>([this](const M& message) { pass(message); });
    for (std::int64_t i = 0; i < first; ++i) pass(M{});
  }

 private:
  void pass(const M& message) {
    if (--unsent_ >= 0) self_.send(peers_[self_.choose("peer", peers_.size())], message);
  }

  Node& self_;
  std::span<const Address> peers_;
  std::int64_t& unsent_;
};

template <class M = Ping>
void add_relays(World& world, int nodes, std::int64_t in_flight, std::int64_t deliveries) {
  std::int64_t* const unsent = &*world.keep<std::int64_t>(deliveries);
  for (int i = 0; i < nodes; ++i) {
    const std::int64_t first = in_flight / nodes + (i < in_flight % nodes ? 1 : 0);
    world.add_node<Relay<M>>("n" + std::to_string(i), first, unsent);
  }
}

void hold(benchmark::State& state) {
  measure(state,
          [&](World& world) { add_relays(world, hold_nodes, state.range(), hold_deliveries); });
}
BENCHMARK(hold)->Name("hold/derail")->Arg(64)->Arg(1024)->Arg(65536);

void add_echo(World& world, std::optional<Duration> timeout,
              const std::function<void(Node&)>& prepare_server = nullptr) {
  const Address server = world.add_node("server", [=](Node& self) {
    if (prepare_server) prepare_server(self);
    for (;;) {
      const auto [ping, from] = self.receive<Ping>();
      self.send(from, Pong{ping.number});
    }
  });
  world.add_node("client", [=](Node& self) {
    for (std::uint64_t number = 0; number < pingpong_messages / 2; ++number) {
      self.send(server, Ping{number});
      if (timeout) {
        self.receive<Pong>(*timeout);
      } else {
        self.receive<Pong>();
      }
    }
  });
}

void pingpong(benchmark::State& state) {
  measure(state, [](World& world) { add_echo(world, std::nullopt); });
}
BENCHMARK(pingpong)->Name("pingpong/derail");

void worlds(benchmark::State& state) {
  measure(state,
          [](World& world) { add_relays(world, world_nodes, world_in_flight, world_deliveries); });
  state.SetItemsProcessed(state.iterations());
}
BENCHMARK(worlds)->Name("worlds/derail");

// Shapes that have no peer figure, to show that nothing is made for the three above.

void many_nodes(benchmark::State& state) {
  const auto nodes = static_cast<int>(state.range());
  measure(state, [&](World& world) { add_relays(world, nodes, 1024, hold_deliveries); });
}
BENCHMARK(many_nodes)->Name("engine/nodes")->Arg(3)->Arg(300);

// The same relays as blocking tasks.
template <class M>
void task_relays(benchmark::State& state) {
  measure(state, [&](World& world) {
    std::int64_t* const unsent = &*world.keep<std::int64_t>(200'000);
    for (int i = 0; i < state.range(); ++i) {
      world.add_node("n" + std::to_string(i), [unsent](Node& self) {
        const std::span<const Address> peers = self.peers();
        for (M message{}; --*unsent >= 0; message = self.receive<M>().message) {
          self.send(peers[self.choose("peer", peers.size())], message);
        }
      });
    }
  });
}
BENCHMARK(task_relays<Ping>)->Name("engine/tasks")->Arg(3)->Arg(300);
BENCHMARK(task_relays<Page>)->Name("engine/tasks_with_4KiB_messages")->Arg(64);

void contended_lock(benchmark::State& state) {
  measure(state, [&](World& world) {
    world.add_node("n", [tasks = state.range()](Node& self) {
      Mutex mutex(self);
      std::int64_t turns = 200'000;
      for (std::int64_t i = 0; i < tasks; ++i) {
        self.spawn("worker", [&] {
          while (--turns >= 0) {
            const std::lock_guard lock(mutex);
            self.sleep(1ms);
          }
        });
      }
      self.serve();
    });
  });
}
BENCHMARK(contended_lock)->Name("engine/tasks_at_one_lock")->Arg(3)->Arg(300);

// The same echo, from a server whose other tasks wait for another type.
void idle_receivers(benchmark::State& state) {
  const auto add_idle_tasks = [tasks = state.range()](Node& self) {
    for (std::int64_t i = 0; i < tasks; ++i) self.spawn("idle", [&self] { self.receive<Page>(); });
  };
  measure(state, [&](World& world) { add_echo(world, std::nullopt, add_idle_tasks); });
}
BENCHMARK(idle_receivers)->Name("engine/tasks_waiting_for_another_type")->Arg(3)->Arg(1000);

void crashes(benchmark::State& state) {
  constexpr int lives = 10'000;
  measure(state, [](World& world) {
    world.add_node("n", [](Node& self) {
      const auto owned = std::make_unique<int>();  // So that there is a frame to clean up.
      benchmark::DoNotOptimize(owned.get());
      self.spawn("idle", [&self] { self.sleep(1h); });
      self.sleep(1ms);
      if (self.restarts() < lives) self.restart(1ms);
    });
  });
  state.SetItemsProcessed(state.iterations() * lives);
}
BENCHMARK(crashes)->Name("engine/crashes");

void large_messages(benchmark::State& state) {
  measure(state, [](World& world) { add_relays<Page>(world, hold_nodes, 64, 200'000); });
}
BENCHMARK(large_messages)->Name("engine/4KiB_messages");

void coarse_ticks(benchmark::State& state) {
  measure(state, [](World& world) { add_relays(world, hold_nodes, 1024, hold_deliveries); }, 1ms);
}
BENCHMARK(coarse_ticks)->Name("engine/1ms_ticks");

void cancelled_timeouts(benchmark::State& state) {
  measure(state, [&](World& world) { add_echo(world, std::chrono::milliseconds(state.range())); });
}
BENCHMARK(cancelled_timeouts)->Name("engine/cancelled_timeouts_ms")->Arg(50)->Arg(86'400'000);

// Each timer sets another, of any order of magnitude from a microsecond to a day.
class Timers {
 public:
  explicit Timers(Node& self) : self_(self) {
    for (int i = 0; i < 1024; ++i) set();
  }

 private:
  void set() {
    if (--left_ >= 0)
      self_.after("any", 1us * (1LL << self_.choose("size", 37)), [this] { set(); });
  }

  Node& self_;
  std::int64_t left_ = 1'000'000;
};

void mixed_delays(benchmark::State& state) {
  measure(state, [](World& world) { world.add_node<Timers>("n"); });
}
BENCHMARK(mixed_delays)->Name("engine/delays_from_1us_to_1d");

void store_calls(benchmark::State& state) {
  measure(state, [](World& world) {
    const auto counter = world.store<std::int64_t>("counter");
    for (const char* name : {"a", "b", "c"}) {
      world.add_node(name, [=](Node&) {
        for (int i = 0; i < 200'000; ++i) {
          benchmark::DoNotOptimize(counter.write("add", [](std::int64_t& sum) { return ++sum; }));
        }
      });
    }
  });
}
BENCHMARK(store_calls)->Name("engine/store_calls");

}  // namespace
}  // namespace derail::bench
