#include <derail/laws/gate/happens_before.hpp>
#include <derail/model/gate/and.hpp>
#include <derail/model/gate/gates.hpp>
#include <derail/model/gate/ideal.hpp>

#include <benchmark/benchmark.h>

#include <algorithm>
#include <cstdint>
#include <vector>

namespace derail::gate {
namespace {

constexpr std::uint32_t stations = 5;

using CausalAndFifo = And<Causal, Fifo>;
struct CausalWithoutWakeups : Causal {};

/// A chain in which the stations take turns, and each event depends on all before it.
template <Gate G>
std::vector<Event<typename G::Dep, std::int64_t>> chain(std::int64_t length) {
  std::vector<Event<typename G::Dep, std::int64_t>> events;
  events.reserve(length);
  VersionVector known;
  for (std::int64_t id = 0; id < length; ++id) {
    const StationId sender{static_cast<std::uint32_t>(id % stations + 1)};
    const Stamp stamp{static_cast<std::uint64_t>(id), 0, 0, sender};
    const std::uint64_t heard = known.size();
    known.raise(sender, known[sender] + 1);
    if constexpr (std::same_as<G, Fifo>) {
      events.push_back({stamp, known[sender], id});
    } else if constexpr (std::same_as<G, Quorum>) {
      events.push_back({stamp, heard, id});
    } else if constexpr (std::same_as<G, CausalAndFifo>) {
      events.push_back({stamp, {known, known[sender]}, id});
    } else {
      events.push_back({stamp, known, id});
    }
  }
  return events;
}

template <Gate G>
void deliver(benchmark::State& state, const auto& arrivals) {
  for ([[maybe_unused]] auto iteration : state) {
    Ideal<G, std::int64_t> ideal;
    for (const auto& event : arrivals) {
      ideal.insert(event);
      while (auto released = ideal.pop_ready()) benchmark::DoNotOptimize(released);
    }
    if (ideal.pending_len() != 0) state.SkipWithError("events were left waiting");
  }
  state.SetItemsProcessed(state.iterations() * std::ssize(arrivals));
}

/// The whole chain arrives last event first, so the backlog grows to its length.
template <Gate G>
void reversed(benchmark::State& state) {
  auto events = chain<G>(state.range(0));
  std::reverse(events.begin(), events.end());
  deliver<G>(state, events);
}

/// A simulated station's load: 1,000 events, reversed within each run of the given length.
template <Gate G>
void jittered(benchmark::State& state) {
  auto events = chain<G>(1000);
  for (auto run = events.begin(); run != events.end(); run += state.range(0)) {
    std::reverse(run, run + state.range(0));
  }
  deliver<G>(state, events);
}

/// Events of as many generations are held, and each generation is adopted in turn.
void epochs(benchmark::State& state) {
  const auto generations = static_cast<std::uint64_t>(state.range(0));
  for ([[maybe_unused]] auto iteration : state) {
    Ideal<EpochGate, int> ideal;
    for (std::uint64_t generation = generations; generation > 0; --generation) {
      ideal.insert({{}, {generation, StationId{1}, 1}, 0});
    }
    for (std::uint64_t generation = 1; generation <= generations; ++generation) {
      if (!ideal.adopt_epoch({generation, StationId{1}, 1}) || !ideal.pop_ready()) {
        state.SkipWithError("an epoch's event was not released");
      }
    }
  }
  state.SetItemsProcessed(state.iterations() * state.range(0));
}

/// A run of that many deliveries, from construction on.
void happens_before(benchmark::State& state) {
  for ([[maybe_unused]] auto iteration : state) {
    laws::HappensBefore graph(stations);
    for (std::uint32_t id = 0; id < state.range(0) / stations; ++id) {
      const laws::EventId event = graph.produced(StationId{id % stations + 1});
      for (std::uint32_t station = 1; station <= stations; ++station) {
        if (!graph.delivered(StationId{station}, event).holds()) state.SkipWithError("refused");
      }
    }
  }
  state.SetItemsProcessed(state.iterations() * state.range(0));
}

void backlogs(benchmark::internal::Benchmark* family) {
  family->Arg(10)->Arg(1'000)->Arg(100'000)->Arg(1'000'000);
}

BENCHMARK(reversed<Causal>)->Name("gate/reversed/causal")->Apply(backlogs);
BENCHMARK(reversed<Fifo>)->Name("gate/reversed/fifo")->Apply(backlogs);
BENCHMARK(reversed<CausalAndFifo>)->Name("gate/reversed/and")->Apply(backlogs);
BENCHMARK(reversed<Quorum>)->Name("gate/reversed/quorum")->Apply(backlogs);
BENCHMARK(reversed<CausalWithoutWakeups>)->Name("gate/reversed/plain")->Arg(10)->Arg(1'000);
BENCHMARK(jittered<Causal>)
    ->Name("gate/jittered/causal")
    ->Arg(1)
    ->Arg(4)
    ->Arg(10)
    ->Arg(20)
    ->Arg(40);
BENCHMARK(epochs)->Name("gate/epochs")->Apply(backlogs);
BENCHMARK(happens_before)->Name("gate/happens_before")->Apply(backlogs);

}  // namespace
}  // namespace derail::gate
