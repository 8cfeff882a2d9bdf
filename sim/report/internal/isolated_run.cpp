#include <derail/sim/report/internal/isolated_run.hpp>
#include <derail/sim/search/internal/runner.hpp>

namespace derail {
namespace detail {

static void fields(auto& archive, Step& step) {
  archive(step.number, step.time, step.kind, step.node, step.peer, step.subject, step.text,
          step.cause, step.fault, step.side, step.other_side, step.digest);
}

static void fields(auto& archive, RunResult& result) {
  archive(result.digest, result.events, result.simulated, result.failure, result.unused);
}

}  // namespace detail

// Each message is a step, until an empty one. The result follows that.
RunResult trace_isolated(const std::function<RunResult(const Observers&)>& run,
                         const StepReader& on_step, const Limits& limits) {
  Child child([&](const Channel& parent) {
    const auto send = [&](const std::optional<Step>& step) { parent.send(detail::packed(step)); };
    const Watchdog watchdog(limits);
    const RunResult result = run({.on_step = send});
    send(std::nullopt);
    parent.send(detail::packed(result));
  });

  Step last;
  while (const auto message = child.channel().receive()) {
    auto step = detail::Unpacker(*message).take<std::optional<Step>>();
    if (!step) break;
    last = std::move(*step);
    on_step(last);
  }
  if (const auto result = child.channel().receive()) {
    return detail::Unpacker(*result).take<RunResult>();
  }
  Failure death = detail::cause_of_death(child);
  death.time = last.time;
  death.node = last.node;
  return {.digest = last.digest, .simulated = last.time.time_since_epoch(), .failure = death};
}

TraceLog trace_of(const Target& target, const Case& found, const Failure& failure,
                  const Limits& limits) {
  TraceLog trace;
  if (failure.law == determinism_law) return trace;
  const auto run = [&](const Observers& observers) {
    return simulate(target.setup(), found.settings, found.script(), observers);
  };
  trace_isolated(run, [&](const Step& step) { trace.add(step); }, limits);
  return trace;
}

}  // namespace derail
