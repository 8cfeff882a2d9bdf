// Whole runs on the simulated disk.

#include <derail/model/projector/sqlite.hpp>
#include <derail/sim/sim.hpp>

#include <benchmark/benchmark.h>

namespace derail::bench {
namespace {

// With no faults. Items are runs at size 0, and else writes.
void measure_node(benchmark::State& state, void (*main)(Node&, std::int64_t)) {
  const std::int64_t writes = state.range(0);
  std::uint64_t seed = 0;
  double calls = 0;
  for ([[maybe_unused]] auto iteration : state) {
    const RunResult result = simulate(
        [&](World& world) {
          world.fault_phase(1h, 1h);
          world.step_budget(100'000'000);
          world.add_node("app", main, writes);
        },
        {}, Plan{.seed = seed++});
    if (result.failure) state.SkipWithError(result.failure->violation.actual.c_str());
    calls += static_cast<double>(result.events);
  }
  state.SetItemsProcessed(state.iterations() * std::max<std::int64_t>(writes, 1));
  state.counters["calls"] = {calls, benchmark::Counter::kAvgIterations};
}

void disk_append_and_sync(benchmark::State& state) {
  measure_node(state, [](Node& self, std::int64_t writes) {
    const File file = self.disk().create("log").value();
    const std::string record(100, 'x');
    for (std::int64_t i = 0; i < writes; ++i) {
      if (!file.append(record) || !file.sync()) throw std::runtime_error("a write failed");
    }
  });
}
BENCHMARK(disk_append_and_sync)->Arg(0)->Arg(100)->Arg(100'000);

// Items are power cuts, each after one unsynced write, beside so many other files.
void disk_power_cuts(benchmark::State& state) {
  const auto setup = [&](World& world) {
    world.fault_phase(1h, 1h);
    const Disk disk = world.disk("app", {.power_cuts = PowerCuts::all});
    disk.put("log", "");
    for (std::int64_t i = 0; i < state.range(); ++i) disk.put(std::to_string(i), "old");
    world.add_node("app", [](Node& self) {
      const File log = self.disk().open("log").value();
      if (!log.append("new")) throw std::runtime_error("a write failed");
    });
  };
  std::string script = "at 100ms restart app";
  for (int cut = 2; cut <= 10'000; ++cut) script += fmt::format("; at {}00ms restart app", cut);
  std::uint64_t cuts = 0;
  for ([[maybe_unused]] auto iteration : state) {
    const RunResult result = simulate(setup, {{"script", script}}, Plan{});
    if (result.failure) state.SkipWithError(result.failure->violation.actual.c_str());
    cuts += result.faults[Fault::crash];
  }
  state.SetItemsProcessed(static_cast<std::int64_t>(cuts));
}
BENCHMARK(disk_power_cuts)->Arg(10)->Arg(10'000);

void disk_sqlite_hot_store(benchmark::State& state) {
  measure_node(state, [](Node&, std::int64_t writes) {
    const auto store = projector::SqliteHotStore::open("hot.db").value();
    for (std::int64_t i = 0; i < writes; ++i) {
      benchmark::DoNotOptimize(store->put(projector::RowId{i}, {"key", "value"}).value());
    }
  });
}
BENCHMARK(disk_sqlite_hot_store)->Arg(0)->Arg(20)->Arg(10'000);

}  // namespace
}  // namespace derail::bench
