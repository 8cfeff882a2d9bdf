// Programs as nodes. Times are the CPU time of derail and of the programs together, and
// `peak_bytes` is derail's own memory.

#include <derail/sim/case/target.hpp>
#include <derail/sim/sim.hpp>

#include "cpu_time.hpp"
#include "peak_memory.hpp"

#include <benchmark/benchmark.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <functional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace derail::bench::programs {
namespace {

/// `work` gives the number of items that it did. `prepare` is not timed.
void add_timed(
    const std::string& name, const std::function<std::uint64_t(benchmark::State&)>& work,
    const std::function<void()>& prepare = [] {}) {
  const auto measure = [=](benchmark::State& state) {
    try {
      prepare();
      const PeakMemory memory(state);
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

RunResult run_soundly(const Setup& setup, Settings settings = {}) {
  settings.emplace("faults", "off");
  RunResult result = run_seed(setup, settings, find_strategy(), 0);
  if (result.failure) throw std::runtime_error(result.failure->law);
  return result;
}

// The items are intercepted calls. dd reads and writes once for each byte.
std::uint64_t make_calls(benchmark::State& /*state*/) {
  const auto setup = [](World& world) {
    world.add_program("dd", {.command = {"dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=50k"},
                             .start = ProgramStart::healed});
  };
  return run_soundly(setup).system_calls;
}

// It runs a function of loads.py once, as a check.
void add_load(const std::string& name, std::uint64_t items, const std::vector<std::string>& call) {
  const std::vector<std::string> python{"/usr/bin/python3", "-S", "{here}/loads.py"};
  const auto setup = [=](World& world) {
    const auto add = [&](const std::string& node, std::span<const std::string> words,
                         ProgramStart start) {
      ProgramOptions options{.command = python, .start = start, .here = BENCH_FOLDER};
      options.command.insert(options.command.end(), words.begin(), words.end());
      world.add_program(node, options);
    };
    if (call.front() == "send") add("sink", {{"sink"}}, ProgramStart::at_once);
    add("load", call, ProgramStart::healed);
  };
  add_timed(name, [=](benchmark::State& /*state*/) {
    run_soundly(setup, {{"duration", "10ms"}, {"settle", "5m"}});
    return items;
  });
}

// The items are intercepted calls, so these show whether a call costs more in a larger run.
void add_queue(const std::string& name, int clients, const Settings& settings) {
  const auto setup = [=](World& world) {
    world.add_program("server", {.command = {"beanstalkd", "-b", "/data", "-f", "0"}});
    world.add_program("client",
                      {.command = {"/usr/bin/python3", "{here}/beanstalkd_client.py", "server"},
                       .count = clients,
                       .workload = "queue",
                       .spare = true,
                       .here = SYSTEMS_FOLDER "/beanstalkd"});
  };
  // A search pays for the clients' first start only once.
  add_timed(
      name, [=](benchmark::State& /*state*/) { return run_soundly(setup, settings).system_calls; },
      [=] { run_soundly(setup, {{"duration", "1ms"}}); });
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

  add_queue("nodes/3", 2, {{"duration", "5s"}});
  add_queue("nodes/30", 29, {{"duration", "5s"}});
  add_queue("nodes/60", 59, {{"duration", "5s"}});
  add_queue("long_run", 2, {{"duration", "10m"}, {"requests", "4000"}});
  // The items are writes, mebibytes, mebibytes, and then commits.
  add_load("connection/tiny_writes", 20'000, {"send", "1", "20000"});
  add_load("connection/huge_write", 128, {"send", std::to_string(128 << 20), "1"});
  add_load("file/128MiB", 128, {"read_back", "128"});
  add_load("read_map/1MiB", 2000, {"read_map", "1", "2000"});
  add_load("read_map/32MiB", 200, {"read_map", "32", "200"});
  add_load("write_map/1MiB", 1000, {"write_map", "1", "1000"});
  add_load("write_map/32MiB", 50, {"write_map", "32", "50"});
  return true;
}();

}  // namespace
}  // namespace derail::bench::programs
