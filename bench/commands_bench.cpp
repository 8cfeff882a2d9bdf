// The commands, as processes of the derail program. Times are the CPU time of all their processes,
// and `peak_bytes` is the memory of the largest.

#include <derail/sim/campaign/internal/store.hpp>
#include <derail/sim/engine/text.hpp>
#include <derail/sim/isolation/internal/system.hpp>
#include <derail/sim/isolation/internal/usage.hpp>

#include <benchmark/benchmark.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

namespace derail::bench::commands {
namespace {

namespace fs = std::filesystem;
using campaign::Store;
using detail::checked;

constexpr int held = 0, law_broke = 1;

/// Where the commands run. It is removed at exit.
class Workplace {
 public:
  Workplace() { checked(mkdtemp(folder_.data()) == nullptr ? -1 : 0, "cannot make " + folder_); }
  Workplace(const Workplace&) = delete;
  Workplace& operator=(const Workplace&) = delete;
  ~Workplace() {
    std::error_code ignored;
    fs::remove_all(folder_, ignored);
  }

  [[nodiscard]] std::string path(const std::string& name) const { return folder_ + "/" + name; }

 private:
  std::string folder_ = fs::temp_directory_path() / "derail-bench-XXXXXX";
};

const Workplace& workplace() {
  static const Workplace one;
  return one;
}

// A process starts with the peak memory of the one that started it. So `setsid`, which is small,
// starts the command and exits, and this process adopts it.
detail::Usage run_derail(const std::string& line, int expected_status) {
  std::vector<std::string> words{"setsid", "--fork",
                                 fs::read_symlink("/proc/self/exe").replace_filename("derail")};
  for (const std::string_view word : split(line, " ")) words.emplace_back(word);
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, workplace().path("").c_str());
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "log", O_WRONLY | O_CREAT | O_TRUNC,
                                   0666);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  pid_t starter = 0;
  const int error = posix_spawnp(&starter, "setsid", &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error == 0) waitpid(starter, nullptr, 0);
  prctl(PR_SET_CHILD_SUBREAPER, 0);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start setsid");

  int status = 0;
  rusage used{};
  checked(wait4(-1, &status, 0, &used), "cannot wait for derail");
  if (!WIFEXITED(status) || WEXITSTATUS(status) != expected_status) {
    throw std::runtime_error(
        fmt::format("`derail {:.60}` did not exit with {}", line, expected_status));
  }
  return detail::Usage::of(used);
}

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
  const std::string failing = "replay broadcast --bug scan_once --seed 0";
  for (const std::string length : {"1s", "100s"}) {
    const std::string replay = fmt::format("{} --set duration={}", failing, length);
    add_command("replay/trace/" + length, law_broke, replay + " --trace");
    add_command("replay/jsonl/" + length, law_broke, replay + " --jsonl out/trace.jsonl");
    add_command("replay/html/" + length, law_broke, replay + " --html out/page.html");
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
