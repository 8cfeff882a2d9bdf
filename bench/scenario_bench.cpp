// Whole scenarios with all laws on, run as a campaign runs them.

#include <derail/sim/search/strategy.hpp>
#include <derail/sim/world/scenario.hpp>

#include <benchmark/benchmark.h>

#include <string>

namespace derail::bench {
namespace {

void add_scenario_benchmark(const std::string& scenario, const std::string& shape,
                            const Settings& settings) {
  const auto run = [=](benchmark::State& state) {
    const Setup& setup = registered_scenarios().find(scenario).setup;
    std::uint64_t seed = 0;
    std::int64_t events = 0;
    for ([[maybe_unused]] auto iteration : state) {
      const RunResult result = run_seed(setup, settings, find_strategy(), seed++);
      if (result.failure) return state.SkipWithError(result.failure->law.c_str());
      events += static_cast<std::int64_t>(result.events);
    }
    state.SetItemsProcessed(events);
  };
  benchmark::RegisterBenchmark(("scenario/" + scenario + "/" + shape).c_str(), run);
}

[[maybe_unused]] const bool scenario_benchmarks = [] {
  const std::initializer_list<std::pair<std::string, Settings>> large{
      {"broadcast", {{"stations", "300"}, {"duration", "100ms"}, {"event_gap", "1s"}}},
      {"failover", {{"computes", "300"}}},
      {"pubsub", {{"subscribers", "300"}}},
      {"feed", {{"writers", "300"}}},
      {"sinks", {{"workers", "300"}}},
      {"pipeline", {{"stations", "30"}, {"duration", "300ms"}}}};
  for (const auto& [scenario, many_nodes] : large) {
    const auto in_memory = [](Settings settings) {
      settings.emplace("storage", "memory");
      return settings;
    };
    add_scenario_benchmark(scenario, "memory", in_memory({}));
    add_scenario_benchmark(scenario, "10s", in_memory({{"duration", "10s"}}));
    add_scenario_benchmark(scenario, "100s", in_memory({{"duration", "100s"}}));
    add_scenario_benchmark(scenario, "many_nodes", in_memory(many_nodes));
    if (scenario != "broadcast") add_scenario_benchmark(scenario, "disk", {{"storage", "disk"}});
  }
  return true;
}();

}  // namespace
}  // namespace derail::bench
