#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/isolation/internal/exit_record.hpp>
#include <derail/sim/isolation/internal/usage.hpp>
#include <derail/sim/shrink/internal/runner.hpp>
#include <derail/sim/world/internal/simulation.hpp>

#include <boost/algorithm/apply_permutation.hpp>

#include <algorithm>
#include <ctime>
#include <numeric>

namespace derail::detail {

/// A Job as the child has it.
struct Runner::Request {
  Draft draft;
  Job job{draft};

  static std::string bytes_of(const Job& job) {
    Packer packer;
    packer(job.draft.settings, job.draft.decisions, job.matching, job.seed, job.reroll,
           job.most_steps, job.traced, job.surveyed, job.lists_fault_sites, job.lists_draws,
           job.record);
    return std::move(packer.bytes);
  }

  explicit Request(std::string_view bytes) {
    Unpacker{bytes}(draft.settings, draft.decisions, job.matching, job.seed, job.reroll,
                    job.most_steps, job.traced, job.surveyed, job.lists_fault_sites,
                    job.lists_draws, job.record);
  }
};

// The rest of a trial is in the shared logs.
static void fields(auto& archive, Trial& trial) {
  archive(trial.failure, trial.unused, trial.events, trial.system_calls, trial.evidence,
          trial.refusal);
}

namespace {

bool are_peers(const Process& one, const Process& other) {
  return one.spared == other.spared && one.main.target_type() == other.main.target_type() &&
         one.make.target_type() == other.make.target_type();
}

WorldFacts facts_of(const Simulation& sim) {
  Rules rules = sim.rules;
  apply_controls(rules, sim.settings);
  const auto latencies = [&](Span usual) -> WorldFacts::Latencies {
    return {usual.least, usual.most,
            over_hops(usual.most, rules.allows(Fault::delay) ? longest_delay : 1)};
  };
  WorldFacts world{.of_messages = latencies(rules.latency),
                   .of_calls = latencies(rules.call_latency),
                   .has_programs = rules.has_programs};
  for (const FaultInfo& info : all_faults) world.allowed[info.fault] = rules.allows(info.fault);
  std::vector<const Process*> firsts;
  for (const auto& process : sim.nodes.all) {
    auto first = std::ranges::find_if(
        firsts, [&](const Process* earlier) { return are_peers(*earlier, *process); });
    if (first == firsts.end()) first = firsts.insert(first, &*process);
    world.nodes.push_back({std::string(process->label.text()), process->spared, (*first)->index});
  }
  return world;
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
  facts_.clear();
  instants_.clear();
  fault_sites_.clear();
  turns_.clear();
  draws_.clear();
  *last_step_ = {};
  if (!child_) child_.emplace([this](const Channel& parent) { serve(parent); });
  child_->channel().send(Request::bytes_of(job));
  const auto answer = await_message(*child_, checkpoint_);
  longest_step_ = std::max(longest_step_, child_->longest_step());

  Trial trial =
      answer ? Unpacker(*answer).take<Trial>() : Trial{.failure = failure_of_dead_child()};
  if (job.record == Job::Record::always ||
      (job.record == Job::Record::on_failure && trial.failure)) {
    trial.taken = decisions_.entries();
    sort_by_time(trial.taken);
  }
  if (Unpacker world = facts_.reader(); !world.empty()) trial.world = world.take<WorldFacts>();
  trial.survey = {instants_.entries(), fault_sites_.entries(), turns_.entries()};
  trial.draws = draws_.entries();
  return trial;
}

Duration Runner::child_cpu_time() const {
  clockid_t clock{};
  timespec used{};
  if (child_ && clock_getcpuclockid(child_->id(), &clock) == 0) clock_gettime(clock, &used);
  return std::chrono::seconds(used.tv_sec) + Duration(used.tv_nsec) + *cpu_time_of_programs_;
}

Failure Runner::failure_of_dead_child() {
  Failure failure = cause_of_death(*child_);
  child_.reset();
  *cpu_time_of_programs_ = {};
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
      trial = run_here(Request(*message).job);
    } catch (const InputError& error) {
      trial.refusal = error.what();
    }
    if (trial.system_calls > 0) *cpu_time_of_programs_ = usage_of(RUSAGE_CHILDREN).cpu;
    parent.send(packed(trial));
  }
}

Observers Runner::observers_for(const Job& job) {
  Observers observers;
  if (job.record != Job::Record::never) {
    observers.on_decision = [this](const Decision& taken) { decisions_.add(taken); };
  }
  if (job.surveyed || job.lists_fault_sites)
    observers.on_fault_site = [this](const Decision& site) { fault_sites_.add(site); };
  if (job.lists_draws) observers.on_draw = [this](const Decision& draw) { draws_.add(draw); };
  if (!job.traced && !job.surveyed) return observers;
  observers.on_step = [this](const Step& step) {
    if (step.time != last_step_->time) instants_.add(step.time);
    if (step.kind == StepKind::start || (step.kind == StepKind::crash && !step.fault))
      turns_.add({step.node, step.time, step.kind == StepKind::start});
    last_step_->time = step.time;
    keep(step.node, last_step_->node);
    keep(step.text, last_step_->text);
  };
  return observers;
}

Trial Runner::run_here(const Job& job) {
  const Observers observers = observers_for(job);
  const Setup& setup = target_.setup();
  // Started only now, so that reading a long list is not taken for a hang.
  std::optional<Watchdog> watchdog;
  const Setup watched = [&](World& world) {
    if (!watchdog) watchdog.emplace(limits_);
    setup(world);
    facts_.clear();
    facts_.add(facts_of(Simulation::of(world)));
  };

  RunResult result = run_job(target_, watched, job, observers);
  return {.failure = std::move(result.failure),
          .unused = std::move(result.unused),
          .events = result.events,
          .system_calls = result.system_calls,
          .evidence = result.evidence};
}

RunResult run_job(const Target& target, const Setup& setup, const Job& job,
                  const Observers& observers) {
  Settings settings = job.draft.settings;
  if (job.most_steps) settings["steps"] = std::to_string(*job.most_steps);
  if (job.seed) return run_seed(setup, settings, *target.strategy, *job.seed, observers);
  const DecisionList list{job.draft.decisions, job.matching};
  if (job.reroll)
    return run_reroll(setup, settings, *target.strategy, *job.reroll, list, observers);
  return simulate(setup, settings, list, observers);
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
