// A run from start to end: building the world, its fault phase, healing, and the result.

#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/world/internal/simulation.hpp>

#include <stdexcept>

namespace derail::detail {

Simulation::Simulation(const Settings& given, Source& source, const StepReader& on_step)
    : settings(given), run(source, on_step) {
  outages.after_crash = [this](Process& process, std::optional<Duration> length, bool by_fault) {
    disks.after_crash(process, length, by_fault);
    transport.after_crash(process, by_fault);
    network.after_pause();
  };
  outages.after_recovery = [this](Process& process) {
    transport.after_recovery(process);
    network.after_pause();
  };
  judge.are_goals_excused = [this] { return disks.has_excuse_for_goals(); };
  run.lookout.add_fault = [this](TimedFault fault) { return timed_faults.add(std::move(fault)); };
  network.after_change = [this] { transport.review(); };
}

// Later objects may use earlier ones, and any of them may still call the world.
Simulation::~Simulation() {
  scheduler.finish();
  while (!owned.empty()) owned.pop_back();
}

RunResult Simulation::simulate(const Setup& setup) {
  build(setup);
  if (!run.failure) begin();
  scheduler.run();
  if (run.error) std::rethrow_exception(run.error);
  run.evidence.missed_essential = judge.has_missed_essential();
  // A system that stops loudly on damage owes its clients no answer.
  if (disks.has_excuse_for_goals()) run.evidence.operations_stuck = 0;
  return {.digest = scheduler.final_digest(),
          .events = run.events,
          .simulated = run.now.time_since_epoch(),
          .evidence = run.evidence,
          .failure = std::move(run.failure),
          .faults = run.fired,
          .probes = judge.take_probes(),
          .system_calls = run.system_calls,
          .missing_calls = std::move(run.missing_calls)};
}

void Simulation::build(const Setup& setup) {
  try {
    setup(*this);
    for (const auto& process : nodes.all) {
      if (process->main || process->make) continue;
      throw std::logic_error(
          fmt::format("the node {} has an address, but was never added", process->label.text()));
    }
    // A case names nodes as a script names roles, so its replay would strike the wrong one.
    for (const auto& role : timed_faults.roles) {
      if (nodes.find(role.name) == nullptr) continue;
      throw std::logic_error(fmt::format("{} names both a node and a role", role.name));
    }
  } catch (const InputError&) {
    throw;
  } catch (...) {
    scheduler.fail_with_exception();
  }
}

Duration Simulation::decide_duration() {
  Duration scripted{};
  for (const Outcome& step : rules.script) {
    scripted = std::max(scripted, step.at->time_since_epoch());
    if (settings.contains("duration") && scripted >= rules.fault_phase.most) {
      throw InputError(fmt::format("the step `{}` comes after the fault phase, as `duration` is {}",
                                   to_string(step), to_string(rules.fault_phase.most)));
    }
  }
  const auto [shortest, longest] = rules.fault_phase;
  if (shortest == longest && scripted < longest) return longest;

  // Without a horizon no length is the simplest, so a recording always lists it.
  const std::optional<Time> horizon = run.decider.source().horizon();
  const Duration simplest =
      horizon ? std::max(rules.phase_for_script(), horizon->time_since_epoch() + after_last_step)
              : 0ns;
  return run.decider.duration({Kind::fault_phase, site_of(Kind::fault_phase), 0,
                               durations(simplest, 1ns, std::max(simplest, longest_duration))});
}

void Simulation::begin() {
  rules.stretch(slowdown(rules, settings));
  apply_controls(rules, settings);
  run.decider.source().begin({run, rules, nodes, run.lookout});
  const Duration duration = decide_duration();
  run.heal_at = Time(duration);
  rules.stretch(times_over(duration, rules.longest_usual_phase));
  apply_stretch(rules, settings);
  scheduler.set_step_budget(rules.steps);

  network.open(rules);
  for (const auto& process : nodes.all) scheduler.start(*process);
  timed_faults.schedule(network.routes(), rules.script, judge);
  scheduler.at(run.heal_at, [this] { heal(); });
}

void Simulation::heal() {
  run.healed = true;
  if (run.tracer.on())
    run.tracer.add(nullptr, {.kind = StepKind::heal, .text = "the fault phase ends"});
  network.heal();
  timed_faults.heal();
  for (const auto& action : heal_actions) action();
  judge.await_settling(run.now + rules.settle);
}

RunResult run_world(const Setup& setup, const Settings& settings, Source& source,
                    const StepReader& on_step) {
  return Simulation(settings, source, on_step).simulate(setup);
}

}  // namespace derail::detail
