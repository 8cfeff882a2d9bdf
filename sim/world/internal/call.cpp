#include <derail/sim/world/internal/device.hpp>
#include <derail/sim/world/internal/simulation.hpp>
#include <derail/sim/world/store.hpp>

namespace derail::detail {
namespace {

using Fates = std::array<std::string_view, call_fate_names.size()>;

constexpr std::size_t place(CallFate fate) { return static_cast<std::size_t>(fate); }

Pick roll_fate(const Device& device, const Process& caller, const Site& site, const Fates& fates,
               std::uint32_t thinning, Dice& dice) {
  Simulation& sim = device.sim;
  Faults& faults = sim.faults;
  std::uint64_t fail = sim.plan.rates[device.fault].millionths;
  std::uint64_t crash = sim.plan.crash_at_call.millionths;
  std::uint64_t pause = sim.plan.pause_at_call.millionths;
  if (faults.aims_at(site)) {
    fail = faults.allows(device.fault) ? 3 : 0;
    crash = faults.allows(Fault::crash) ? 3 : 0;
    pause = faults.allows(Fault::pause) ? 1 : 0;
  } else {
    // Most calls end here, on one roll, without asking which sites this run covers.
    if (sim.rules.rates[device.fault]) fail *= thinning;
    const std::uint64_t roll = dice.below(Rate::one * thinning);
    if (roll >= fail + crash + pause) return {};
    const bool covered = faults.covers(site.family);
    crash = covered && roll >= fail && roll < fail + crash ? 1 : 0;
    pause = covered && roll >= fail && crash == 0 ? 1 : 0;
    fail = roll < fail && faults.rate(device.fault, site.family) ? 1 : 0;
  }
  if (caller.spared) crash = pause = 0;

  std::array<std::uint64_t, call_fate_names.size()> shares{0,     fail,  fail,  fail, crash,
                                                           crash, pause, pause, fail, fail};
  Dice in_use = sim.decider.dice(hash_name("call outcomes"));
  for (std::size_t i = 0; i < shares.size(); ++i) {
    const bool used = in_use.chance(sim.plan.outcome_share) || sim.rules.rates[device.fault];
    if (!used || fates[i].empty()) shares[i] = 0;
  }
  Pick pick{dice.weighted(shares) % shares.size()};
  if (pick.choice != 0) faults.open_aftermath();
  if (pick.choice == place(CallFate::late)) pick.amount = sim.call_grid.long_tail(dice);
  if (pick.choice >= place(CallFate::crash_before) && pick.choice != place(CallFate::partial)) {
    pick.length = faults.outage_length(dice);
  }
  return pick;
}

Duration decide_latency(Simulation& sim, const Stream& stream, std::uint32_t index,
                        std::uint64_t family) {
  const Duration least = sim.rules.call_latency.least;
  const Duration latency = sim.decider.amount(stream, index, {least, least}, [&](Dice& dice) {
    const Duration usual = sim.call_grid.usual(dice.bits());
    const bool slow = !sim.healed && dice.chance(sim.plan.rates[Fault::delay]) &&
                      sim.faults.rate(Fault::delay, family);
    return slow ? sim.call_grid.long_tail(dice) : usual;
  });
  if (latency > sim.rules.call_latency.most) {
    ++sim.fired[Fault::delay];
    sim.judge.expect_activity_until(sim.now + latency);
  }
  return latency;
}

// A handler cannot be suspended, so its node pauses once it has returned.
void pause_running(Process& caller, const Label& label, std::optional<Duration> length) {
  Simulation& sim = caller.sim;
  if (sim.healed) return;
  sim.faults.pause(caller, length);
  if (sim.scheduler.current_task() != nullptr) {
    sim.scheduler.sleep_until(sim.now, Alarm::Kind::wake, label, "its pause to end");
  }
}

std::string ending(CallFate fate, std::optional<Duration> length) {
  switch (fate) {
    case CallFate::refused: return ": refused";
    case CallFate::unconfirmed: return ": done, but reported failed";
    case CallFate::late: return ": reported failed, but still on its way";
    case CallFate::partial: return ": fails part-way";
    case CallFate::full: return ": the disk is full" + (length ? " for " + to_string(*length) : "");
    default: return "";
  }
}

}  // namespace

Call::Call(Device& device, const Label& label, CallShape shape)
    : device_(device), label_(label), writes_(shape.writes) {
  Simulation& sim = device.sim;
  Scheduler& scheduler = sim.scheduler;
  if (!scheduler.alive()) return;
  Process* const caller = scheduler.current();
  if (caller == nullptr) {  // A scenario that is filling its store.
    outcome_ = CallOutcome::done;
    return;
  }

  const Stream stream = device.stream / caller->label / label;
  const std::uint32_t index = caller->draws.take(stream.key());
  const std::uint64_t family = device.name.hash() + label.hash();
  if (scheduler.current_task() != nullptr) {
    const Duration latency = decide_latency(sim, stream / "latency", index, family);
    slow_ = latency > sim.rules.call_latency.most ? latency : 0ns;
    scheduler.sleep_until(sim.now + latency, Alarm::Kind::wake, label, device.name.text());
  } else {
    scheduler.count_step();
  }
  if (!scheduler.alive()) return;

  if (!sim.healed) {
    Fates fates = device.fates;
    if (!writes_) fates[place(CallFate::unconfirmed)] = fates[place(CallFate::late)] = {};
    if (!shape.divisible) fates[place(CallFate::partial)] = {};
    if (!shape.needs_space) fates[place(CallFate::full)] = {};
    const Site site{stream.key(), index, family};
    const Pick pick = sim.decider.pick(stream / "fault", index, fates, [&](Dice& dice) {
      return roll_fate(device, *caller, site, fates, shape.thinning, dice);
    });
    fate_ = pick.choice;
    how_long_ = pick.duration();
  }
  if (fate_ == place(CallFate::crash_before)) sim.faults.crash_running(*caller, how_long_);
  if (fate_ == place(CallFate::pause_before)) pause_running(*caller, label, how_long_);
  if (scheduler.muted()) return;

  began_ = true;
  traced_ = sim.tracer.on();
  outcome_ = fate_ <= place(CallFate::late) ? static_cast<CallOutcome>(fate_) : CallOutcome::done;
  if (fate_ >= place(CallFate::partial)) outcome_ = CallOutcome::refused;
  ++sim.events;
  sim.digest.add(stream.key());
  if (outcome_ != CallOutcome::done) ++sim.fired[device.fault];
}

bool Call::finish() {
  if (!began_) return outcome_ == CallOutcome::done;
  Simulation& sim = device_.sim;
  if (!sim.scheduler.alive()) return false;
  Process& caller = *sim.scheduler.current();
  const StepNumber step = traced_ ? trace() : no_step;
  if (outcome_ == CallOutcome::late) land(step);
  if (fate_ == place(CallFate::crash_after) && !sim.healed) {
    sim.faults.crash_running(caller, how_long_);
  }
  if (fate_ == place(CallFate::pause_after)) pause_running(caller, label_, how_long_);
  return outcome_ == CallOutcome::done && !sim.scheduler.muted();
}

std::string Call::text() const {
  return fmt::format("{}.{}({})", device_.name.text(), label_.text(), arguments_);
}

StepNumber Call::trace() {
  Simulation& sim = device_.sim;
  const StepNumber step = sim.tracer.add(
      sim.scheduler.current(),
      {.kind = StepKind::call,
       .peer = std::string(device_.name.text()),
       .subject = std::string(label_.text()),
       .text = fmt::format("calls {}{}{}{}{}", text(), result_.empty() ? "" : " = ", result_,
                           slow_ == 0ns ? "" : ", which took " + to_string(slow_),
                           ending(fate(), how_long_)),
       .cause = device_.last_write,
       .fault = outcome_ != CallOutcome::done || slow_ != 0ns});
  if (writes_ && fate() != CallFate::refused && fate() != CallFate::late) {
    device_.last_write = step;
  }
  return step;
}

void Call::land(StepNumber step) {
  Simulation& sim = device_.sim;
  const Time landing = sim.now + how_long_.value_or(sim.rules.call_latency.most);
  sim.judge.expect_activity_until(landing);
  Step line;
  if (traced_) {
    line = {.kind = StepKind::call,
            .peer = std::string(device_.name.text()),
            .subject = std::string(label_.text()),
            .text = fmt::format("{} of {} lands late", text(), sim.scheduler.current()->name()),
            .cause = step,
            .fault = true};
  }
  sim.scheduler.at(landing, [&device = device_, line, effect = std::move(late_effect_)] {
    device.sim.digest.add(device.stream.key() + device.sim.now.time_since_epoch().count());
    if (device.sim.tracer.on()) device.last_write = device.sim.tracer.add(nullptr, line);
    effect();
  });
}

void forbid(Device& device, CallOutcome outcome) {
  if (outcome != CallOutcome::done) device.fates[static_cast<std::size_t>(outcome)] = {};
}

}  // namespace derail::detail
