// Whole scenarios with all laws and faults on. Items are events. `campaign/` is what `derail run`
// itself reports, and `scenario/` compares shapes of one scenario inside this process.

#include <derail/sim/campaign/internal/store.hpp>
#include <derail/sim/search/strategy.hpp>
#include <derail/sim/world/scenario.hpp>

#include "derail_process.hpp"
#include "peak_memory.hpp"

#include <benchmark/benchmark.h>

#include <string>

namespace derail::bench {
namespace {

struct ScenarioSizes {
  std::string scenario;
  Settings few_nodes, many_nodes;
  std::uint64_t seeds_for_many;
};

// Runs differ widely, so every iteration takes the same seeds, and enough of them.
void add_scenario_benchmark(const std::string& scenario, const std::string& shape,
                            const Settings& settings, std::uint64_t seeds) {
  const auto run = [=](benchmark::State& state) {
    const PeakMemory memory(state);
    const Setup& setup = registered_scenarios().find(scenario).setup;
    std::int64_t events = 0;
    for ([[maybe_unused]] auto iteration : state) {
      for (std::uint64_t seed = 0; seed < seeds; ++seed) {
        const RunResult result = run_seed(setup, settings, find_strategy(), seed);
        if (result.failure) return state.SkipWithError(result.failure->law.c_str());
        events += static_cast<std::int64_t>(result.events);
      }
    }
    state.SetItemsProcessed(events);
  };
  benchmark::RegisterBenchmark(("scenario/" + scenario + "/" + shape).c_str(), run);
}

void add_campaign_benchmark(const std::string& scenario, const std::string& storage,
                            std::uint64_t seeds) {
  const std::string line =
      fmt::format("run {} --seeds {} --jobs 1 --out campaign{}", scenario, seeds,
                  scenario == "broadcast" ? "" : " --set storage=" + storage);
  const auto run = [=](benchmark::State& state) {
    const std::string folder = commands::workplace().path("campaign");
    std::int64_t events = 0;
    try {
      for ([[maybe_unused]] auto iteration : state) {
        std::filesystem::remove_all(folder);
        commands::run_derail(line, commands::held);
        const auto records = campaign::Store(folder, campaign::Store::Access::read).load_all();
        const campaign::Totals& totals = records.at(0).shards.at(0).targets.at(0).results.totals;
        state.SetIterationTime(totals.cpu.count());
        events += static_cast<std::int64_t>(totals.events);
      }
    } catch (const std::exception& error) {
      state.SkipWithError(error.what());
    }
    state.SetItemsProcessed(events);
  };
  benchmark::RegisterBenchmark(("campaign/" + scenario + "/" + storage).c_str(), run)
      ->UseManualTime();
}

void add_scenario_benchmarks(const ScenarioSizes& sizes, const std::string& storage) {
  const auto add = [&](const std::string& shape, Settings settings, std::uint64_t seeds) {
    if (sizes.scenario != "broadcast") settings.emplace("storage", storage);
    add_scenario_benchmark(sizes.scenario, storage + shape, settings, seeds);
  };
  const std::uint64_t usual_seeds = storage == "memory" ? 500 : 100;
  // A new process starts with cold caches, so this takes more seeds.
  add_campaign_benchmark(sizes.scenario, storage, 4 * usual_seeds);
  add("", {}, usual_seeds);
  add("/10s", {{"duration", "10s"}}, usual_seeds / 10);
  add("/100s", {{"duration", "100s"}}, usual_seeds / 25);
  if (storage != "memory") return;
  add("/few_nodes", sizes.few_nodes, usual_seeds);
  add("/many_nodes", sizes.many_nodes, sizes.seeds_for_many);
}

[[maybe_unused]] const bool scenario_benchmarks = [] {
  const std::initializer_list<ScenarioSizes> all{
      {"broadcast",
       {{"stations", "3"}},
       {{"stations", "300"}, {"duration", "100ms"}, {"event_gap", "1s"}},
       2},
      {"failover", {{"computes", "1"}, {"routers", "2"}}, {{"computes", "300"}}, 10},
      {"pubsub", {{"publishers", "1"}, {"subscribers", "1"}}, {{"subscribers", "300"}}, 10},
      {"feed", {{"writers", "1"}}, {{"writers", "300"}}, 10},
      {"sinks", {{"workers", "2"}, {"sinks", "1"}}, {{"workers", "300"}}, 10},
      {"pipeline", {{"stations", "3"}}, {{"stations", "30"}, {"duration", "300ms"}}, 10}};
  for (const ScenarioSizes& sizes : all) {
    add_scenario_benchmarks(sizes, "memory");
    if (sizes.scenario != "broadcast") add_scenario_benchmarks(sizes, "disk");
  }
  return true;
}();

}  // namespace
}  // namespace derail::bench
