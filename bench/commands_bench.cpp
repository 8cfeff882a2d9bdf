// The commands, as processes of the derail program. Times are the CPU time of all their processes,
// and `peak_bytes` is the memory of the largest.

#include <derail/sim/campaign/internal/store.hpp>

#include "derail_process.hpp"

#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <string>

namespace derail::bench::commands {
namespace {

namespace fs = std::filesystem;
using campaign::Store;

/// The record of a real campaign, with one cause of failure, in the folder `found`.
const campaign::CampaignRecord& found_campaign() {
  static const campaign::CampaignRecord record = [] {
    run_derail("run --bug never_stale --seeds 1 --jobs 1 --out found", law_broke);
    return Store(workplace().path("found"), Store::Access::read).load_all().front();
  }();
  return record;
}

std::string found_case() {
  return "found/" + found_campaign().shards.front().targets.front().results.causes.at(0).case_path;
}

/// A case whose bug has been fixed. It holds, and so a replay searches around it.
std::string fixed_case() {
  std::ifstream failing(BENCH_FOLDER "/../scenarios/cases/pipeline/cursor_before_publish.toml");
  std::ofstream fixed(workplace().path("fixed.toml"));
  for (std::string line; std::getline(failing, line);) {
    if (!line.starts_with("bug =")) fixed << line << '\n';
  }
  return "fixed.toml";
}

/// Copies of the found campaign, as its shards or as one for each day. Gives their folders' names.
std::string copies(const std::string& kind, std::uint64_t count) {
  std::string names;
  for (std::uint64_t i = 0; i < count; ++i) {
    const std::string name = fmt::format("{}-{}-of-{}", kind, i, count);
    names += " " + name;
    if (fs::exists(workplace().path(name))) continue;
    campaign::CampaignRecord copy = found_campaign();
    campaign::ShardRecord& shard = copy.shards.front();
    shard.id = name;
    if (kind == "shard") shard.share = {i, count};
    if (kind == "night") shard.started -= std::chrono::days(i);
    Store(workplace().path(name), Store::Access::write).save(copy);
    fs::create_directory_symlink("../found/cases", workplace().path(name + "/cases"));
  }
  return names;
}

/// `make_line` may prepare files, which is not timed. What the command writes to `out` is removed.
void add_command(const std::string& name, int status,
                 const std::function<std::string()>& make_line) {
  const auto measure = [=](benchmark::State& state) {
    try {
      const std::string line = make_line();
      std::uint64_t peak = 0;
      for ([[maybe_unused]] auto iteration : state) {
        const detail::Usage used = run_derail(line, status);
        state.SetIterationTime(campaign::Seconds(used.cpu).count());
        peak = std::max(peak, used.peak_memory);
        fs::remove_all(workplace().path("out"));
      }
      state.counters["peak_bytes"] = static_cast<double>(peak);
    } catch (const std::exception& error) {
      state.SkipWithError(error.what());
    }
  };
  benchmark::RegisterBenchmark(("command/" + name).c_str(), measure)
      ->UseManualTime()
      ->Unit(benchmark::kMillisecond);
}

void add_command(const std::string& name, int status, const std::string& line) {
  add_command(name, status, [=] { return line; });
}

[[maybe_unused]] const bool registered = [] {
  add_command("list", held, "list");
  add_command("run/one_seed", held, "run broadcast --seeds 1 --jobs 1 --out out");
  add_command("run/short_runs", held,
              "run broadcast --seeds 5000 --set duration=1ms --jobs 1 --out out");

  const std::string find_and_shrink =
      "run --bug cursor_before_publish --seeds 100 --fail-fast --jobs 1 --out out";
  add_command("shrink/usual", law_broke, find_and_shrink);
  add_command("shrink/10s", law_broke, find_and_shrink + " --set duration=10s");
  add_command("shrink/100s", law_broke, find_and_shrink + " --set duration=100s");

  add_command("replay/case", law_broke, [] { return "replay " + found_case(); });
  add_command("replay/search_around", held, [] { return "replay " + fixed_case(); });
  // The run holds, since a failure would cut it short.
  for (const std::string length : {"1s", "100s"}) {
    const std::string replay = "replay broadcast --seed 0 --set duration=" + length;
    add_command("replay/trace/" + length, held, replay + " --trace");
    add_command("replay/jsonl/" + length, held, replay + " --jsonl out/trace.jsonl");
    add_command("replay/html/" + length, held, replay + " --html out/page.html");
  }

  for (const std::uint64_t shards : {16, 256}) {
    add_command(fmt::format("merge/{}", shards), law_broke,
                [=] { return "merge --out out" + copies("shard", shards); });
  }
  for (const std::uint64_t nights : {7, 365}) {
    add_command(fmt::format("report/{}", nights), held,
                [=] { return "report --out out/index.html" + copies("night", nights); });
  }
  return true;
}();

}  // namespace
}  // namespace derail::bench::commands
