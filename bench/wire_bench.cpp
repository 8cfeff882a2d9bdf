#include <derail/laws/components/switchboard.hpp>
#include <derail/laws/machines/check.hpp>
#include <derail/laws/machines/internal/state_machine.hpp>
#include <derail/laws/wire/internal/message.hpp>
#include <derail/laws/wire/server.hpp>

#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <filesystem>
#include <map>
#include <sstream>

// Every item is one request.
namespace derail::laws {
namespace {

using machines::op;
using wire::Json;

std::unique_ptr<wire::Subject> own_subject(Component component) {
  return backends(component).front().make();
}

/// The text of a history, and of its requests alone.
struct Recording {
  void add(const Json& request, const Json& reply) {
    history += wire::request_text(request, &reply) + '\n';
    requests += wire::request_text(request) + '\n';
    ++lines;
  }

  std::string history;
  std::string requests;
  std::int64_t lines = 0;
};

/// Generated cases of the five components in turn.
const Recording& short_cases() {
  static Recording recording;
  for (std::uint64_t number = 0; recording.lines < 10'000; ++number) {
    machines::StateMachine machine(components.at(number % components.size()), {});
    std::uint64_t first_case = 0;
    const machines::Transcript generated = machine.generate(number, first_case);
    for (std::size_t i = 0; i < generated.requests.size(); ++i) {
      recording.add(generated.requests[i], generated.replies[i]);
    }
  }
  return recording;
}

/// Line `n` of a case whose state only grows.
using MakeRequest = Json (*)(std::uint64_t n);

std::uint64_t scattered(std::uint64_t n) { return n * 0x9e3779b97f4a7c15 >> 24; }

Json router_line(std::uint64_t n) {
  if (n == 0) return op("reset", "component", "router");
  if (n < 20) return op("register", "observes", Json::array({n % 5}));
  if (n == 20) return op("promote");
  if (n % 50 == 0) return op("inspect");
  return {{"op", "dispatch"}, {"tick", n}, {"sequence", 0}, {"type", n % 5}, {"payload", "p"}};
}

// Subscribers pile up, of which a few read. A durable broker's fall behind into the journal.
template <bool Durable>
Json broker_line(std::uint64_t n) {
  if (n == 0) {
    return {{"op", "reset"}, {"component", "broker"}, {"durable", Durable}, {"segment_s", 1}};
  }
  if (n == 1) return op("register");
  if (n < 12 || n % 100 == 1) return op("subscribe", "from", "18446744073709551615");
  if (n % 100 == 2) return op("advance", "ms", Durable ? 400'000 : 0);
  if (n % 4 == 3) return {{"op", "poll"}, {"sub", fmt::format("sub-{}", n % 10)}, {"max", 2}};
  return op("publish", "id", fmt::format("e{}", n));
}

Json projector_line(std::uint64_t n) {
  if (n == 0) return {{"op", "reset"}, {"component", "projector"}, {"sweep_interval_ms", 0}};
  if (n % 8 == 7) return op("prune");
  if (n % 8 > 4) return {{"op", "project"}, {"limit", 8}, {"now_ms", n}};
  return {{"op", "put"},
          {"id", scattered(n)},
          {"key", std::to_string(scattered(n))},
          {"value", "v"},
          {"final", n % 8 == 1}};
}

Json coverage_line(std::uint64_t n) {
  if (n == 0) return op("reset", "component", "coverage");
  Json request = {{"op", "record"}, {"sink", "s"}, {"topic", "t"}, {"partition", 0}};
  request.update(n % 10 == 0 ? Json{{"op", "gaps"}, {"up_to", 1000}}
                             : Json{{"start", scattered(n)}, {"end", scattered(n) + 5}});
  return request;
}

const Recording& long_case(MakeRequest make_request, std::int64_t lines) {
  // The library calls a benchmark several times to choose its length.
  static std::map<std::pair<MakeRequest, std::int64_t>, Recording> recordings;
  Recording& recording = recordings[{make_request, lines}];
  for (Switchboard subjects(own_subject); recording.lines < lines;) {
    const Json request = make_request(recording.lines);
    recording.add(request, subjects.answer(request));
  }
  return recording;
}

void judge(benchmark::State& state, const Recording& recording) {
  for ([[maybe_unused]] auto round : state) {
    std::istringstream input(recording.history);
    Switchboard references(reference_subject);
    wire::judge_history(input, "history", references,
                        [&](const wire::Difference&) { state.SkipWithError("a wrong reply"); });
  }
  state.SetItemsProcessed(state.iterations() * recording.lines);
}

void judge_short_cases(benchmark::State& state) { judge(state, short_cases()); }

/// The rate stays flat if no reference model's cost grows with its state.
void judge_long_case(benchmark::State& state, MakeRequest make_request) {
  judge(state, long_case(make_request, state.range()));
}

void serve(benchmark::State& state) {
  const Recording& recording = short_cases();
  for ([[maybe_unused]] auto round : state) {
    std::istringstream input(recording.requests);
    std::ostringstream output;
    Switchboard subjects(own_subject);
    wire::serve(subjects, input, output);
  }
  state.SetItemsProcessed(state.iterations() * recording.lines);
}

void search_with(benchmark::State& state, Component component, auto& subject) {
  std::int64_t requests = 0;
  for ([[maybe_unused]] auto round : state) {
    const CheckResult result = check(component, subject, {.requests = 10'000});
    if (result.failure) state.SkipWithError("a wrong reply");
    requests += static_cast<std::int64_t>(result.requests);
  }
  state.SetItemsProcessed(requests);
}

void search(benchmark::State& state, Component component, std::size_t backend = 0) {
  search_with(state, component, *backends(component).at(backend).make());
}

/// The checker's own CPU time, against the `derail serve` that is built beside this program.
void search_program(benchmark::State& state) {
  const auto program = std::filesystem::read_symlink("/proc/self/exe").replace_filename("derail");
  if (!exists(program)) return state.SkipWithError("derail has not been built");
  wire::Program served(fmt::format("'{}' serve", program.string()));
  search_with(state, Component::broker, served);
}

void lengths(benchmark::internal::Benchmark* benchmark) { benchmark->Arg(1'000)->Arg(100'000); }

BENCHMARK(serve)->Name("wire/serve");
BENCHMARK(judge_short_cases)->Name("wire/history/short_cases");
BENCHMARK_CAPTURE(judge_long_case, router, router_line)
    ->Name("wire/history/router")
    ->Apply(lengths);
BENCHMARK_CAPTURE(judge_long_case, broker, broker_line<false>)
    ->Name("wire/history/broker")
    ->Apply(lengths);
BENCHMARK_CAPTURE(judge_long_case, durable_broker, broker_line<true>)
    ->Name("wire/history/durable_broker")
    ->Apply(lengths);
BENCHMARK_CAPTURE(judge_long_case, projector, projector_line)
    ->Name("wire/history/projector")
    ->Apply(lengths);
BENCHMARK_CAPTURE(judge_long_case, coverage, coverage_line)
    ->Name("wire/history/coverage")
    ->Apply(lengths);
BENCHMARK_CAPTURE(search, gate, Component::gate)->Name("wire/check/gate");
BENCHMARK_CAPTURE(search, router, Component::router)->Name("wire/check/router");
BENCHMARK_CAPTURE(search, broker, Component::broker)->Name("wire/check/broker");
BENCHMARK_CAPTURE(search, projector, Component::projector)->Name("wire/check/projector");
BENCHMARK_CAPTURE(search, coverage, Component::coverage)->Name("wire/check/coverage");
BENCHMARK_CAPTURE(search, projector_sqlite, Component::projector, 1)
    ->Name("wire/check/projector_sqlite");
BENCHMARK_CAPTURE(search, coverage_sqlite, Component::coverage, 1)
    ->Name("wire/check/coverage_sqlite");
BENCHMARK(search_program)->Name("wire/check/exec");

}  // namespace
}  // namespace derail::laws
