#include <derail/laws/machines/check.hpp>
#include <derail/laws/machines/internal/state_machine.hpp>
#include <derail/laws/wire/internal/lines.hpp>
#include <derail/laws/wire/server.hpp>

#include <benchmark/benchmark.h>

#include <sstream>

// Every item is one request.
namespace derail::laws {
namespace {

/// Generated cases of the five components in turn.
struct Recording {
  Recording(std::int64_t least_lines, bool with_replies) {
    for (std::uint64_t number = 0; lines < least_lines; ++number) {
      machines::StateMachine machine(components.at(number % components.size()));
      const machines::Case generated = machine.generate(number, 0);
      for (std::size_t i = 0; i < generated.requests.size(); ++i, ++lines) {
        text += wire::request_text(generated.requests[i],
                                   with_replies ? &generated.replies[i] : nullptr);
        text += '\n';
      }
    }
  }

  std::string text;
  std::int64_t lines = 0;
};

void judge(benchmark::State& state) {
  const Recording history(state.range(), true);
  for ([[maybe_unused]] auto round : state) {
    std::istringstream input(history.text);
    wire::Switchboard references(reference_subject);
    wire::judge_history(input, "history", references,
                        [&](const wire::Difference&) { state.SkipWithError("a wrong reply"); });
  }
  state.SetItemsProcessed(state.iterations() * history.lines);
}

void serve(benchmark::State& state) {
  const Recording requests(10'000, false);
  for ([[maybe_unused]] auto round : state) {
    std::istringstream input(requests.text);
    std::ostringstream output;
    wire::Switchboard subjects(
        [](Component component) { return backends(component).front().make(); });
    wire::serve(subjects, input, output);
  }
  state.SetItemsProcessed(state.iterations() * requests.lines);
}

void search(benchmark::State& state, Component component) {
  const auto subject = backends(component).front().make();
  std::int64_t requests = 0;
  for ([[maybe_unused]] auto round : state) {
    const CheckResult result = check(component, *subject);
    if (result.failure) state.SkipWithError("a wrong reply");
    requests += static_cast<std::int64_t>(result.requests);
  }
  state.SetItemsProcessed(requests);
}

BENCHMARK(judge)->Name("wire/history")->Arg(10'000)->Arg(300'000);
BENCHMARK(serve)->Name("wire/serve");
BENCHMARK_CAPTURE(search, gate, Component::gate)->Name("wire/check/gate");
BENCHMARK_CAPTURE(search, router, Component::router)->Name("wire/check/router");
BENCHMARK_CAPTURE(search, broker, Component::broker)->Name("wire/check/broker");
BENCHMARK_CAPTURE(search, projector, Component::projector)->Name("wire/check/projector");
BENCHMARK_CAPTURE(search, coverage, Component::coverage)->Name("wire/check/coverage");

}  // namespace
}  // namespace derail::laws
