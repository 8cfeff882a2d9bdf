// Connections between C++ nodes, with no faults. program_bench.cpp has those of programs.

#include <derail/sim/sim.hpp>

#include "peak_memory.hpp"

#include <benchmark/benchmark.h>

namespace derail::bench::connections {
namespace {

constexpr std::uint16_t port = 9;

/// Each writer has a connection of its own to one reader, which takes each write as one message.
/// The items are writes.
void stream(benchmark::State& state) {
  const auto size = static_cast<std::size_t>(state.range(0));
  const std::int64_t writes = state.range(1), writers = state.range(2);
  std::int64_t arrived = 0;
  const auto setup = [&](World& world) {
    world.fault_phase(1h, 1h);
    world.step_budget(100'000'000);
    const Address reader = world.add_node("reader", [&](Node& self) {
      const Listener listener = self.listen(port).value();
      for (std::int64_t accepted = 0; accepted < writers; ++accepted) {
        self.spawn("read", [&, connection = listener.accept().value()] {
          while (connection.read_exactly(size)) ++arrived;
        });
      }
    });
    world.add_node("writer", [&, reader](Node& self) {
      for (std::int64_t started = 0; started < writers; ++started) {
        self.spawn("write", [&, connection = self.connect(reader, port).value()] {
          const std::string bytes(size, 'x');
          for (std::int64_t done = 0; done < writes && connection.write(bytes); ++done) continue;
        });
      }
    });
  };
  const PeakMemory memory(state);
  for ([[maybe_unused]] auto iteration : state) simulate(setup, {}, Plan());
  if (arrived != state.iterations() * writes * writers) state.SkipWithError("a write was lost");
  state.SetItemsProcessed(arrived);
  state.SetBytesProcessed(arrived * state.range(0));
}

BENCHMARK(stream)
    ->Name("connection")
    ->ArgNames({"bytes", "writes", "writers"})
    ->Args({1, 1'000'000, 1})
    ->Args({100, 100, 1'000})
    ->Args({64 << 20, 2, 1})
    ->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace derail::bench::connections
