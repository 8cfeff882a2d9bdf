// The same workloads on ns-3's bare event queue, with its fastest scheduler. It has no nodes,
// decisions, faults, digest or tasks here: only callbacks at random times.

#include <derail/sim/engine/dice.hpp>

#include "engine_workloads.hpp"

#include <benchmark/benchmark.h>
#include <ns3/object-factory.h>
#include <ns3/simulator.h>

namespace derail::bench {
namespace {

class Relays {
 public:
  Relays(std::uint64_t seed, int nodes, std::int64_t deliveries)
      : dice_(seed), nodes_(nodes), unsent_(deliveries) {}

  std::int64_t run(std::int64_t in_flight) {
    ns3::ObjectFactory scheduler;
    scheduler.SetTypeId("ns3::PriorityQueueScheduler");
    ns3::Simulator::SetScheduler(scheduler);
    for (std::int64_t i = 0; i < in_flight; ++i) pass(i % nodes_);
    ns3::Simulator::Run();
    ns3::Simulator::Destroy();
    return delivered_;
  }

 private:
  void pass(std::uint64_t from) {
    if (--unsent_ < 0) return;
    std::uint64_t to = nodes_ == 2 ? 0 : dice_.below(nodes_ - 1);
    to += to >= from ? 1 : 0;
    const auto delay = ns3::TimeStep(1'000'000 + dice_.below(9'000'001));
    ns3::Simulator::Schedule(delay, &Relays::deliver, this, to);
  }

  void deliver(std::uint64_t node) {
    ++delivered_;
    pass(node);
  }

  Dice dice_;
  std::uint64_t nodes_;
  std::int64_t unsent_;
  std::int64_t delivered_ = 0;
};

void measure(benchmark::State& state, int nodes, std::int64_t in_flight, std::int64_t deliveries) {
  std::uint64_t seed = 0;
  std::int64_t delivered = 0;
  for ([[maybe_unused]] auto iteration : state) {
    delivered += Relays(seed++, nodes, deliveries).run(in_flight);
  }
  state.SetItemsProcessed(delivered);
}

void hold(benchmark::State& state) { measure(state, hold_nodes, state.range(), hold_deliveries); }
BENCHMARK(hold)->Name("hold/ns3")->Arg(64)->Arg(1024)->Arg(65536);

void pingpong(benchmark::State& state) { measure(state, 2, 1, pingpong_messages); }
BENCHMARK(pingpong)->Name("pingpong/ns3");

void worlds(benchmark::State& state) {
  measure(state, world_nodes, world_in_flight, world_deliveries);
  state.SetItemsProcessed(state.iterations());
}
BENCHMARK(worlds)->Name("worlds/ns3");

}  // namespace
}  // namespace derail::bench
