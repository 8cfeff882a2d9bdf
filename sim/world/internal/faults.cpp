#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/engine/text.hpp>
#include <derail/sim/world/internal/simulation.hpp>

#include <ranges>
#include <tuple>

namespace derail::detail {
namespace {

using Verb = FaultStep::Verb;

constexpr Duration largest_skew = 10s;
constexpr std::int64_t largest_drift_ppm = 50'000;
constexpr std::array<std::string_view, 3> probe_outcomes{"nothing", "crash", "pause"};

std::string lasting(std::optional<Duration> length) {
  return length ? " for " + to_string(*length) : "";
}

}  // namespace

bool Faults::allows(Fault fault) const { return sim_.rules.rates[fault] != Rate{}; }

bool Faults::covers(std::uint64_t family) const {
  return sim_.decider.dice(family).chance(sim_.plan.site_share);
}

Rate Faults::rate(Fault fault, std::uint64_t family) const {
  const Rate planned = sim_.plan.rates[fault];
  if (!planned || sim_.rules.rates[fault]) return planned;
  return covers(family + static_cast<std::uint64_t>(fault)) ? planned : Rate{};
}

bool Faults::aims_at(const Site& site) {
  const Plan& plan = sim_.plan;
  // In 32 bits, which divide several times as fast.
  std::uint64_t chance =
      static_cast<std::uint32_t>(plan.aim_at_first.millionths) / (site.index + 1);
  if (aftermath_ > 0) {
    --aftermath_;
    chance += plan.aim_at_aftermath.millionths;
  }
  return chance != 0 && sim_.decider.dice(~site.stream, site.index).chance({chance}) &&
         covers(site.family);
}

void Faults::open_aftermath() { aftermath_ = sim_.plan.aftermath; }

Duration Faults::outage_length(Dice& dice, Duration shortest) const {
  const Duration longest = sim_.heal_at.time_since_epoch() / static_cast<std::int64_t>(Rate::one) *
                           static_cast<std::int64_t>(sim_.plan.longest_outage.millionths);
  return sim_.round_length(dice.spread(shortest, std::max(shortest, longest)));
}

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
  for (const Outcome& step : sim_.rules.script) scheduled_.push_back({parse_fault_step(step)});
  for (const ScheduledFault& fault : scheduled_) {
    if (fault.step.at >= sim_.heal_at) continue;
    sim_.scheduler.at(fault.step.at, [this, &fault] { apply(fault); });
  }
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
  const auto role = std::ranges::find(roles, party.phrase, &Role::name);
  if (role != roles.end()) {
    if (const auto holder = role->holder()) nodes.push_back(*holder);
  } else if (party.phrase == everyone_else) {
    for (const auto& process : sim_.processes) {
      if (std::ranges::count(other, process->address()) == 0) nodes.push_back(process->address());
    }
  } else {
    for (const std::string_view name : names_in(party.phrase)) {
      if (const Process* process = sim_.find(name)) nodes.push_back(process->address());
    }
  }
  return nodes;
}

std::string Faults::names(std::span<const Address> nodes) const {
  return joined(nodes | std::views::transform([&](Address node) { return sim_.name_of(node); }),
                " ");
}

void Faults::apply(const ScheduledFault& scheduled) {
  const FaultStep& step = scheduled.step;
  std::vector<Address> left = resolve(step.left, resolve(step.right, {}));
  std::vector<Address> right = resolve(step.right, left);
  const bool two_sided =
      step.verb == Verb::cut || step.verb == Verb::cut_one_way || step.verb == Verb::clog;
  if ((left.empty() && step.verb != Verb::mend) || (right.empty() && two_sided)) return;

  if (!scheduled.stream.empty() && sim_.decider.keeps_books()) {
    if (sim_.decider.replaying()) sim_.decider.use(scheduled.listed_at);
    sim_.decider.record(scheduled.stream, scheduled.index,
                        outcome_of(step, names(left), names(right)));
  }
  sim_.digest.add(static_cast<std::uint64_t>(sim_.now.time_since_epoch().count()) +
                  static_cast<std::uint64_t>(step.verb));
  for (const auto& side : {std::span(left), std::span(right)}) {
    for (const Address node : side) sim_.digest.add(sim_.processes[node.index()]->label.hash());
  }

  if (step.verb == Verb::mend) {
    mend_all();
  } else if (two_sided) {
    block(step, std::move(left), std::move(right));
  } else {
    for (const Address node : left) strike(step, *sim_.processes[node.index()]);
  }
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
  open_aftermath();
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
    if (process.spared) return Pick{};
    const bool aimed = aims_at({stream.key(), index, probe.hash()});
    const std::uint64_t nothing = aimed ? 0 : Rate::one;
    const std::uint64_t crash = aimed ? allows(Fault::crash) : plan.crash_at_probe.millionths;
    const std::uint64_t pause = aimed ? allows(Fault::pause) : plan.pause_at_probe.millionths;
    const std::uint64_t roll = dice.below(nothing + crash + pause);
    if (roll < nothing || crash + pause == 0 || !(aimed || covers(probe.hash()))) return Pick{};
    return Pick{.choice = roll < nothing + crash ? 1U : 2U, .length = outage_length(dice)};
  });
  if (pick.choice == 0) return false;
  // Not at once: a probe may sit in the middle of a checker's update.
  sim_.scheduler.at(sim_.now, [this, &process, pick] {
    if (sim_.healed) return;
    pick.choice == 1 ? crash(process, pick.duration()) : pause(process, pick.duration());
  });
  return true;
}

void Faults::block(const FaultStep& step, std::vector<Address> left, std::vector<Address> right) {
  ++sim_.fired[step.verb == Verb::clog ? Fault::clog : Fault::partition];
  switch_blockage(blockages_.emplace_back(Blockage{step.verb, std::move(left), std::move(right)}),
                  +1);
  if (!step.length || sim_.now + *step.length >= sim_.heal_at) return;
  sim_.scheduler.at(sim_.now + *step.length, [this, place = blockages_.size() - 1] {
    if (blockages_[place].standing) switch_blockage(blockages_[place], -1);
  });
}

void Faults::switch_blockage(Blockage& blockage, int delta) {
  blockage.standing = delta > 0;
  const bool is_clog = blockage.verb == Verb::clog;
  const auto kind = is_clog ? Network::Block::clog : Network::Block::cut;
  sim_.network.change(kind, blockage.left, blockage.right, delta);
  if (blockage.verb == Verb::cut) sim_.network.change(kind, blockage.right, blockage.left, delta);
  if (!sim_.tracer.on()) return;

  const std::string left = names(blockage.left);
  const std::string right = names(blockage.right);
  Step step{.kind = blockage.standing ? StepKind::cut : StepKind::mend,
            .subject = is_clog                      ? "clog"
                       : blockage.verb == Verb::cut ? "cut"
                                                    : "one-way cut",
            .cause = blockage.step,
            .fault = blockage.standing};
  const char* const state = !blockage.standing ? "mended" : is_clog ? "clogged" : "cut";
  step.text = blockage.verb == Verb::cut
                  ? fmt::format("links between {} and {} are {}", left, right, state)
                  : fmt::format("links from {} to {} are {}", left, right, state);
  for (const Address node : blockage.left) step.side.emplace_back(sim_.name_of(node));
  for (const Address node : blockage.right) step.other_side.emplace_back(sim_.name_of(node));
  blockage.step = sim_.tracer.add(nullptr, std::move(step));
}

void Faults::mend_all() {
  for (Blockage& blockage : blockages_) {
    if (blockage.standing) switch_blockage(blockage, -1);
  }
}

void Faults::heal() {
  mend_all();
  for (const auto& process : sim_.processes) recover(*process);
}

}  // namespace derail::detail
