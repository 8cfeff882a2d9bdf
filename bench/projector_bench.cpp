#include <derail/model/projector/feed_projector.hpp>
#include <derail/model/projector/memory.hpp>
#include <derail/model/projector/sqlite.hpp>

#include <benchmark/benchmark.h>

#include <cstdlib>
#include <map>
#include <string>

namespace derail::projector {
namespace {

enum class Backend { memory, sqlite };

struct Table {
  std::shared_ptr<HotStore> hot_store;
  std::shared_ptr<Feed> feed;
};

/// Rows that cannot be pruned, each dead-lettered by a peer: what a careless query would scan.
/// SQLite is in memory, to time the stores and not a disk's syncs.
Table fill(Backend backend, std::int64_t rows) {
  Table table{std::make_shared<InMemoryHotStore>(), std::make_shared<InMemoryFeed>()};
  if (backend == Backend::sqlite) {
    table = {SqliteHotStore::open(sqlite::in_memory).value(),
             SqliteFeed::open(sqlite::in_memory).value()};
  }
  ChangeSeq last{};
  for (std::int64_t id = 1; id <= rows; ++id) {
    last = table.hot_store->put(RowId{-id}, {"old", "value", true}).value();
    if (!table.hot_store->mark(RowId{-id}, DeadLetterBit::peer)) std::abort();
  }
  if (!table.feed->set_cursor(last)) std::abort();
  return table;
}

/// Beside a table of the first size, writes `limit` rows, projects them, sweeps and prunes them.
void pass(benchmark::State& state, Backend backend) {
  // The library calls a benchmark several times to choose its length; filling takes seconds.
  static std::map<std::pair<Backend, std::int64_t>, Table> tables;
  const std::pair size(backend, state.range(0));
  if (!tables.contains(size)) tables.emplace(size, fill(backend, size.second));
  const auto& [hot_store, feed] = tables.at(size);
  const std::int64_t limit = state.range(1);
  const auto projector = FeedProjector::open(*hot_store, *feed, {.sweep_interval = {}}).value();

  std::size_t pruned = 0;
  for ([[maybe_unused]] auto iteration : state) {
    for (std::int64_t id = 0; id < limit; ++id) {
      hot_store->put(RowId{id}, {std::to_string(id), "value", true}).value();
    }
    projector->project_batch(limit, {}).value();
    projector->project_batch(limit, {}).value();
    pruned += hot_store->prune(projector->cursor()).value();
  }
  if (std::cmp_not_equal(pruned, state.iterations() * limit)) {
    state.SkipWithError("a row was not consumed");
  }
  state.SetItemsProcessed(state.iterations() * limit);
}

void sizes(benchmark::internal::Benchmark* benchmark) {
  benchmark->ArgNames({"rows", "limit"});
  for (const int rows : {100, 100'000}) benchmark->Args({rows, 16})->Args({rows, 256});
}
BENCHMARK_CAPTURE(pass, memory, Backend::memory)->Name("projector/pass/memory")->Apply(sizes);
BENCHMARK_CAPTURE(pass, sqlite, Backend::sqlite)->Name("projector/pass/sqlite")->Apply(sizes);

}  // namespace
}  // namespace derail::projector
