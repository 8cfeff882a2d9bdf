#include <derail/sim/world/stores/internal/device.hpp>
#include <derail/sim/world/stores/store.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <stdexcept>
#include <utility>

namespace derail::detail {
namespace {

constexpr int speed_of_cache = 20;

OutcomeSet closed_fates(const Device& device, CallShape shape, bool is_too_large) {
  OutcomeSet closed = device.ruled_out;
  if (is_too_large) closed |= set_of(CallFate::refused, CallFate::unconfirmed, CallFate::late);
  if (!shape.writes) closed |= set_of(CallFate::unconfirmed, CallFate::late);
  if (!shape.divisible) closed |= set_of(CallFate::partial);
  if (!shape.needs_space) closed |= set_of(CallFate::full);
  return closed;
}

// A handler cannot be suspended, so its node pauses once it has returned.
void pause_running(Device& device, Process& caller, const Label& label,
                   std::optional<Duration> length) {
  if (device.run.healed) return;
  device.outages.pause(caller, length);
  if (device.scheduler.current_task() != nullptr) {
    device.scheduler.sleep_until(device.run.now, Alarm::Kind::wake, label, "its pause to end");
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

Call::Call(Device& device, const Label& label, CallShape shape, std::size_t size)
    : device_(device),
      label_(label),
      writes_(shape.writes),
      is_too_large_(size > device.largest_call) {
  RunState& run = device.run;
  Scheduler& scheduler = device.scheduler;
  if (!scheduler.alive()) return;
  Process* const caller = scheduler.current();
  if (caller == nullptr) {  // A scenario that is filling its store.
    if (!is_too_large_) outcome_ = CallOutcome::done;
    return;
  }

  if (run.tracer.on()) run.tracer.end_call();
  Draw draw{device.latency_kind,
            {combine(combine(device.key, caller->label.hash()), label.hash()),
             {&device.name, &caller->label, &label_}}};
  index_ = draw.index = caller->draws.take(draw.site.key);
  if (scheduler.current_task() != nullptr) {
    draw.range = durations(device.rules.call_latency.least, device.rules.call_latency.least);
    if (device.thins_delays) draw.thinning = shape.thinning;
    Duration latency = run.decider.duration(draw);
    if (latency > device.rules.call_latency.most) {
      slow_ = latency;
      ++run.fired[Fault::delay];
      run.expect_activity_until(run.now + latency);
    } else if (shape.is_cached) {
      latency /= speed_of_cache;
    }
    scheduler.sleep_until(run.now + latency, Alarm::Kind::wake, label, device.name.text());
  } else {
    scheduler.count_step();
  }
  if (!scheduler.alive()) return;
  if (run.tracer.on()) run.tracer.expect_step_of(draw);

  if (!run.healed) {
    const Answer answer = run.decider.named({.kind = device.fault_kind,
                                             .site = draw.site,
                                             .index = draw.index,
                                             .closed = closed_fates(device, shape, is_too_large_),
                                             .spared = caller->spared,
                                             .aim_thinning = device.aim_thinning,
                                             .thinning = shape.thinning});
    fate_ = static_cast<CallFate>(answer.value);
    how_long_ = answer.length();
  }
  if (fate_ == CallFate::crash_before) device.outages.crash_running(*caller, how_long_);
  if (fate_ == CallFate::pause_before) pause_running(device, *caller, label, how_long_);
  if (scheduler.halted()) return;

  if (shape.writes && !shape.is_cached) run.show({Sign::Type::call, *caller, label.hash()});
  began_ = true;
  traced_ = run.tracer.on();
  outcome_ = fate_ <= CallFate::late ? static_cast<CallOutcome>(fate_) : CallOutcome::done;
  if (fate_ >= CallFate::partial) outcome_ = CallOutcome::refused;
  ++run.events;
  run.digest.add(draw.site.key);
  if (outcome_ != CallOutcome::done) ++run.fired[device.fault];
  if (is_too_large_) outcome_ = CallOutcome::refused;
}

bool Call::finish() {
  if (!began_) return outcome_ == CallOutcome::done;
  RunState& run = device_.run;
  if (!device_.scheduler.alive()) return false;
  Process& caller = *device_.scheduler.current();
  if (traced_) run.tracer.end_call();
  if (fate_ == CallFate::crash_after && !run.healed) {
    device_.outages.crash_running(caller, how_long_);
  }
  if (fate_ == CallFate::pause_after) pause_running(device_, caller, label_, how_long_);
  return outcome_ == CallOutcome::done && !device_.scheduler.halted();
}

// The step waits for the call's result, unless the run ends, or another call begins, inside it.
void Call::describe_arguments(std::string_view arguments) const {
  RunState& run = device_.run;
  const std::string_view store = device_.name.text();
  // A program's call of a disk is labelled by its file too, which the arguments name already.
  const std::string_view label = label_.text();
  const auto verb = device_.fault == Fault::disk ? label.substr(0, label.find(' ')) : label;
  const bool changes =
      writes_ && !is_too_large_ && fate() != CallFate::refused && fate() != CallFate::late;
  run.tracer.begin_call(
      {.caller = device_.scheduler.current(),
       .text = fmt::format("{}.{}({})", store, verb, arguments),
       .ending = (slow_ == 0ns ? "" : ", which took " + to_string(slow_)) +
                 (is_too_large_ ? ": refused as too large" : ending(fate(), how_long_)),
       .step = {.time = run.now,
                .kind = StepKind::call,
                .peer = std::string(store),
                .subject = std::string(label),
                .depends_on = device_.last_write,
                .fault = (outcome_ != CallOutcome::done && !is_too_large_) || slow_ != 0ns,
                .length = slow_ == 0ns ? std::nullopt : std::optional(slow_)},
       .last_write = changes ? &device_.last_write : nullptr});
}

void Call::describe_result(std::string_view result) const {
  auto& open = device_.run.tracer.call;
  if (open && !result.empty()) open->text += fmt::format(" = {}", result);
}

void Call::land_later(std::function<void()> effect) {
  RunState& run = device_.run;
  DERAIL_ASSERT(outcome_ == CallOutcome::late);
  const Time landing = run.now + how_long_.value_or(device_.rules.call_latency.most);
  run.expect_activity_until(landing);
  if (std::exchange(traced_, false)) {
    Step line = run.tracer.call->step;
    line.text = fmt::format("{} of {} lands late", run.tracer.call->text,
                            device_.scheduler.current()->name());
    line.cause = run.tracer.end_call();
    effect = [&device = device_, line, change = std::move(effect)]() mutable {
      line.depends_on = device.last_write;
      device.last_write = device.run.tracer.add(nullptr, line);
      change();
    };
  }
  device_.scheduler.at(landing, [&device = device_, change = std::move(effect)] {
    device.run.digest.add(device.key + device.run.now.time_since_epoch().count());
    change();
  });
}

bool Call::decide_to_hold() {
  RunState& run = device_.run;
  const bool takes_effect = outcome_ == CallOutcome::done || outcome_ == CallOutcome::unconfirmed;
  if (!began_ || !takes_effect || run.healed) return false;
  const bool can_wait = device_.scheduler.current_task() != nullptr;
  const Duration usual = device_.rules.call_latency.most;
  const Duration longest =
      can_wait ? device_.longest_transaction.value_or(usual * longest_delay) : 0ns;
  const Answer answer =
      run.decider.named({.kind = Kind::store_commit,
                         .site = site_of(Kind::store_commit, device_.name,
                                         device_.scheduler.current()->label, label_),
                         .index = index_,
                         .range = {.most = longest.count()},
                         .closed = longest == 0ns ? set_of(CommitFate::held_open) : OutcomeSet{0}});
  if (answer.value == 0) return false;
  ++run.fired[Fault::overlap];
  rolls_back_ = static_cast<CommitFate>(answer.value) == CommitFate::rolled_back;
  held_ = std::min(answer.length().value_or(usual), longest);
  return true;
}

void Call::hold_open(std::function<void(bool)> end) {
  RunState& run = device_.run;
  Scheduler& scheduler = device_.scheduler;
  std::optional<Step> line;
  if (std::exchange(traced_, false)) {
    Tracer::OpenCall& open = *run.tracer.call;
    line = open.step;
    line->text = fmt::format("{} of {} {}", open.text, scheduler.current()->name(),
                             rolls_back_ ? "rolls back" : "commits");
    open.ending = ", and holds it open" + lasting(held_) + open.ending;
    open.step.fault = true;
    line->cause = run.tracer.end_call();
  }
  // The store and the caller both wake at the end, in either order. The first ends the transaction.
  const auto pending = std::make_shared<std::function<void(bool)>>(std::move(end));
  const auto end_once = [&device = device_, pending, line, commits = !rolls_back_] {
    if (*pending == nullptr) return;
    device.run.digest.add(device.key + device.run.now.time_since_epoch().count());
    if (line) device.last_write = device.run.tracer.add(nullptr, *line);
    std::exchange(*pending, nullptr)(commits);
  };
  if (held_ > 0ns) {
    const Time until = run.now + held_;
    run.expect_activity_until(until);
    scheduler.at(until, end_once);
    scheduler.sleep_until(until, Alarm::Kind::wake, label_, device_.name.text());
    if (scheduler.halted()) return;
  }
  end_once();
}

void limit_size(Device& device, std::size_t most) { device.largest_call = most; }

void limit_holding(Device& device, Duration longest) {
  if (longest < 0ns || longest > longest_duration / 10) {
    throw std::invalid_argument("open_at_most needs a duration from 0 to 365d");
  }
  device.longest_transaction = longest;
}

void forbid(Device& device, CallOutcome outcome) {
  if (outcome != CallOutcome::done) device.ruled_out |= set_of(outcome);
}

}  // namespace derail::detail
