// Runs of programs under derail, beside the same runs with real processes on loopback in real time.
// Both sides have the same requests, crashes and pauses, at the same times. Other faults are off,
// since loopback has none of them.

#include <derail/sim/case/target.hpp>
#include <derail/sim/isolation/internal/system.hpp>
#include <derail/sim/sim.hpp>

#include "cpu_time.hpp"

#include <benchmark/benchmark.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <sys/mman.h>

#include <cstdio>
#include <fstream>
#include <sstream>

namespace derail::bench::loopback {
namespace {

/// The sums of some runs.
struct Cost {
  Seconds wall{}, cpu{};
  double successes = 0;
};

/// Gives what loopback.py needs to repeat the run, and counts the requests that succeed.
nlohmann::json script_of(const Target& target, std::uint64_t seed, Cost& cost) {
  nlohmann::json script;
  const auto on_step = [&](const Step& step) {
    const auto add = [&](std::string_view action) {
      script[step.node].push_back({Seconds(step.time - Time()).count(), action});
    };
    using enum StepKind;
    if (step.kind == start || step.kind == crash || step.kind == pause || step.kind == resume) {
      add(name_of(step.kind));
    } else if (!step.recorded.empty()) {
      const nlohmann::json line = nlohmann::json::parse(step.recorded);
      if (line.contains("op")) add(step.recorded);
      if (line.contains("ok")) ++cost.successes;
    }
  };
  run_seed(target.setup(), target.settings, *target.strategy, seed, {.on_step = on_step});
  return script;
}

Cost repeat_natively(const std::string& world, const nlohmann::json& scripts) {
  const detail::Descriptor file = detail::owned(memfd_create("scripts", 0), "cannot make a file");
  const std::string path = fmt::format("/proc/self/fd/{}", file.get());
  std::ofstream(path) << scripts;
  const std::string command =
      fmt::format("exec /usr/bin/python3 {} {} {}", shell_quoted(BENCH_FOLDER "/loopback.py"),
                  shell_quoted(world), path);
  std::FILE* const output = popen(command.c_str(), "r");  // NOLINT(bugprone-command-processor)
  std::array<char, 256> line{};
  const bool has_line = output != nullptr && std::fgets(line.data(), line.size(), output);
  if (output == nullptr || pclose(output) != 0 || !has_line) {
    throw std::runtime_error("loopback.py failed");
  }
  double wall = 0, cpu = 0, successes = 0;
  std::istringstream(line.data()) >> wall >> cpu >> successes;
  return {Seconds(wall), Seconds(cpu), successes};
}

void compare(benchmark::State& state, const std::string& world, std::uint64_t seeds) try {
  const TargetRequest request{{world}, {"faults=off", "faults.crash=2", "faults.pause=1"}};
  const Target target = resolve_targets(registered_scenarios(), request).front();
  Cost own;
  nlohmann::json scripts;
  for (std::uint64_t seed = 0; seed < seeds; ++seed) scripts += script_of(target, seed, own);

  for ([[maybe_unused]] auto iteration : state) {
    const Seconds wall_before = detail::wall_clock(), cpu_before = cpu_time();
    for (std::uint64_t seed = 0; seed < seeds; ++seed) {
      run_seed(target.setup(), target.settings, *target.strategy, seed);
    }
    own.wall = detail::wall_clock() - wall_before;
    own.cpu = cpu_time() - cpu_before;
    state.SetIterationTime(own.cpu.count());
  }
  state.SetItemsProcessed(static_cast<std::int64_t>(seeds));

  const Cost native = repeat_natively(world, scripts);
  if (native.successes < own.successes / 2) {
    throw std::runtime_error("too few native requests succeeded for the work to be the same");
  }
  const auto runs = static_cast<double>(seeds);
  for (const auto& [side, cost] : {std::pair("derail", own), std::pair("native", native)}) {
    state.counters[fmt::format("{}_runs_an_hour", side)] = runs * (1h / cost.wall);
    state.counters[fmt::format("{}_cpu_seconds", side)] = cost.cpu.count() / runs;
    state.counters[fmt::format("{}_successes", side)] = cost.successes / runs;
  }
  state.counters["times_the_runs"] = native.wall / own.wall;
  state.counters["times_the_cpu"] = own.cpu / native.cpu;
} catch (const std::exception& error) {
  state.SkipWithError(error.what());
}

// The native side waits out its script, so repeating it would take long and tell nothing new.
void add_comparison(const std::string& name, const std::string& file, std::uint64_t seeds) {
  benchmark::RegisterBenchmark(("loopback/" + name).c_str(), compare, SYSTEMS_FOLDER "/" + file,
                               seeds)
      ->Iterations(1)
      ->Repetitions(1)
      ->UseManualTime()
      ->Unit(benchmark::kMillisecond);
}

[[maybe_unused]] const bool registered = [] {
  add_comparison("beanstalkd", "beanstalkd/beanstalkd-safe.toml", 20);
  add_comparison("etcd_cluster", "etcd/etcd-safe.toml", 5);
  return true;
}();

}  // namespace
}  // namespace derail::bench::loopback
