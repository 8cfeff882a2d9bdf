#include <derail/sim/world/faults/internal/outages.hpp>

namespace derail::detail {

void Outages::begin(Process& process, StepKind kind, std::optional<Duration> length,
                    bool by_fault) {
  run_.digest.add(process.label.hash() + static_cast<std::uint64_t>(kind));
  if (by_fault) ++run_.fired[kind == StepKind::crash ? Fault::crash : Fault::pause];
  if (run_.tracer.on()) {
    const char* const verb = kind == StepKind::pause ? "pauses" : by_fault ? "crashes" : "exits";
    std::string text = exit_text_.empty() ? verb + lasting(length) : std::exchange(exit_text_, "");
    process.outage_step = run_.tracer.add(
        &process, {.kind = kind, .text = std::move(text), .fault = by_fault, .length = length});
  }
  const std::uint32_t outage = ++process.outages;
  // Healing ends every outage, but a node may still exit by itself afterwards.
  if (!length || (!run_.healed && run_.now + *length >= run_.heal_at)) return;
  scheduler_.at(run_.now + *length, [this, &process, outage] {
    if (process.outages == outage) recover(process);
  });
}

void Outages::crash(Process& process, std::optional<Duration> length, bool by_fault) {
  if (process.state == Process::State::down) return;
  begin(process, StepKind::crash, length, by_fault);
  scheduler_.kill(process);
  after_crash(process, length, by_fault);
}

void Outages::crash_running(Process& process, std::optional<Duration> length, bool by_fault) {
  DERAIL_ASSERT(scheduler_.current() == &process);
  scheduler_.after_interrupt([this, &process, length, by_fault] {
    crash(process, length, by_fault);
    scheduler_.end_step();
  });
  scheduler_.interrupt();
}

void Outages::exit_running(Process& process, std::optional<Duration> length, std::string_view how) {
  run_.digest.add(hash_name(how));
  if (run_.tracer.on())
    exit_text_ = std::string(how) + (length ? ", and waits" + lasting(length) : "");
  crash_running(process, length, false);
}

void Outages::pause(Process& process, std::optional<Duration> length) {
  if (process.state != Process::State::running) return;
  begin(process, StepKind::pause, length, true);
  process.state = Process::State::paused;
}

void Outages::recover(Process& process) {
  ++process.outages;
  ++run_.recoveries;
  if (process.state == Process::State::down) {
    scheduler_.start(process);
  } else if (process.state == Process::State::paused) {
    process.state = Process::State::running;
    if (run_.tracer.on()) {
      run_.tracer.add(&process,
                      {.kind = StepKind::resume, .text = "resumes", .cause = process.outage_step});
    }
    scheduler_.requeue(process.held);
  }
  after_recovery(process);
}

bool Outages::strike_after_step(Process& process, Kind kind, const Site& site,
                                std::uint32_t index) {
  if (run_.healed) return false;
  const Draw draw{.kind = kind, .site = site, .index = index, .spared = process.spared};
  const Answer answer = run_.decider.named(draw);
  if (answer.value == 0) return false;
  // It waits for the step to end, since a probe may sit in the middle of a checker's update.
  scheduler_.at(run_.now, [this, &process, answer, stream = draw.key(), index] {
    if (run_.healed) return;
    if (run_.tracer.on()) run_.tracer.expect_step_of(stream, index);
    const bool crashes = node_strikes[answer.value].strike == Strike::crash;
    crashes ? crash(process, answer.length()) : pause(process, answer.length());
  });
  return true;
}

}  // namespace derail::detail
