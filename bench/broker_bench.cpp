#include <derail/model/broker/journal.hpp>
#include <derail/model/broker/memory_files.hpp>
#include <derail/model/broker/open.hpp>
#include <derail/model/broker/posix_files.hpp>
#include <derail/model/broker/validation.hpp>

#include "peak_memory.hpp"

#include <benchmark/benchmark.h>
#include <unistd.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace derail::broker {
namespace {

constexpr const char* event_type = "order.created";
constexpr std::int64_t batch_size = 100;

Event make_event(std::int64_t number) {
  const std::string id = "event-" + std::to_string(number);
  Envelope envelope = valid_envelope(id, "shop", R"({"order":12345,"amount":99})");
  envelope.type = event_type;
  return Event(envelope);
}

/// A broker and its subscribers, on the real clock.
class Deployment {
 public:
  Deployment(const Settings& settings, std::int64_t subscribers) {
    benchmark::DoNotOptimize(catalog_.register_type({.type = event_type}));
    broker_ = open_broker(settings, {catalog_, files_, audit_, wall_clock}).value();
    for (std::int64_t i = 0; i < subscribers; ++i) {
      subscriptions_.push_back(broker_->subscribe({event_type}).value().id);
    }
  }

  /// Makes and publishes the events, with every subscriber polling after each batch.
  void run(benchmark::State& state, std::int64_t events) {
    std::size_t delivered = 0;
    for (std::int64_t number = 1; number <= events; ++number) {
      benchmark::DoNotOptimize(broker_->publish(make_event(++published_)));
      if (number % batch_size != 0) continue;
      for (const std::string& id : subscriptions_) {
        delivered += broker_->poll(id, batch_size).value().events.size();
      }
    }
    if (delivered != events * subscriptions_.size()) state.SkipWithError("events were lost");
  }

 private:
  Catalog catalog_;
  MemoryFiles files_;
  AuditLog audit_;
  std::unique_ptr<Broker> broker_;
  std::vector<std::string> subscriptions_;
  std::int64_t published_ = 0;
};

/// Items are publishes. Making each event is timed, and freeing the broker afterwards is not.
void publish_and_poll(benchmark::State& state, bool durable) {
  const Settings settings{.durable = durable};
  const std::int64_t events = state.range(1);
  const bench::PeakMemory memory(state);
  for ([[maybe_unused]] auto _ : state) {
    std::optional<Deployment> deployment(std::in_place, settings, state.range(0));
    deployment->run(state, events);
    state.PauseTiming();
    deployment.reset();
    state.ResumeTiming();
  }
  state.SetItemsProcessed(state.iterations() * events);
}

void in_process(benchmark::State& state) { publish_and_poll(state, false); }
void durable(benchmark::State& state) { publish_and_poll(state, true); }

/// A broker that has run for a while: its buffer is full, so each event pushes another out.
void steady(benchmark::State& state) {
  Deployment deployment({.broker = {.max_buffer_len = static_cast<std::size_t>(state.range())}}, 1);
  deployment.run(state, state.range());
  for ([[maybe_unused]] auto _ : state) deployment.run(state, batch_size);
  state.SetItemsProcessed(state.iterations() * batch_size);
}

/// What each start of a simulated node costs.
void start(benchmark::State& state) {
  for ([[maybe_unused]] auto _ : state) {
    Deployment deployment({.durable = true}, 1);
    benchmark::DoNotOptimize(deployment);
  }
  state.SetItemsProcessed(state.iterations());
}

void fill(Files& files, std::int64_t events) {
  const auto journal = open_journal({}, files, wall_clock).value();
  for (std::int64_t i = 0; i < events; ++i)
    benchmark::DoNotOptimize(journal->append(make_event(i)));
}

/// Reads the whole journal in batches. The rate stays flat if replay is linear.
void replay_from(benchmark::State& state, Files& files) {
  fill(files, state.range(0));
  const auto journal = open_journal({}, files, wall_clock).value();
  const Filter filter{event_type};
  for ([[maybe_unused]] auto _ : state) {
    for (Cursor cursor; cursor < journal->last();) {
      cursor = journal->replay(cursor, batch_size, filter).value().cursor;
    }
  }
  state.SetItemsProcessed(state.iterations() * state.range(0));
}

void replay(benchmark::State& state) {
  MemoryFiles files;
  replay_from(state, files);
}

/// Real files that are never synced, to time the journal and not a disk.
void on_real_files(benchmark::State& state, void (*work)(benchmark::State&, Files&)) {
  struct Unsynced final : ForwardingFiles {
    using ForwardingFiles::ForwardingFiles;
    FileResult<void> sync(std::string_view /*name*/) override { return {}; }
  };
  const auto folder =
      std::filesystem::temp_directory_path() / ("derail-bench-" + std::to_string(getpid()));
  const auto real = open_posix_files(folder).value();
  Unsynced files(*real);
  work(state, files);
  std::filesystem::remove_all(folder);
}

void append_to(benchmark::State& state, Files& files) {
  const auto journal = open_journal({}, files, wall_clock).value();
  const Event event = make_event(0);
  for ([[maybe_unused]] auto _ : state) benchmark::DoNotOptimize(journal->append(event).value());
  state.SetItemsProcessed(state.iterations());
}

void recover(benchmark::State& state) {
  MemoryFiles files;
  fill(files, state.range(0));
  for ([[maybe_unused]] auto _ : state) {
    benchmark::DoNotOptimize(open_journal({}, files, wall_clock).value());
  }
  state.SetItemsProcessed(state.iterations() * state.range(0));
}

BENCHMARK(in_process)
    ->Name("broker/publish_poll")
    ->ArgNames({"subscribers", "events"})
    ->ArgsProduct({{1, 8}, {100, 100'000}});
BENCHMARK(durable)
    ->Name("broker/durable_in_memory")
    ->ArgNames({"subscribers", "events"})
    ->ArgsProduct({{1}, {100, 100'000}});
BENCHMARK(steady)->Name("broker/steady")->Arg(1'000)->Arg(100'000);
BENCHMARK(start)->Name("broker/start");
BENCHMARK(replay)->Name("journal/replay")->Arg(1'000)->Arg(8'000)->Arg(512'000);
BENCHMARK_CAPTURE(on_real_files, append, append_to)->Name("journal/append_to_files");
BENCHMARK_CAPTURE(on_real_files, replay, replay_from)
    ->Name("journal/replay_from_files")
    ->Arg(8'000);
BENCHMARK(recover)->Name("journal/open")->Arg(1'000)->Arg(512'000);

}  // namespace
}  // namespace derail::broker
