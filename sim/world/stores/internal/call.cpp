#include <derail/sim/world/internal/simulation.hpp>
#include <derail/sim/world/stores/internal/device.hpp>
#include <derail/sim/world/stores/store.hpp>

namespace derail::detail {
namespace {

constexpr std::size_t place(CallFate fate) { return static_cast<std::size_t>(fate); }

CallFates ruled_out(const Device& device, CallShape shape) {
  CallFates fates = device.ruled_out;
  if (!shape.writes) fates.set(place(CallFate::unconfirmed)).set(place(CallFate::late));
  if (!shape.divisible) fates.set(place(CallFate::partial));
  if (!shape.needs_space) fates.set(place(CallFate::full));
  return fates;
}

auto names_of_open_fates(const Device& device, CallShape shape) {
  const CallFates closed = ruled_out(device, shape);
  auto names = call_fate_names;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (closed[i]) names[i] = {};
  }
  return names;
}

/// The weights of the three things that can strike a call.
struct Harms {
  std::uint64_t fail = 0, crash = 0, pause = 0;
};

[[gnu::noinline]] Pick roll_harm(const Device& device, const Process& caller, CallShape shape,
                                 Harms harms, Dice dice) {
  Simulation& sim = device.sim;
  Aim& aim = sim.aim;
  const CallFates closed = ruled_out(device, shape);
  const auto [fail, crash, pause] = caller.spared ? Harms{harms.fail} : harms;
  std::array<std::uint64_t, call_fate_names.size()> shares{0,     fail,  fail,  fail, crash,
                                                           crash, pause, pause, fail, fail};
  Dice in_use = sim.decider.dice(hash_name("call outcomes"));
  for (std::size_t i = 0; i < shares.size(); ++i) {
    const bool used = in_use.chance(sim.plan.outcome_share) || sim.rules.rates[device.fault];
    if (!used || closed[i]) shares[i] = 0;
  }
  Pick pick{dice.weighted(shares) % shares.size()};
  if (pick.choice != 0) aim.open_aftermath();
  if (pick.choice == place(CallFate::late)) pick.amount = sim.call_grid.long_tail(dice);
  if (pick.choice >= place(CallFate::crash_before) && pick.choice != place(CallFate::partial)) {
    pick.length = aim.outage_length(dice);
  }
  return pick;
}

DERAIL_INLINE Pick roll_fate(const Device& device, const Process& caller, const Site& site,
                             CallShape shape, Dice& dice) {
  Simulation& sim = device.sim;
  Aim& aim = sim.aim;
  if (aim.aims_at(site)) {
    const Harms harms{aim.allows(device.fault) ? 3U : 0U, aim.allows(Fault::crash) ? 3U : 0U,
                      aim.allows(Fault::pause) ? 1U : 0U};
    return roll_harm(device, caller, shape, harms, dice);
  }
  // Most calls end here, on one roll, without asking which sites this run covers.
  const std::uint64_t fail = sim.plan.rates[device.fault].millionths *
                             (sim.rules.rates[device.fault] ? shape.thinning : 1);
  const std::uint64_t crash = sim.plan.crash_at_call.millionths;
  const std::uint64_t roll = dice.below(Rate::one * shape.thinning);
  if (roll >= fail + crash + sim.plan.pause_at_call.millionths) return {};
  Harms harms;
  if (roll < fail) {
    harms.fail = aim.rate(device.fault, site.family) ? 1 : 0;
  } else if (aim.covers(site.family)) {
    (roll < fail + crash ? harms.crash : harms.pause) = 1;
  }
  return roll_harm(device, caller, shape, harms, dice);
}

DERAIL_INLINE Duration decide_latency(Simulation& sim, const Stream<5>& stream, std::uint32_t index,
                                      std::uint64_t family) {
  const Duration least = sim.rules.call_latency.least;
  const Duration latency = sim.decider.amount(stream, index, {least, least}, [&](Dice& dice) {
    const Duration usual = sim.call_grid.usual(dice.bits());
    const bool slow = !sim.healed && dice.chance(sim.plan.rates[Fault::delay]) &&
                      sim.aim.rate(Fault::delay, family);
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
    case CallFate::full: return ": the disk is full" + lasting(length);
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

  if (sim.tracer.on()) sim.tracer.end_call();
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
    const Pick pick = sim.decider.pick(
        stream / "fault", index, [&] { return names_of_open_fates(device, shape); },
        [&](Dice& dice) {
          return roll_fate(device, *caller, {stream.key(), index, family}, shape, dice);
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
  if (traced_) sim.tracer.end_call();
  if (fate_ == place(CallFate::crash_after) && !sim.healed) {
    sim.faults.crash_running(caller, how_long_);
  }
  if (fate_ == place(CallFate::pause_after)) pause_running(caller, label_, how_long_);
  return outcome_ == CallOutcome::done && !sim.scheduler.muted();
}

// The step waits for the call's result, unless the run ends, or another call begins, inside it.
void Call::describe_arguments(std::string_view arguments) const {
  Simulation& sim = device_.sim;
  const std::string_view store = device_.name.text();
  const bool changes = writes_ && fate() != CallFate::refused && fate() != CallFate::late;
  sim.tracer.call = {.caller = sim.scheduler.current(),
                     .text = fmt::format("{}.{}({})", store, label_.text(), arguments),
                     .ending = (slow_ == 0ns ? "" : ", which took " + to_string(slow_)) +
                               ending(fate(), how_long_),
                     .step = {.time = sim.now,
                              .kind = StepKind::call,
                              .peer = std::string(store),
                              .subject = std::string(label_.text()),
                              .cause = device_.last_write,
                              .fault = outcome_ != CallOutcome::done || slow_ != 0ns},
                     .last_write = changes ? &device_.last_write : nullptr};
}

void Call::describe_result(std::string_view result) const {
  auto& open = device_.sim.tracer.call;
  if (open && !result.empty()) open->text += fmt::format(" = {}", result);
}

void Call::land_later(std::function<void()> effect) {
  Simulation& sim = device_.sim;
  const Time landing = sim.now + how_long_.value_or(sim.rules.call_latency.most);
  sim.judge.expect_activity_until(landing);
  if (std::exchange(traced_, false)) {
    Step line = sim.tracer.call->step;
    line.text =
        fmt::format("{} of {} lands late", sim.tracer.call->text, sim.scheduler.current()->name());
    line.cause = sim.tracer.end_call();
    effect = [&device = device_, line, change = std::move(effect)] {
      device.last_write = device.sim.tracer.add(nullptr, line);
      change();
    };
  }
  sim.scheduler.at(landing, [&device = device_, change = std::move(effect)] {
    device.sim.digest.add(device.stream.key() + device.sim.now.time_since_epoch().count());
    change();
  });
}

void forbid(Device& device, CallOutcome outcome) {
  if (outcome != CallOutcome::done) device.ruled_out.set(static_cast<std::size_t>(outcome));
}

}  // namespace derail::detail
