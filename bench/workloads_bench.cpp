#include <derail/laws/workloads/recording.hpp>

#include "../tests/laws/workloads/long_histories.hpp"
#include "peak_memory.hpp"

#include <benchmark/benchmark.h>

#include <filesystem>
#include <fstream>

namespace derail::workloads {
namespace {

std::filesystem::path jepsen_folder() { return VECTORS_FOLDER "/jepsen-etcd"; }

/// An item is one recording, which is opened, read, judged and, if it breaks a law, explained.
void judge_jepsen(benchmark::State& state) {
  std::int64_t recordings = 0;
  for ([[maybe_unused]] auto iteration : state) {
    for (const auto& entry : std::filesystem::directory_iterator(jepsen_folder())) {
      std::ifstream file(entry.path());
      const std::string name = entry.path().filename();
      const RecordingResult result = judge_recording("kv", file, name);
      if (result.failure.has_value() != name.ends_with("-breaks.jsonl") ||
          !result.proved_nothing.empty()) {
        return state.SkipWithError("a verdict is wrong");
      }
      ++recordings;
    }
  }
  state.SetItemsProcessed(recordings);
}

// The recordings are not part of the project, and a skipped benchmark would count as a failure.
[[maybe_unused]] const bool has_jepsen =
    exists(jepsen_folder()) &&
    benchmark::RegisterBenchmark("workloads/kv/jepsen-etcd", judge_jepsen) != nullptr;

/// An item is one operation of a sound history with unique values, of which 5% are in doubt.
template <auto make>
void judge_long(benchmark::State& state) {
  const auto history = make({.operations = static_cast<std::size_t>(state.range(1)),
                             .clients = static_cast<std::size_t>(state.range(0)),
                             .in_doubt = percent(5)});
  const bench::PeakMemory memory(state);
  for ([[maybe_unused]] auto iteration : state) {
    const Assessment found = assess(history);
    if (found.contradiction || !found.undecided.empty()) {
      return state.SkipWithError("a sound history did not hold");
    }
  }
  state.SetItemsProcessed(state.iterations() * state.range(1));
}

BENCHMARK(judge_long<toy::long_kv_history>)
    ->Name("workloads/kv")
    ->ArgsProduct({{5, 50}, {10'000, 1'000'000}});
BENCHMARK(judge_long<toy::long_log_history>)
    ->Name("workloads/log")
    ->ArgsProduct({{50}, {10'000, 1'000'000}});

}  // namespace
}  // namespace derail::workloads
