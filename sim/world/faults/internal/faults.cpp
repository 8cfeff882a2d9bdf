#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/world/internal/simulation.hpp>

#include <algorithm>
#include <tuple>

namespace derail::detail {
namespace {

using Verb = FaultStep::Verb;

constexpr Duration largest_skew = 10s;
constexpr std::int64_t largest_drift_ppm = 50'000;
constexpr std::array<std::string_view, 3> probe_outcomes{"nothing", "crash", "pause"};

}  // namespace

void Faults::schedule() {
  for (const auto& process : sim_.processes) set_clock(*process);
  if (sim_.decider.replaying()) {
    read_listed();
  } else {
    scheduled_ = roll_timed_faults(sim_);
  }
  // Faults of one instant must fall in the same order in a search and in its replay.
  std::ranges::sort(scheduled_, {}, [](const ScheduledFault& fault) {
    return std::tie(fault.step.at, fault.stream, fault.index);
  });
  for (const Outcome& step : sim_.rules.script) schedule_scripted(parse_fault_step(step));
  for (const ScheduledFault& fault : scheduled_) {
    if (fault.step.at >= sim_.heal_at) continue;
    sim_.scheduler.at(fault.step.at, [this, &fault] { apply(fault); });
  }
}

// A role may have no holder when its step is due. The probe shows a campaign if none ever has.
void Faults::schedule_scripted(FaultStep step) {
  std::vector<Probe> probes;
  for (const Role& role : roles) {
    if (role.name != step.left.phrase && role.name != step.right.phrase) continue;
    probes.push_back(sim_.judge.add_probe(sim_.label("the script strikes " + role.name)));
  }
  scheduled_.push_back({.step = std::move(step), .probes = std::move(probes)});
}

void Faults::set_clock(Process& process) {
  const Rate chance = std::min(sim_.plan.rates[Fault::clock], percent(50));
  if (!chance && !sim_.decider.keeps_books()) return sim_.digest.add(0);  // As for no skew.
  const Stream stream = Stream("clock") / process.label;
  const auto either_way = [](Dice& dice, auto size) { return dice.below(2) == 0 ? size : -size; };
  process.clock_offset = sim_.decider.amount(stream / "skew", 0, {0ns, -1h, 24h}, [&](Dice& dice) {
    if (!dice.chance(chance)) return 0ns;
    const Duration size = sim_.round_length(dice.spread(1ms, largest_skew));
    return either_way(dice, size);
  });
  process.drift_ppm =
      sim_.decider.number(stream / "drift ppm", 0, {0, -500'000, 500'000}, [&](Dice& dice) {
        const std::int64_t size = dice.chance(chance) ? dice.spread(1, largest_drift_ppm) : 0;
        return either_way(dice, size);
      });
  if (process.clock_offset == 0ns && process.drift_ppm == 0) return;
  ++sim_.fired[Fault::clock];
  if (sim_.tracer.on()) {
    sim_.tracer.add(&process,
                    {.kind = StepKind::clock,
                     .text = fmt::format("has a clock that is off by {} and drifts {} ppm",
                                         to_string(process.clock_offset), process.drift_ppm),
                     .fault = true});
  }
}

void Faults::read_listed() {
  for (const std::size_t position : sim_.decider.timed_entries(Stream("fault").name(), true)) {
    const Decision& listed = sim_.decider.entry(position);
    try {
      scheduled_.push_back(
          {parse_fault_step(listed.outcome), listed.stream, listed.index, position});
    } catch (const InputError& error) {
      sim_.decider.reject(position, error.what());
    }
  }
}

// Names that this run does not have are passed over, so that a case survives losing a node.
std::vector<Address> Faults::resolve(const FaultStep::Party& party,
                                     std::span<const Address> other) const {
  std::vector<Address> nodes = party.nodes;
  if (party.phrase == everyone_else) {
    for (const auto& process : sim_.processes) {
      if (std::ranges::count(other, process->address()) == 0) nodes.push_back(process->address());
    }
    return nodes;
  }
  const auto add = [&](Address node) {
    if (std::ranges::count(nodes, node) == 0) nodes.push_back(node);
  };
  for (const std::string& item : items_in(party.phrase)) {
    if (const auto role = std::ranges::find(roles, item, &Role::name); role != roles.end()) {
      if (const auto holder = role->holder()) add(*holder);
      continue;
    }
    for (const std::string_view name : split(item, " ")) {
      if (const Process* process = sim_.find(name)) add(process->address());
    }
  }
  return nodes;
}

void Faults::apply(const ScheduledFault& scheduled) {
  const FaultStep& step = scheduled.step;
  std::vector<Address> left = resolve(step.left, resolve(step.right, {}));
  std::vector<Address> right = resolve(step.right, left);
  const bool two_sided =
      step.verb == Verb::cut || step.verb == Verb::cut_one_way || step.verb == Verb::clog;
  if ((left.empty() && step.verb != Verb::mend) || (right.empty() && two_sided)) {
    if (scheduled.stream.empty() && sim_.tracer.on()) trace_skip(step);
    return;
  }
  for (const Probe& probe : scheduled.probes) probe.reach();

  if (!scheduled.stream.empty() && sim_.decider.keeps_books()) {
    if (sim_.decider.replaying()) sim_.decider.use(scheduled.listed_at);
    sim_.decider.record(scheduled.stream, scheduled.index,
                        outcome_of(step, sim_.names_of(left), sim_.names_of(right)));
  }
  sim_.digest.add(static_cast<std::uint64_t>(sim_.now.time_since_epoch().count()) +
                  static_cast<std::uint64_t>(step.verb));
  for (const auto& side : {std::span(left), std::span(right)}) {
    for (const Address node : side) sim_.digest.add(sim_.processes[node.index()]->label.hash());
  }

  if (step.verb == Verb::mend) {
    blockages_.mend_all();
  } else if (two_sided) {
    blockages_.add(step, std::move(left), std::move(right));
  } else {
    for (const Address node : left) strike(step, *sim_.processes[node.index()]);
  }
}

void Faults::trace_skip(const FaultStep& step) {
  const Outcome typed = outcome_of(step, step.left.phrase, step.right.phrase);
  sim_.tracer.add(nullptr, {.kind = StepKind::note,
                            .text = fmt::format("the step `{}` finds no node", to_string(typed))});
}

void Faults::strike(const FaultStep& step, Process& process) {
  switch (step.verb) {
    case Verb::crash: return crash(process, step.length);
    case Verb::pause: return pause(process, step.length);
    case Verb::restart: crash(process, std::nullopt); return recover(process);
    case Verb::resume:
      if (process.state == Process::State::paused) recover(process);
      return;
    default:
      ++sim_.fired[Fault::clock];
      process.clock_offset =
          std::clamp(process.clock_offset + step.amount, -longest_duration, longest_duration);
      if (sim_.tracer.on()) {
        sim_.tracer.add(&process, {.kind = StepKind::clock,
                                   .text = "has its clock jump by " + to_string(step.amount),
                                   .fault = true});
      }
  }
}

void Faults::begin_outage(Process& process, StepKind kind, std::optional<Duration> length,
                          bool by_fault) {
  sim_.digest.add(process.label.hash() + static_cast<std::uint64_t>(kind));
  if (by_fault) ++sim_.fired[kind == StepKind::crash ? Fault::crash : Fault::pause];
  if (sim_.tracer.on()) {
    const char* const verb = kind == StepKind::pause ? "pauses" : by_fault ? "crashes" : "exits";
    process.outage_step = sim_.tracer.add(
        &process, {.kind = kind, .text = verb + lasting(length), .fault = by_fault});
  }
  const std::uint32_t outage = ++process.outages;
  // Healing ends every outage, but a node may still exit by itself afterwards.
  if (!length || (!sim_.healed && sim_.now + *length >= sim_.heal_at)) return;
  sim_.scheduler.at(sim_.now + *length, [&process, outage] {
    if (process.outages == outage) process.sim.faults.recover(process);
  });
}

void Faults::crash(Process& process, std::optional<Duration> length, bool by_fault) {
  if (process.state == Process::State::down) return;
  begin_outage(process, StepKind::crash, length, by_fault);
  sim_.scheduler.kill(process);
  sim_.disks.after_crash(process, length, by_fault);
}

void Faults::crash_running(Process& process, std::optional<Duration> length, bool by_fault) {
  sim_.scheduler.after_interrupt([this, &process, length, by_fault] {
    crash(process, length, by_fault);
    sim_.judge.after_step();
  });
  sim_.scheduler.interrupt();
}

void Faults::pause(Process& process, std::optional<Duration> length) {
  if (process.state != Process::State::running) return;
  begin_outage(process, StepKind::pause, length, true);
  process.state = Process::State::paused;
}

void Faults::recover(Process& process) {
  ++process.outages;
  sim_.aim.open_aftermath();
  if (process.state == Process::State::down) {
    sim_.scheduler.start(process);
  } else if (process.state == Process::State::paused) {
    process.state = Process::State::running;
    if (sim_.tracer.on()) {
      sim_.tracer.add(&process,
                      {.kind = StepKind::resume, .text = "resumes", .cause = process.outage_step});
    }
    sim_.scheduler.requeue(process.held);
  }
}

bool Faults::strike_at_probe(Process& process, const Label& probe) {
  const Plan& plan = sim_.plan;
  if (!(sim_.decider.replaying() || plan.crash_at_probe || plan.pause_at_probe ||
        plan.aim_at_first || plan.aim_at_aftermath)) {
    return false;
  }
  const Stream stream = Stream("probe") / process.label / probe;
  const std::uint32_t index = process.draws.take(stream.key());
  const Pick pick = sim_.decider.pick(stream, index, probe_outcomes, [&](Dice& dice) {
    return process.spared ? Pick{}
                          : sim_.aim.roll_at_probe({stream.key(), index, probe.hash()}, dice);
  });
  if (pick.choice == 0) return false;
  // Not at once: a probe may sit in the middle of a checker's update.
  sim_.scheduler.at(sim_.now, [this, &process, pick] {
    if (sim_.healed) return;
    pick.choice == 1 ? crash(process, pick.duration()) : pause(process, pick.duration());
  });
  return true;
}

void Faults::heal() {
  blockages_.mend_all();
  for (const auto& process : sim_.processes) recover(*process);
}

}  // namespace derail::detail
