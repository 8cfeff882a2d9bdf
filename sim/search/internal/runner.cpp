#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/search/internal/last_words.hpp>
#include <derail/sim/search/internal/runner.hpp>
#include <derail/sim/world/internal/simulation.hpp>

#include <algorithm>
#include <stdexcept>

namespace derail::detail {

static void fields(auto& archive, Job& job) {
  archive(job.draft.settings, job.draft.decisions, job.matching, job.seed, job.traced);
}

static void fields(auto& archive, Cast::Member& member) { archive(member.name, member.spared); }
static void fields(auto& archive, Cast& cast) {
  archive(cast.nodes, cast.may_partition, cast.least_latency, cast.least_call_latency);
}

// The rest of a trial is in the journals.
static void fields(auto& archive, Trial& trial) {
  archive(trial.failure, trial.unused, trial.events, trial.refusal);
}

namespace {

Cast cast_of(const Simulation& sim) {
  Cast cast{.may_partition = sim.faults.allows(Fault::partition),
            .least_latency = sim.rules.latency.least,
            .least_call_latency = sim.rules.call_latency.least};
  for (const auto& process : sim.processes) {
    cast.nodes.push_back({std::string(process->label.text()), process->spared});
  }
  return cast;
}

void keep(std::string_view text, std::span<char> slot) {
  slot[text.copy(slot.data(), slot.size() - 1)] = '\0';
}

}  // namespace

Runner::Runner(const Target& target, const Limits& limits, Checkpoint checkpoint, Reports reports)
    : target_(target), limits_(limits), checkpoint_(std::move(checkpoint)), reports_(reports) {}

Trial Runner::run(const Job& job) {
  checkpoint_();
  decisions_.clear();
  cast_.clear();
  instants_.clear();
  *last_step_ = {};
  if (!child_) child_.emplace([this](const Channel& parent) { serve(parent); });
  child_->channel().send(packed(job));
  const auto answer = await_message(*child_, checkpoint_);
  longest_step_ = std::max(longest_step_, child_->longest_step());

  Trial trial = answer ? Unpacker(*answer).take<Trial>() : Trial{.failure = obituary()};
  if (trial.failure || job.record_always) {
    trial.taken = decisions_.entries();
    // An operation is recorded before it is due.
    std::ranges::stable_sort(trial.taken, {}, &Decision::taken_at);
    if (Unpacker cast = cast_.reader(); !cast.empty()) trial.cast = cast.take<Cast>();
  }
  trial.instants = instants_.entries();
  return trial;
}

Failure Runner::obituary() {
  Failure failure = cause_of_death(*child_);
  child_.reset();
  failure.time = last_step_->time;
  failure.node = last_step_->node.data();
  if (const std::string_view text = last_step_->text.data(); !text.empty()) {
    failure.violation.actual += fmt::format(" (the last step: {}{}{})", failure.node,
                                            failure.node.empty() ? "" : " ", text);
  }
  return failure;
}

void Runner::serve(const Channel& parent) {
  if (reports_ == Reports::causes_only) skip_sanitizer_reports();
  while (const auto message = parent.receive()) {
    Trial trial;
    try {
      trial = run_here(Unpacker(*message).take<Job>());
    } catch (const InputError& error) {
      trial.refusal = error.what();
    }
    parent.send(packed(trial));
  }
}

Observers Runner::observers_for(const Job& job) {
  Observers observers{.on_decision = [this](const Decision& taken) { decisions_.add(taken); }};
  if (!job.traced) return observers;
  observers.on_step = [this](const Step& step) {
    if (step.time != last_step_->time) instants_.add(step.time);
    last_step_->time = step.time;
    keep(step.node, last_step_->node);
    keep(step.text, last_step_->text);
  };
  return observers;
}

Trial Runner::run_here(const Job& job) {
  const Settings& settings = job.draft.settings;
  const Observers observers = observers_for(job);
  const Setup& setup = target_.setup();
  // Started only now, so that reading a long script is not taken for a hang.
  std::optional<Watchdog> watchdog;
  const Setup watched = [&](World& world) {
    if (!watchdog) watchdog.emplace(limits_);
    setup(world);
    cast_.clear();
    cast_.add(cast_of(Simulation::of(world)));
  };

  RunResult result =
      job.seed ? simulate(watched, settings, target_.strategy->plan(*job.seed), observers)
               : simulate(watched, settings, Script{job.draft.decisions, job.matching}, observers);
  return {.failure = std::move(result.failure),
          .unused = std::move(result.unused),
          .events = result.events};
}

std::optional<std::string> await_message(const Child& child, const Checkpoint& checkpoint) {
  while (!child.channel().ready(50ms)) checkpoint();
  return child.channel().receive();
}

Failure cause_of_death(Child& child) {
  Ending ending = child.wait();
  if (!ending.failure) {
    throw std::runtime_error("a process was killed from outside, perhaps for want of memory");
  }
  return std::move(*ending.failure);
}

}  // namespace derail::detail
