// Programs as nodes. Times are the CPU time of derail and of the programs together.

#include <derail/sim/case/target.hpp>
#include <derail/sim/isolation/internal/usage.hpp>
#include <derail/sim/sim.hpp>

#include <benchmark/benchmark.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <functional>
#include <stdexcept>
#include <string>

namespace derail::bench::programs {
namespace {

using Seconds = std::chrono::duration<double>;

Seconds cpu_time() { return detail::usage_of().cpu + detail::usage_of(RUSAGE_CHILDREN).cpu; }

/// `work` gives the number of items that it did.
void add_timed(const std::string& name,
               const std::function<std::uint64_t(benchmark::State&)>& work) {
  const auto measure = [=](benchmark::State& state) {
    try {
      std::uint64_t items = 0;
      for ([[maybe_unused]] auto iteration : state) {
        const Seconds before = cpu_time();
        items += work(state);
        state.SetIterationTime((cpu_time() - before).count());
      }
      state.SetItemsProcessed(static_cast<std::int64_t>(items));
    } catch (const std::exception& error) {
      state.SkipWithError(error.what());
    }
  };
  benchmark::RegisterBenchmark(("program/" + name).c_str(), measure)
      ->UseManualTime()
      ->Unit(benchmark::kMillisecond);
}

// The items are intercepted calls. dd reads and writes once for each byte.
std::uint64_t make_calls(benchmark::State& /*state*/) {
  const auto setup = [](World& world) {
    world.add_program("dd", {.command = {"dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=50k"},
                             .start = ProgramStart::healed});
  };
  const RunResult result = run_seed(setup, {{"faults", "off"}}, find_strategy(), 0);
  if (result.failure) throw std::runtime_error(result.failure->law);
  return result.system_calls;
}

// The items are runs, with all faults on. A run that breaks a law counts too, since these servers
// have real faults. The same programs on a real clock would take at least the simulated time.
void add_world(const std::string& name, const std::string& file, std::uint64_t seeds) {
  add_timed(name, [=](benchmark::State& state) {
    const TargetRequest request{{SYSTEMS_FOLDER "/" + file}, {"disk.failed_sync=keeps"}};
    const Target target = resolve_targets(registered_scenarios(), request).front();
    const Seconds before = cpu_time();
    Seconds simulated{};
    for (std::uint64_t seed = 0; seed < seeds; ++seed) {
      simulated += run_seed(target.setup(), target.settings, *target.strategy, seed).simulated;
    }
    state.counters["times_real_time"] = simulated / (cpu_time() - before);
    return seeds;
  });
}

// This is the yardstick for a world with Python clients.
std::uint64_t start_python(benchmark::State& /*state*/) {
  std::string program = "/usr/bin/python3", option = "-cpass";
  const std::array<char*, 3> arguments{program.data(), option.data(), nullptr};
  pid_t python = 0;
  int status = 0;
  if (posix_spawn(&python, program.c_str(), nullptr, nullptr, arguments.data(), environ) != 0 ||
      waitpid(python, &status, 0) != python || status != 0) {
    throw std::runtime_error("cannot run " + program);
  }
  return 1;
}

[[maybe_unused]] const bool registered = [] {
  add_timed("call", make_calls);
  add_world("beanstalkd/derail", "beanstalkd/beanstalkd-safe.toml", 20);
  add_timed("beanstalkd/python_start", start_python);
  add_world("redis", "redis/redis-safe.toml", 10);
  add_world("jetstream_cluster", "jetstream/jetstream-cluster.toml", 5);
  add_world("etcd_cluster", "etcd/etcd-safe.toml", 5);
  return true;
}();

}  // namespace
}  // namespace derail::bench::programs
