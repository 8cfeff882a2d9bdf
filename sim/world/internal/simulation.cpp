// A run from start to end: building the world, its fault phase, healing, and the result.

#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/engine/text.hpp>
#include <derail/sim/world/internal/simulation.hpp>

#include <ranges>
#include <stdexcept>

namespace derail {
namespace detail {
namespace {

/// How long the fault phase goes on after the last step that a case or a script names.
constexpr Duration after_last_step = 1s;

std::int64_t scaled(std::int64_t value, std::int64_t numerator, std::int64_t denominator) {
  return static_cast<std::int64_t>(static_cast<__int128_t>(value) * numerator / denominator);
}

}  // namespace

Simulation::Simulation(const Settings& given, const Plan& planned, const Script* script,
                       const Observers& watchers)
    : settings(given),
      observers(watchers),
      plan(planned),
      decider(now, digest, plan.seed, script, watchers.on_decision),
      tracer(now, digest, watchers.on_step) {}

// Later objects may use earlier ones, and any of them may still call the world.
Simulation::~Simulation() {
  scheduler.finish();
  while (!possessions.empty()) possessions.pop_back();
}

RunResult Simulation::run(const Setup& setup) {
  build(setup);
  if (!judge.failure) begin();
  scheduler.run();
  return {.digest = *final_digest_,
          .events = events,
          .simulated = now.time_since_epoch(),
          .evidence = judge.evidence,
          .failure = std::move(judge.failure),
          .faults = fired,
          .probes = judge.take_probes(),
          .unused = decider.unused()};
}

void Simulation::close() {
  if (!final_digest_) final_digest_ = digest.value();
  decider.close();
  tracer.close();
}

void Simulation::build(const Setup& setup) {
  try {
    setup(*this);
    for (const auto& process : processes) {
      if (process->main || process->make) continue;
      throw std::logic_error(
          fmt::format("the node {} has an address, but was never added", process->label.text()));
    }
    // A case names nodes as a script names roles, so its replay would strike the wrong one.
    for (const Faults::Role& role : faults.roles) {
      if (find(role.name) == nullptr) continue;
      throw std::logic_error(fmt::format("{} names both a node and a role", role.name));
    }
  } catch (const InputError&) {
    throw;
  } catch (...) {
    judge.report_exception();
  }
}

// The scenario and the settings have the last word over the strategy.
void Simulation::settle_plan() {
  for (const FaultInfo& info : all_faults) {
    plan.rates[info.fault] = rules.rates[info.fault].value_or(plan.rates[info.fault]);
  }
  if (!aim.allows(Fault::crash)) plan.crash_at_call = plan.crash_at_probe = {};
  if (!aim.allows(Fault::pause)) plan.pause_at_call = plan.pause_at_probe = {};
  plan.tick = rules.tick.value_or(std::clamp(rules.latency.most / 2, 1ns, plan.tick));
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
  const bool fixed = shortest == longest && scripted < longest;
  if (fixed) return longest;

  for (const Outcome& step : rules.script) {
    scripted = std::max(scripted, (*step.at + step.length.value_or(0ns)).time_since_epoch());
  }
  const Duration least = rules.script.empty() ? 0ns : scripted + after_last_step;
  Duration simplest = 0ns;  // No run has this length, so a search always records its own.
  if (decider.replaying()) {
    simplest = std::max(least, decider.last_listed_time().time_since_epoch() + after_last_step);
  }
  return decider.amount(Stream("world") / "duration", 0, {simplest, 1ns}, [&](Dice&) {
    const Duration range = rules.fault_phase.most - rules.fault_phase.least;
    const Duration extra(scaled(range.count(), plan.length.millionths, Rate::one));
    return std::max(least, round_length(rules.fault_phase.least + extra));
  });
}

void Simulation::begin() {
  rules.stretch(slowdown(rules, settings));
  apply_controls(rules, settings);
  settle_plan();
  call_grid = LatencyGrid(rules.call_latency, plan.tick);
  const Duration duration = decide_duration();
  heal_at = Time(duration);
  rules.stretch(times_over(duration, rules.longest_usual_phase));
  apply_stretch(rules, settings);
  scheduler.set_step_budget(rules.steps);

  network.open();
  for (const auto& process : processes) scheduler.start(*process);
  faults.schedule();
  scheduler.at(heal_at, [this] { heal(); });
}

void Simulation::heal() {
  healed = true;
  if (tracer.on()) tracer.add(nullptr, {.kind = StepKind::heal, .text = "the fault phase ends"});
  faults.heal();
  for (const auto& action : heal_actions) action();
  judge.await_settling(now + rules.settle);
}

std::span<char> Simulation::keep_letters(std::string_view text) {
  char* const copy = static_cast<char*>(arena.allocate(text.size() + 1, 1));
  return {copy, text.copy(copy, text.size())};
}

Process* Simulation::find(std::string_view name) const {
  const auto found = std::ranges::find(name_hashes, hash_name(name));
  return found == name_hashes.end() ? nullptr : processes[found - name_hashes.begin()].get();
}

std::string Simulation::names_of(std::span<const Address> nodes) const {
  return joined(nodes | std::views::transform([&](Address node) { return name_of(node); }), " ");
}

Duration Simulation::with_drift(const Process& process, Duration delay) {
  constexpr auto million = static_cast<std::int64_t>(Rate::one);
  // Rounded up, so that a node which sleeps until its clock shows some time never wakes early.
  const Duration passed(scaled(delay.count(), million, million + process.drift_ppm));
  return delay == 0ns ? delay : std::chrono::ceil<std::chrono::microseconds>(passed + 2ns);
}

Duration Simulation::round_length(Duration length) const {
  const Duration unit = std::max<Duration>(plan.tick, 1ms);
  return std::max(unit, length - length % unit);
}

}  // namespace detail

RunResult simulate(const Setup& setup, const Settings& settings, const Plan& plan,
                   const Observers& observers) {
  return detail::Simulation(settings, plan, nullptr, observers).run(setup);
}

RunResult simulate(const Setup& setup, const Settings& settings, const Script& script,
                   const Observers& observers) {
  return detail::Simulation(settings, {}, &script, observers).run(setup);
}

}  // namespace derail
