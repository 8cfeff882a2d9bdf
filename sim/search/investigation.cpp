#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/search/internal/repeat.hpp>
#include <derail/sim/search/internal/runner.hpp>
#include <derail/sim/search/internal/shrinker.hpp>
#include <derail/sim/search/investigation.hpp>

#include <algorithm>
#include <chrono>

namespace derail {
namespace {

using detail::Draft;
using detail::Job;
using detail::Runner;
using detail::Trial;
using Clock = std::chrono::steady_clock;

constexpr Duration between_reports = 250ms;
constexpr int thorough_repeats = 8;

struct Stopped {};
struct OutOfTime {};

bool alike(const std::optional<Failure>& one, const Failure& other) {
  return one && one->law == other.law && one->violation.cause == other.violation.cause;
}

// Candidates that hang or eat memory must not use up the budget. The result is then verified
// under the real limits.
Limits hasty(Limits limits, const Failure& failure, Duration longest_step) {
  constexpr std::uint64_t least_memory = std::uint64_t{8} << 20;
  limits.hang =
      std::min(limits.hang, (failure.law == no_hang_law ? 30ms : 100ms) + 4 * longest_step);
  if (failure.law == memory_law) {
    limits.memory = std::min(limits.memory, std::max(limits.memory / 64, least_memory));
  }
  return limits;
}

// The work on one failure. `finding` is always the best that is known.
class Investigation {
 public:
  Investigation(const Target& target, const ShrinkOptions& options, Case::Origin origin)
      : target_(target), options_(options) {
    finding.smallest = {.scenario = target.scenario->name,
                        .bug = target.bug,
                        .settings = target.settings,
                        .origin = std::move(origin)};
  }

  /// In a fresh process, under the real limits.
  Trial run_fresh(Job job) {
    job.traced = job.record_always = true;
    Runner runner(target_, options_.limits, checkpoint_);
    Trial trial = runner.run(job);
    if (!trial.refusal.empty()) throw InputError(trial.refusal);
    longest_step_ = std::max(longest_step_, runner.longest_step());
    ++finding.reruns;
    return trial;
  }

  std::optional<Failure> find_difference(const Job& job, int repeats = thorough_repeats) {
    ++finding.reruns;
    return first_difference(target_, job, {repeats, finding.smallest.origin.seed.value_or(0)},
                            options_.limits, checkpoint_);
  }

  void adopt(Draft draft, Failure failure) {
    Case& smallest = finding.smallest;
    smallest.settings = std::move(draft.settings);
    smallest.decisions = std::move(draft.decisions);
    smallest.law = failure.law;
    smallest.violation = failure.violation;
    smallest.origin.decisions = std::max(smallest.origin.decisions, smallest.decisions.size());
    finding.failure = std::move(failure);
  }

  /// `first` holds a failure and the decisions that led to it.
  void pursue(const Trial& first) {
    const Draft recorded{target_.settings, first.taken};
    adopt(recorded, *first.failure);
    report();
    deadline_ = Clock::now() + options_.budget;
    for (const Limits& limits :
         {hasty(options_.limits, *first.failure, longest_step_), options_.limits}) {
      shrink_under(limits, recorded, first);
      if (verify()) return;
      const bool shrunk = std::exchange(shrunk_, false);
      finding.minimal = false;
      adopt(recorded, *first.failure);
      report();
      if (!shrunk) break;
    }
    if (is_nondeterminism()) return;
    // The failure comes and goes.
    if (auto difference = find_difference({recorded})) {
      pursue({.failure = std::move(difference), .taken = first.taken, .cast = first.cast});
    }
  }

  Finding finding;

 private:
  [[nodiscard]] bool is_nondeterminism() const { return finding.failure.law == determinism_law; }

  void report() {
    if (options_.on_progress) options_.on_progress(finding);
    reported_at_ = Clock::now();
    unreported_ = false;
  }

  void shrink_under(const Limits& limits, const Draft& start, const Trial& first) {
    const detail::Checkpoint in_time = [this] {
      checkpoint_();
      const auto now = Clock::now();
      if (unreported_ && now - reported_at_ >= between_reports) report();
      if (now >= deadline_) throw OutOfTime{};
    };
    Runner runner(target_, limits, in_time, Runner::Reports::causes_only);
    const auto oracle = [&](const Job& job) {
      ++finding.reruns;
      return is_nondeterminism() ? run_repeatedly(runner, job) : runner.run(job);
    };
    detail::Shrinker shrinker(start, first, oracle, [this](const detail::Shrinker& better) {
      adopt(better.best(), better.failure());
      shrunk_ = unreported_ = true;
    });
    try {
      shrinker.run();
      finding.minimal = true;
    } catch (const OutOfTime&) {  // NOLINT(bugprone-empty-catch): the best so far stands
    }
  }

  Trial run_repeatedly(Runner& runner, Job job) {
    job.record_always = true;
    Trial trial = runner.run(job);
    trial.failure = trial.refusal.empty() ? find_difference(job, 2) : std::nullopt;
    // Each try costs two forks, which no count of events shows.
    constexpr std::uint64_t events_of_forks = 20'000;
    trial.events += events_of_forks;
    return trial;
  }

  bool verify() {
    const Job job{{finding.smallest.settings, finding.smallest.decisions}};
    auto failure = is_nondeterminism() ? find_difference(job) : run_fresh(job).failure;
    finding.verified = alike(failure, finding.failure);
    if (finding.verified) adopt(job.draft, std::move(*failure));
    return finding.verified;
  }

  const Target& target_;
  const ShrinkOptions& options_;
  detail::Checkpoint checkpoint_ = [this] {
    if (options_.should_stop && options_.should_stop()) throw Stopped{};
  };
  Duration longest_step_{};
  Clock::time_point deadline_, reported_at_;
  bool unreported_ = false;
  bool shrunk_ = false;
};

}  // namespace

Finding investigate(const Target& target, std::uint64_t seed, const Failure& seen,
                    const ShrinkOptions& options) {
  Investigation work(target, options, {seed, std::string(target.strategy->name)});
  work.adopt({target.settings}, seen);
  try {
    const Job job{.draft = {target.settings}, .seed = seed};
    Trial first = work.run_fresh(job);
    const bool undefined = is_process_law(seen.law) && seen.law != determinism_law;
    if (!alike(first.failure, seen) && !(undefined && first.failure)) {
      const std::string fresh =
          first.failure ? detail::headline(*first.failure) : "a run that holds";
      first.failure = work.find_difference(job).value_or(
          seen.law == determinism_law
              ? seen
              : detail::nondeterminism(detail::headline(seen) + ", as in an earlier run",
                                       fresh + ", in a fresh process"));
    }
    work.pursue(first);
  } catch (const Stopped&) {  // NOLINT(bugprone-empty-catch): the best so far stands
  }
  return std::move(work.finding);
}

std::optional<Finding> shrink(const Target& target, const Case& start,
                              const ShrinkOptions& options) {
  Investigation work(target, options, start.origin);
  const Job job{{target.settings, start.decisions}};
  work.adopt(job.draft, {.law = start.law, .violation = start.violation});
  try {
    Trial first = work.run_fresh(job);
    if (start.law == determinism_law) first.failure = work.find_difference(job);
    if (!first.failure || !start.is_about(*first.failure)) return std::nullopt;
    work.pursue(first);
  } catch (const Stopped&) {  // NOLINT(bugprone-empty-catch): the best so far stands
  }
  return std::move(work.finding);
}

std::optional<Failure> check_determinism(const Target& target, std::uint64_t seed,
                                         std::optional<std::uint64_t> digest,
                                         const Limits& limits) {
  return detail::first_difference(target, {.draft = {target.settings}, .seed = seed},
                                  {.after_seed = seed, .digest = digest}, limits, [] {});
}

Replayed replay_isolated(const Target& target, const Case& found, const Limits& limits) {
  const ShrinkOptions options{.limits = limits};
  Investigation work(target, options, found.origin);
  const Job job{{target.settings, found.decisions}};
  Trial trial = work.run_fresh(job);
  if (found.law == determinism_law) {
    if (auto difference = work.find_difference(job)) trial.failure = std::move(difference);
  }
  return {std::move(trial.failure), std::move(trial.unused)};
}

}  // namespace derail
