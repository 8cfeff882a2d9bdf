#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/isolation/internal/exit_record.hpp>
#include <derail/sim/shrink/internal/runner.hpp>
#include <derail/sim/world/internal/simulation.hpp>

#include <boost/algorithm/apply_permutation.hpp>

#include <algorithm>
#include <numeric>

namespace derail::detail {

/// A Job as the child has it.
struct Runner::Order {
  Settings settings;
  Script script;
  std::optional<std::uint64_t> seed;
  bool traced = false, recorded = false;

  static std::string bytes_of(const Job& job) {
    Packer packer;
    packer(job.draft.settings, job.draft.decisions, job.matching, job.seed, job.traced,
           job.record != Job::Record::never);
    return std::move(packer.bytes);
  }

  explicit Order(std::string_view bytes) {
    Unpacker{bytes}(settings, script.decisions, script.matching, seed, traced, recorded);
  }
};

static void fields(auto& archive, Cast::Member& member) { archive(member.name, member.spared); }
static void fields(auto& archive, Cast& cast) {
  archive(cast.nodes, cast.may_partition, cast.least_latency, cast.least_call_latency);
}

// The rest of a trial is in the shared logs.
static void fields(auto& archive, Trial& trial) {
  archive(trial.failure, trial.unused, trial.events, trial.refusal);
}

namespace {

Cast cast_of(const Simulation& sim) {
  Cast cast{.may_partition = sim.rules.allows(Fault::partition),
            .least_latency = sim.rules.latency.least,
            .least_call_latency = sim.rules.call_latency.least};
  for (const auto& process : sim.nodes.all) {
    cast.nodes.push_back({std::string(process->label.text()), process->spared});
  }
  return cast;
}

// An operation is recorded before it is due. Decisions are large, so their keys are sorted.
void sort_by_time(std::vector<Decision>& decisions) {
  std::vector<std::size_t> order(decisions.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return decisions[i].taken_at; });
  boost::algorithm::apply_permutation(decisions, order);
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
  child_->channel().send(Order::bytes_of(job));
  const auto answer = await_message(*child_, checkpoint_);
  longest_step_ = std::max(longest_step_, child_->longest_step());

  Trial trial =
      answer ? Unpacker(*answer).take<Trial>() : Trial{.failure = failure_of_dead_child()};
  if (job.record == Job::Record::always ||
      (job.record == Job::Record::on_failure && trial.failure)) {
    trial.taken = decisions_.entries();
    sort_by_time(trial.taken);
  }
  if (Unpacker cast = cast_.reader(); !cast.empty()) trial.cast = cast.take<Cast>();
  trial.instants = instants_.entries();
  return trial;
}

Failure Runner::failure_of_dead_child() {
  Failure failure = cause_of_death(*child_);
  child_.reset();
  const std::string_view node = last_step_->node.data();
  failure.time = std::max(failure.time, last_step_->time);
  if (failure.node.empty()) failure.node = node;
  if (const std::string_view text = last_step_->text.data(); !text.empty()) {
    failure.violation.actual +=
        fmt::format(" (the last step: {}{}{})", node, node.empty() ? "" : " ", text);
  }
  return failure;
}

void Runner::serve(const Channel& parent) {
  if (reports_ == Reports::causes_only) skip_sanitizer_reports();
  while (const auto message = parent.receive()) {
    Trial trial;
    try {
      trial = run_here(Order(*message));
    } catch (const InputError& error) {
      trial.refusal = error.what();
    }
    parent.send(packed(trial));
  }
}

Observers Runner::observers_for(const Order& order) {
  Observers observers;
  if (order.recorded) {
    observers.on_decision = [this](const Decision& taken) { decisions_.add(taken); };
  }
  if (!order.traced) return observers;
  observers.on_step = [this](const Step& step) {
    if (step.time != last_step_->time) instants_.add(step.time);
    last_step_->time = step.time;
    keep(step.node, last_step_->node);
    keep(step.text, last_step_->text);
  };
  return observers;
}

Trial Runner::run_here(const Order& order) {
  const Observers observers = observers_for(order);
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
      order.seed ? simulate(watched, order.settings, target_.strategy->plan(*order.seed), observers)
                 : simulate(watched, order.settings, order.script, observers);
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
  if (!ending.failure) throw Killed();
  return std::move(*ending.failure);
}

}  // namespace derail::detail
