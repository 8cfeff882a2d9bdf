#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/isolation/internal/usage.hpp>
#include <derail/sim/program/internal/hooks.hpp>
#include <derail/sim/program/program.hpp>
#include <derail/sim/shrink/internal/budget.hpp>
#include <derail/sim/shrink/internal/neighbours.hpp>
#include <derail/sim/shrink/internal/repeat.hpp>
#include <derail/sim/shrink/internal/runner.hpp>
#include <derail/sim/shrink/internal/shrinker.hpp>
#include <derail/sim/shrink/investigation.hpp>

#include <algorithm>
#include <utility>

namespace derail {
namespace {

using detail::Budget;
using detail::Draft;
using detail::Job;
using detail::Runner;
using detail::Trial;
using detail::wall_clock;
using Record = Job::Record;

constexpr Duration between_reports = 250ms;
constexpr int thorough_repeats = 8;

struct Stopped {};

bool alike(const std::optional<Failure>& one, const Failure& other) {
  return one && one->law == other.law && one->violation.cause == other.violation.cause;
}

// Candidates that hang or eat memory must not use up the budget. The result is then verified
// under the real limits.
Limits hasty(Limits limits, const Failure& failure, const Trial& sample, Duration longest_step) {
  // Their kernel has limits of its own, and one of their steps can be long.
  if (sample.world.has_programs) return limits;
  constexpr std::uint64_t least_memory = std::uint64_t{8} << 20;
  limits.hang =
      std::min(limits.hang, (failure.law == no_hang_law ? 30ms : 100ms) + 4 * longest_step);
  if (failure.law == memory_law) {
    limits.memory = std::min(limits.memory, std::max(limits.memory / 64, least_memory));
  }
  return limits;
}

// The same goes for a program that hangs.
Trial run_hastily(Runner& runner, const Job& job) {
  Draft draft = job.draft;
  draft.settings[std::string(detail::compute_limit_key)] = "300ms";
  return runner.run({draft, job.matching, job.seed, job.reroll, job.most_steps, job.traced,
                     job.surveyed, job.lists_fault_sites, job.lists_draws, job.record});
}

// Whether the search around a case ends with the budget.
enum class Search { within_budget, whole };

// The work on one failure. It always has the best case that is known, and only one copy of it.
class Investigation {
 public:
  /// `start` is thought to fail as `expected` says.
  Investigation(const Target& target, const ShrinkOptions& options, Case::Origin origin,
                Draft start, Failure expected)
      : target_(target), options_(options), best_(std::move(start)) {
    finding_.smallest = {.scenario = target.scenario->name,
                         .bug = target.bug,
                         .origin = std::move(origin),
                         .scenario_file = target.of_file ? target.of_file->path : ""};
    adopt(std::move(expected));
  }

  [[nodiscard]] const Draft& best() const { return best_; }

  /// In a fresh process, under the real limits.
  Trial run_fresh(Job job) {
    // Tracing costs several runs, and is needed only to say where a process ended.
    job.traced = job.traced || is_process_law(finding_.failure.law);
    Runner runner(target_, options_.limits, checkpoint_);
    Trial trial = runner.run(job);
    if (!trial.refusal.empty()) throw InputError(trial.refusal);
    longest_step_ = std::max(longest_step_, runner.longest_step());
    ++finding_.reruns;
    return trial;
  }

  std::optional<Failure> find_difference(const Job& job, int repeats = thorough_repeats) {
    ++finding_.reruns;
    return first_difference(target_, job, {repeats, finding_.smallest.origin.seed.value_or(0)},
                            options_.limits, checkpoint_);
  }

  /// `first` holds a failure and the decisions that led to it.
  void pursue(Trial first) {
    best_ = {target_.settings, std::exchange(first.taken, {})};
    adopt(*first.failure);
    report();
    // To go back to. Packed, it takes a third of the memory.
    const std::string recording = detail::packed(best_.decisions);
    if (!budget_) budget_.emplace(options_);
    for (const bool is_hasty : {true, false}) {
      shrink(first, is_hasty);
      if (verify()) return;
      const bool shrunk = std::exchange(shrunk_, false);
      finding_.minimal = false;
      best_ = {target_.settings, detail::Unpacker(recording).take<std::vector<Decision>>()};
      adopt(*first.failure);
      report();
      if (!shrunk) break;
    }
    if (is_nondeterminism()) return;
    // The failure comes and goes.
    if (auto difference = find_difference({best_})) {
      pursue({.failure = std::move(difference), .taken = best_.decisions, .world = first.world});
    }
  }

  /// Pursues a break of the law near the best draft, which holds. False if there is none.
  bool pursue_neighbour(const Trial& held, std::uint64_t allow_unreached, Search search) {
    if (is_nondeterminism()) return false;
    const Case any_cause{.law = finding_.failure.law};
    std::optional<Trial> confirmed;
    // A hasty limit must not pass for a failure, so each is confirmed under the real ones.
    const auto is_it = [&](const Trial& trial) {
      // What a case never reaches in any neighbour has been renamed, and the case must be edited.
      const bool renamed = std::min(held.unused.size(), trial.unused.size()) > allow_unreached;
      if (renamed || !any_cause.is_about(*trial.failure)) return false;
      confirmed = run_fresh({.draft = {best_.settings, trial.taken}, .record = Record::on_failure});
      return confirmed->failure && any_cause.is_about(*confirmed->failure);
    };
    std::optional<Runner> runner;
    runner.emplace(target_, hasty(options_.limits, finding_.failure, held, longest_step_),
                   checkpoint_, Runner::Reports::causes_only);
    budget_.emplace(options_);
    const auto oracle = [&](const Job& job) {
      if (search == Search::within_budget) budget_->check(runner->child_cpu_time());
      return charged(job, runner->run(job));
    };
    try {
      finding_.moved = search_neighbours(best_, oracle, is_it);
    } catch (const Budget::Spent& spent) {
      finding_.timed_out = spent.by_a_clock;
      finding_.undecided = true;
    }
    runner.reset();  // Its CPU time counts once its child has been waited for.
    if (finding_.moved) pursue(std::move(*confirmed));
    return finding_.moved || finding_.undecided;
  }

  Finding conclude() && {
    swap_best_with_finding();
    return std::move(finding_);
  }

 private:
  [[nodiscard]] bool is_nondeterminism() const { return finding_.failure.law == determinism_law; }

  /// The best draft fails so.
  void adopt(Failure failure) {
    Case& smallest = finding_.smallest;
    smallest.law = failure.law;
    smallest.violation = failure.violation;
    smallest.origin.decisions = std::max(smallest.origin.decisions, best_.decisions.size());
    finding_.failure = std::move(failure);
  }

  void swap_best_with_finding() {
    finding_.smallest.settings.swap(best_.settings);
    finding_.smallest.decisions.swap(best_.decisions);
  }

  void report() {
    if (options_.on_progress) {
      swap_best_with_finding();
      options_.on_progress(finding_);
      swap_best_with_finding();
    }
    reported_at_ = wall_clock();
    unreported_ = false;
  }

  void shrink(const Trial& first, bool is_hasty) {
    const Limits limits =
        is_hasty ? hasty(options_.limits, *first.failure, first, longest_step_) : options_.limits;
    std::optional<Runner> runner;
    const detail::Checkpoint within_budget = [&] {
      checkpoint_();
      if (unreported_ && wall_clock() - reported_at_ >= between_reports) report();
      budget_->check(runner->child_cpu_time());
    };
    runner.emplace(target_, limits, within_budget, Runner::Reports::causes_only);
    const auto oracle = [&](const Job& job) {
      if (is_hasty && first.failure->law == no_program_hang_law)
        return charged(job, run_hastily(*runner, job));
      return charged(job, is_nondeterminism() ? run_repeatedly(*runner, job) : runner->run(job));
    };
    detail::Shrinker shrinker(best_, first, finding_.smallest.origin.seed, oracle,
                              [this](const detail::Shrinker& better) {
                                adopt(better.failure());
                                shrunk_ = unreported_ = true;
                              });
    try {
      shrinker.run();
      finding_.minimal = true;
    } catch (const Budget::Spent& spent) {
      finding_.timed_out = spent.by_a_clock;
    }
  }

  Trial charged(const Job& job, Trial trial) {
    ++finding_.reruns;
    budget_->charge(job, trial);
    return trial;
  }

  Trial run_repeatedly(Runner& runner, Job job) {
    job.record = Record::always;
    Trial trial = runner.run(job);
    trial.failure = trial.refusal.empty() ? find_difference(job, 2) : std::nullopt;
    // Each try costs two forks, which no count of events shows.
    constexpr std::uint64_t events_of_forks = 20'000;
    trial.events += events_of_forks;
    return trial;
  }

  bool verify() {
    auto failure = is_nondeterminism() ? find_difference({best_}) : run_fresh({best_}).failure;
    finding_.verified = alike(failure, finding_.failure);
    if (finding_.verified) adopt(std::move(*failure));
    return finding_.verified;
  }

  const Target& target_;
  const ShrinkOptions& options_;
  Draft best_;
  Finding finding_;  ///< Without its settings and decisions, which are `best_`.
  detail::Checkpoint checkpoint_ = [this] {
    if (options_.should_stop && options_.should_stop()) throw Stopped{};
  };
  Duration longest_step_{};
  std::optional<Budget> budget_;  ///< It begins after the first recording.
  Duration reported_at_{};
  bool unreported_ = false;
  bool shrunk_ = false;
};

Investigation investigation_of(const Target& target, const Case& found,
                               const ShrinkOptions& options) {
  return {target,
          options,
          found.origin,
          {target.settings, found.decisions},
          {.law = found.law, .violation = found.violation}};
}

std::optional<Finding> pursue_case(const Target& target, const Case& start,
                                   const ShrinkOptions& options, Search search) {
  Investigation work = investigation_of(target, start, options);
  try {
    const Job job{.draft = work.best(), .record = Record::always};
    Trial first = work.run_fresh(job);
    if (start.law == determinism_law) first.failure = work.find_difference(job);
    if (first.failure && start.is_about(*first.failure)) {
      work.pursue(std::move(first));
    } else if (first.failure || !work.pursue_neighbour(first, start.allow_unreached, search)) {
      return std::nullopt;
    }
  } catch (const Stopped&) {  // NOLINT(bugprone-empty-catch): the best so far stands
  }
  return std::move(work).conclude();
}

}  // namespace

Declarations look_over(const Target& target, const Limits& limits) {
  Child child([&](const Channel& parent) {
    const Watchdog watchdog(limits);
    Outline world = outline(target.setup(), target.settings);
    const Declarations declared{std::move(world.probes), std::move(world.program_files)};
    parent.send(detail::packed(declared));
    if (declared.has_programs()) detail::try_starting_programs(target.setup(), target.settings);
  });
  const auto message = child.channel().receive();
  // If the child has crashed, so will the runs, which report that better.
  child.wait();
  return message ? detail::Unpacker(*message).take<Declarations>() : Declarations{};
}

Finding investigate(const Target& target, std::uint64_t seed, const Failure& seen,
                    const ShrinkOptions& options) {
  Investigation work(target, options, {seed, std::string(target.strategy->name)}, {target.settings},
                     seen);
  try {
    const Job job{.draft = work.best(), .seed = seed, .record = Record::always};
    Trial first = work.run_fresh(job);
    const bool undefined = is_process_law(seen.law) && seen.law != determinism_law;
    // A fresh process has no spare heap, so it can pass the memory limit where a used one did not.
    const bool explained = first.failure && (undefined || first.failure->law == memory_law);
    if (!alike(first.failure, seen) && !explained) {
      const std::string fresh =
          first.failure ? detail::headline(*first.failure) : "a run that holds";
      first.failure = work.find_difference(job).value_or(
          seen.law == determinism_law
              ? seen
              : detail::nondeterminism(detail::headline(seen) + ", as in an earlier run",
                                       fresh + ", in a fresh process"));
    }
    work.pursue(std::move(first));
  } catch (const Stopped&) {  // NOLINT(bugprone-empty-catch): the best so far stands
  }
  return std::move(work).conclude();
}

std::optional<Finding> shrink(const Target& target, const Case& start,
                              const ShrinkOptions& options) {
  return pursue_case(target, start, options, Search::within_budget);
}

std::optional<Finding> search_around(const Target& target, const Case& held,
                                     const ShrinkOptions& options) {
  std::optional<Finding> finding = pursue_case(target, held, options, Search::whole);
  if (!finding || !finding->moved) return std::nullopt;
  // It is offered in place of the case that held.
  finding->smallest.location.file = held.location.file;
  return finding;
}

std::optional<Failure> check_determinism(const Target& target, std::uint64_t seed,
                                         std::optional<std::uint64_t> digest,
                                         const Limits& limits) {
  const Draft rolled{target.settings};
  return detail::first_difference(target, {.draft = rolled, .seed = seed},
                                  {.after_seed = seed, .digest = digest}, limits, [] {});
}

Replayed replay_isolated(const Target& target, const Case& found, const Limits& limits) {
  const ShrinkOptions options{.limits = limits};
  Investigation work = investigation_of(target, found, options);
  const Job job{.draft = work.best(), .traced = true};
  Trial trial = work.run_fresh(job);
  if (found.law == determinism_law) {
    if (auto difference = work.find_difference(job)) trial.failure = std::move(difference);
  }
  Replayed replayed{std::move(trial.failure), std::move(trial.unused), trial.evidence,
                    trial.events};
  check_names(target, found, replayed);
  return replayed;
}

}  // namespace derail
