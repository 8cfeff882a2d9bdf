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

template <class Workload>
HistoryOf<Workload> history_of(const toy::HistoryShape& shape, const auto& ask, const auto& apply) {
  Dice dice(0);
  return toy::random_history<typename Workload::Request, typename Workload::Reply>(
      dice, shape, [&](const auto& history) { return ask(dice, history.size() + 1); }, apply);
}

HistoryOf<Queue> queue_history(const toy::HistoryShape& shape) {
  toy::System<Queue> system(toy::Bug::none);
  const auto ask = [](Dice& dice, Value unique) {
    return dice.below(3) == 0 ? Queue::Request(Queue::Push{unique}) : Queue::Take{};
  };
  return history_of<Queue>(shape, ask, [&](const Queue::Request& request, std::size_t client) {
    return reply_of(system, request, client);
  });
}

// Each read gives all values so far, so there are about 20 of them however long the history is.
HistoryOf<Broadcast> broadcast_history(const toy::HistoryShape& shape) {
  std::vector<Value> delivered;
  const auto ask = [&](Dice& dice, Value unique) {
    return dice.below(shape.operations) < 20 ? Broadcast::Request(Broadcast::Delivered{})
                                             : Broadcast::Produce{unique};
  };
  const auto apply = [&](const Broadcast::Request& request, std::size_t) -> Broadcast::Reply {
    const auto* const produce = std::get_if<Broadcast::Produce>(&request);
    if (produce == nullptr) return delivered;
    delivered.push_back(produce->value);
    return Done();
  };
  return history_of<Broadcast>(shape, ask, apply);
}

// Spans leave many gaps, and each read gives all of its key's, so reads are as few as above.
HistoryOf<Coverage> coverage_history(const toy::HistoryShape& shape) {
  toy::System<Coverage> system(toy::Bug::none);
  const auto ask = [&](Dice& dice, Value unique) -> Coverage::Request {
    const coverage::Key key{"sink", "topic", static_cast<std::int32_t>(dice.below(4))};
    const coverage::Offset start = dice.between(0, 4 * unique);
    if (dice.below(shape.operations) >= 20) return Coverage::Record{key, {start, start + 4}};
    return dice.below(2) == 0 ? Coverage::Request(Coverage::Covered{key})
                              : Coverage::Gaps{key, start};
  };
  return history_of<Coverage>(shape, ask, [&](const Coverage::Request& request, std::size_t) {
    return reply_of(system, request, 0);
  });
}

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
BENCHMARK(judge_long<queue_history>)->Name("workloads/queue")->ArgsProduct({{5}, {1'000, 100'000}});
BENCHMARK(judge_long<broadcast_history>)
    ->Name("workloads/broadcast")
    ->ArgsProduct({{5}, {1'000, 100'000}});
BENCHMARK(judge_long<coverage_history>)
    ->Name("workloads/coverage")
    ->ArgsProduct({{5}, {1'000, 100'000}});

}  // namespace
}  // namespace derail::workloads
