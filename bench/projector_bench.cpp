#include <derail/laws/projector/hot_store_ledger.hpp>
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

/// Beside so many rows that stay, writes one, prunes it, and has the laws audit that prune.
void audited_prune(benchmark::State& state) {
  InMemoryHotStore store;
  laws::HotStoreLedger ledger({laws::FeedLedger("feed")});
  const auto consume = [&](RowId id, const Content& content) {
    const Row row{id, content, store.put(id, content).value()};
    return ledger.written(id, content, row.change_seq).holds() &&
           ledger.feed(0).applied(row).holds() &&
           ledger.feed(0).cursor_stored(row.change_seq).holds();
  };
  const auto read = [&](ChangeSeq after, std::size_t limit) {
    return store.read_changes(after, limit).value();
  };
  bool holds = true;
  for (std::int64_t id = 1; id <= state.range(); ++id)
    holds &= consume(RowId{id}, {"old", "value"});
  for ([[maybe_unused]] auto iteration : state) {
    holds &= consume(RowId{0}, {"new", "value", true});
    holds &= ledger.pruned(ledger.highest(), store.prune(ledger.highest()).value(), read).holds();
  }
  if (!holds) state.SkipWithError("a law broke");
  state.SetItemsProcessed(state.iterations());
}
BENCHMARK(audited_prune)->Name("projector/audited_prune")->Arg(100)->Arg(100'000);

void sizes(benchmark::internal::Benchmark* benchmark) {
  benchmark->ArgNames({"rows", "limit"});
  for (const int rows : {100, 100'000}) benchmark->Args({rows, 16})->Args({rows, 256});
}
BENCHMARK_CAPTURE(pass, memory, Backend::memory)->Name("projector/pass/memory")->Apply(sizes);
BENCHMARK_CAPTURE(pass, sqlite, Backend::sqlite)->Name("projector/pass/sqlite")->Apply(sizes);

}  // namespace
}  // namespace derail::projector
