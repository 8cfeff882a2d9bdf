#include <derail/sim/report/internal/isolated_run.hpp>
#include <derail/sim/shrink/internal/runner.hpp>

#include <algorithm>
#include <tuple>

namespace derail {
namespace detail {

static void fields(auto& archive, Step& step) {
  archive(step.number, step.time, step.kind, step.node, step.peer, step.subject, step.text,
          step.cause, step.depends_on, step.fault, step.landmark, step.timed_out, step.length,
          step.barrier, step.side, step.other_side, step.digest, step.passage, step.recorded,
          step.disk_losses, step.decisions, step.cited, step.cited_operations);
}

static void fields(auto& archive, RunResult& result) {
  archive(result.digest, result.events, result.simulated, result.failure, result.unused,
          result.system_calls);
}

}  // namespace detail

// Steps come through shared memory, so that none is lost in a crash. An empty message asks the
// parent to read them, and any other is the result.
RunResult trace_isolated(const std::function<RunResult(const Observers&)>& run,
                         const StepReader& on_step, const Limits& limits, std::string* output) {
  constexpr std::size_t batch_bytes = 256 << 10;
  detail::SharedLog<Step> log;
  Child child([&](const Channel& parent) {
    const auto note = [&](const Step& step) {
      log.add(step);
      if (log.bytes_used() >= batch_bytes && parent.send("")) std::ignore = parent.receive();
    };
    const RunResult result = [&] {
      const Watchdog watchdog(limits);
      return run({.on_step = note});
    }();
    parent.send(detail::packed(result));
  });

  Step last;
  while (true) {
    const auto message = child.channel().receive();
    for (detail::Unpacker steps = log.reader(); !steps.empty();) {
      last = steps.take<Step>();
      on_step(last);
    }
    if (!message) break;
    if (!message->empty()) return detail::Unpacker(*message).take<RunResult>();
    log.clear();
    child.channel().send("");
  }
  Failure death = detail::cause_of_death(child);
  if (output != nullptr) *output = child.output();
  death.time = std::max(death.time, last.time);
  if (death.node.empty()) death.node = last.node;
  return {.digest = last.digest, .simulated = last.time.time_since_epoch(), .failure = death};
}

TracedRun trace_of(const Target& target, const Case& found, const Failure& failure,
                   const Limits& limits) {
  TracedRun traced;
  if (failure.law == determinism_law) return traced;
  const auto run = [&](const Observers& observers) {
    return simulate(target.setup(), found.settings, found.list(), observers);
  };
  const auto keep = [&](const Step& step) { traced.trace.add(step); };
  traced.result = trace_isolated(run, keep, limits, &traced.output);
  if (traced.result.failure) traced.trace.add_death(found.decisions);
  return traced;
}

}  // namespace derail
