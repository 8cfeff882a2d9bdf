#include <derail/model/coverage/memory.hpp>
#include <derail/model/coverage/sqlite.hpp>

#include <benchmark/benchmark.h>

#include <cstdlib>
#include <map>

namespace derail::coverage {
namespace {

using Opener = std::shared_ptr<CoverageStore> (*)();

std::shared_ptr<CoverageStore> open_memory() { return std::make_shared<InMemoryCoverage>(); }

// In memory, to time the store and not a disk's syncs.
std::shared_ptr<CoverageStore> open_sqlite() {
  return SqliteCoverage::open(sqlite::in_memory).value();
}

constexpr Offset spacing = Offset{1} << 40;

/// Holds N ranges. One record adds a range near a scattered old one and the next joins the two,
/// so each inserts or merges, and N stays as it is.
void record(benchmark::State& state, Opener open) {
  struct Filled {
    std::shared_ptr<CoverageStore> store;
    std::vector<Offset> ends;
  };
  // The library calls a benchmark several times to choose its length; filling takes seconds.
  static std::map<std::pair<Opener, std::int64_t>, Filled> filled;
  const Key key{"archive", "orders", 0};
  const std::int64_t ranges = state.range(0);
  auto& [store, ends] = filled[{open, ranges}];
  if (!store) store = open();
  CoverageStore& target = *store;
  const auto add = [&](Offset offset) {
    if (!target.record(key, {offset, offset + 1})) std::abort();
  };
  while (std::ssize(ends) < ranges) {
    const Offset start = std::ssize(ends) * spacing;
    add(start);
    ends.push_back(start + 1);
  }

  std::uint64_t scatter = 0;
  for ([[maybe_unused]] auto iteration : state) {
    scatter += 0x9e3779b97f4a7c15;
    Offset& end = ends[(scatter >> 32) % ends.size()];
    add(end + 1);
    add(end);
    end += 2;
  }
  state.SetItemsProcessed(2 * state.iterations());
}

/// What each start of a simulated node costs.
void open_store(benchmark::State& state) {
  for ([[maybe_unused]] auto iteration : state) benchmark::DoNotOptimize(open_sqlite());
  state.SetItemsProcessed(state.iterations());
}
BENCHMARK(open_store)->Name("coverage/open/sqlite");

void sizes(benchmark::internal::Benchmark* benchmark) {
  benchmark->Arg(10)->Arg(1'000)->Arg(1'000'000);
}
BENCHMARK_CAPTURE(record, memory, open_memory)->Name("coverage/record/memory")->Apply(sizes);
BENCHMARK_CAPTURE(record, sqlite, open_sqlite)->Name("coverage/record/sqlite")->Apply(sizes);

}  // namespace
}  // namespace derail::coverage
