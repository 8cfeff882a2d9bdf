#include <derail/sim/isolation/process_laws.hpp>
#include <derail/sim/shrink/internal/edits.hpp>
#include <derail/sim/shrink/internal/shrinker.hpp>

#include <algorithm>
#include <array>
#include <set>
#include <span>
#include <utility>

namespace derail::detail {
namespace {

constexpr auto deleting =
    std::to_array<Pass>({shorten_run, simplify_script, delete_kinds, shorten_run, lower_parameters,
                         delete_nodes_and_streams, delete_chunks});
constexpr auto unlooping = std::to_array<Pass>({remove_iterations, shrink_generated_values});
// Where timers drive a system, deleting gets stuck while the case is still long. Trying each of its
// decisions in turn would then use up the budget, so restarts and searches come first.
constexpr auto restarting = std::to_array<Pass>({restart_while_long});
constexpr auto searching_briefly = std::to_array<Pass>({search_briefly});
constexpr auto searching_on = std::to_array<Pass>({search_while_long});
constexpr auto absorbing =
    std::to_array<Pass>({shrink_generated_values, absorb_delays, search_before_lowering});
constexpr auto lowering = std::to_array<Pass>(
    {merge_faults, shorten_cuts, close_gaps, lower_indexes, lower_outcomes, move_to_earlier_nodes});
constexpr auto repairing =
    std::to_array<Pass>({crash_instead_of_errors, delete_and_rename_files, delete_and_repair});
// This comes late, because a fault at a set time stays put while the steps before it are deleted.
constexpr auto addressing = std::to_array<Pass>({address_faults});
constexpr auto wandering = std::to_array<Pass>({wander, search_last, spell_out_noise});
// A value without its recipe can shrink no further, so this comes last.
constexpr auto tidying = std::to_array<Pass>({drop_recipes});
constexpr auto stages = std::to_array<Stage>({{.passes = deleting, .hurried = true},
                                              {.passes = unlooping, .hurried = true},
                                              {restarting},
                                              {searching_briefly},
                                              {searching_on},
                                              {deleting},
                                              {absorbing},
                                              {lowering},
                                              {repairing},
                                              {addressing},
                                              {wandering},
                                              {tidying}});
// A detour does not restart, since that is where it came from.
constexpr auto detour_stages = std::to_array<Stage>({{.passes = deleting, .hurried = true},
                                                     {.passes = unlooping, .hurried = true},
                                                     {searching_briefly}});

// The budget allows a hundred runs of programs or so. These go to the attempts that gain the most,
// and to addressing, since a case at set times would not outlast a change to a program.
constexpr auto deleting_frugally =
    std::to_array<Pass>({simplify_script, delete_noise, keep_last_crash, delete_kinds,
                         delete_chunks, lower_parameters});
constexpr auto replacing_frugally = std::to_array<Pass>({crash_instead_of_errors, address_faults});
constexpr auto frugal_stages = std::to_array<Stage>({{deleting_frugally}, {replacing_frugally}});

// These are in events, as effort_of counts them.
constexpr std::uint64_t most_effort = 1'000'000, most_hurried_effort = 150'000;
// However long its runs are, a hurried pass may miss this often in a row.
constexpr std::uint64_t fewest_hurried_misses = 12;
// Recording doubles the cost of a run, so after this many misses it waits for a failure.
constexpr std::uint64_t misses_with_recording = 3;

struct OutOfPatience {};

std::uint64_t steps_of_run(const Trial& trial) { return trial.events + trial.system_calls; }

// A replay would take both, but a case file cannot hold them.
bool repeats_an_address(const Draft& draft) {
  std::set<std::pair<std::string_view, std::uint32_t>> seen;
  return std::ranges::any_of(draft.decisions, [&](const Decision& decision) {
    return is_timed(decision) && !seen.emplace(decision.stream, decision.index).second;
  });
}

}  // namespace

Shrinker::Shrinker(Draft& best, Trial trial, std::optional<std::uint64_t> seed, Oracle oracle,
                   std::function<void(const Shrinker&)> improved)
    : best_(best),
      trial_(std::move(trial)),
      complexity_(complexity_of(best_)),
      oracle_(std::move(oracle)),
      improved_(std::move(improved)),
      tried_{fingerprint(best_, Matching::by_index), fingerprint(best_, Matching::by_time)} {
  if (seed) plans_.push_back({seed});
}

void Shrinker::run() {
  frugal_ = world().has_programs;
  if (frugal_) run_stages(frugal_stages);
  frugal_ = false;
  run_stages(stages);
}

void Shrinker::run_stages(std::span<const Stage> order) {
  for (std::size_t stage = 0; stage < order.size();) {
    const std::uint64_t before = improvements_;
    const std::size_t lines_before = lines();
    // Going back to the first stage costs much, so it waits until this one is done or saves a line.
    for (bool again = true; again && lines() == lines_before;) {
      const std::uint64_t so_far = improvements_;
      renew_effort();
      for (const Pass pass : order[stage].passes) run_pass(pass, order[stage].hurried);
      again = improvements_ != so_far;
    }
    stage = improvements_ == before ? stage + 1 : 0;
  }
}

void Shrinker::run_pass(Pass pass, bool hurried) {
  if (hurried && lines() > unwieldy_lines && pass != shorten_run && !is_worth_another_go(pass))
    return;
  misses_ = 0;
  gives_up_at_ = hurried ? std::optional(effort_ + most_hurried_effort) : std::nullopt;
  try {
    pass(*this);
  } catch (const OutOfPatience&) {  // NOLINT(bugprone-empty-catch): it has found what it could
  }
}

bool Shrinker::attempt(const Draft& draft) {
  // `draft` may be best_ itself, but is not read again after a success.
  return attempt(draft, Matching::by_time) || (!frugal_ && attempt(draft, Matching::by_index));
}

bool Shrinker::attempt(const Draft& draft, Matching matching) {
  std::optional<Rerun> candidate = rerun(draft, matching, steps_for_a_candidate());
  return candidate && keep_if_simpler(*candidate);
}

std::optional<Draft> Shrinker::explore(const Draft& draft, Matching matching) {
  return recording_of(rerun(draft, matching, steps_for_a_candidate()));
}

std::optional<Draft> Shrinker::gamble(const Draft& draft) {
  return recording_of(rerun(draft, Matching::by_time, steps_to_wait_for(best_steps())));
}

std::optional<Shrinker::Rolled> Shrinker::roll(const Reroll& reroll, std::vector<Decision> listed,
                                               std::optional<std::uint64_t> steps) {
  Draft rolled{best_.settings, std::move(listed)};
  if (!fails_alike(ask({.draft = rolled,
                        .reroll = reroll,
                        .most_steps = steps_to_wait_for(steps.value_or(best_steps()))})))
    return std::nullopt;
  Trial trial = ask({.draft = rolled, .reroll = reroll, .record = Job::Record::always});
  rolled.decisions = std::move(trial.taken);
  const std::size_t lines = complexity_of(rolled).lines;
  return Rolled{std::move(rolled), lines, steps_of_run(trial)};
}

std::optional<std::uint64_t> Shrinker::steps_to_wait_for(std::uint64_t steps) const {
  constexpr std::uint64_t fewest = 300;
  // The other failures come when a run ends, or when it has used up its steps.
  if (failure().kind != Failure::Kind::violated || steps == 0) return std::nullopt;
  return fewest + steps + steps / 2;
}

// A run that holds can go on far longer than one that fails, as when it waits in vain for a leader.
// Once a case is short, its few candidates may take as long as they need.
std::optional<std::uint64_t> Shrinker::steps_for_a_candidate() const {
  return lines() > few_lines ? steps_to_wait_for(2 * best_steps()) : std::nullopt;
}

std::uint64_t Shrinker::best_steps() const { return steps_of_run(trial_); }

std::optional<Draft> Shrinker::recording_of(std::optional<Rerun> candidate) {
  if (!candidate) return std::nullopt;
  if (keep_if_simpler(*candidate)) return best_;
  return fails_alike(candidate->trial) ? std::optional(std::move(candidate->recorded))
                                       : std::nullopt;
}

void Shrinker::take_detour(const Draft& draft) {
  std::optional<Rerun> start = rerun(draft, Matching::by_index);
  if (!start) return;
  Shrinker(
      start->recorded, std::move(start->trial), std::nullopt,
      [this](const Job& job) { return ask(job); }, [](const Shrinker&) {})
      .run_stages(detour_stages);
  attempt(start->recorded, Matching::by_index);
}

// Nothing unless the draft is new, and fails alike.
std::optional<Shrinker::Rerun> Shrinker::rerun(const Draft& draft, Matching matching,
                                               std::optional<std::uint64_t> most_steps) {
  if (gives_up_at_ && effort_ > *gives_up_at_ && misses_ >= fewest_hurried_misses)
    throw OutOfPatience{};
  const std::uint64_t proposed = fingerprint(draft, matching);
  if (!tried_.insert(proposed).second) return std::nullopt;
  // A limit would cost programs another run for each gain, to show that it is not needed.
  if (world().has_programs) most_steps.reset();
  // Recording is nothing beside a run of programs, or the new process that a crash costs.
  const bool looks_first =
      ++misses_ > misses_with_recording && !world().has_programs && !is_process_law(failure().law);
  if (looks_first &&
      !fails_alike(ask({.draft = draft, .matching = matching, .most_steps = most_steps})))
    return std::nullopt;
  Trial trial = ask({.draft = draft,
                     .matching = matching,
                     .most_steps = most_steps,
                     .record = Job::Record::on_failure});
  if (!fails_alike(trial)) return std::nullopt;
  misses_ = 0;
  Draft recorded{draft.settings, std::exchange(trial.taken, {})};
  if (repeats_an_address(recorded)) return std::nullopt;
  return Rerun{std::move(recorded), std::move(trial),
               most_steps ? std::nullopt : std::optional(proposed)};
}

bool Shrinker::keep_if_simpler(Rerun& candidate) {
  Complexity complexity = complexity_of(candidate.recorded);
  if (complexity >= complexity_) return false;

  // A recording can run differently: what was never reached may have set the fault phase's end.
  const std::uint64_t print = fingerprint(candidate.recorded, Matching::by_index);
  const bool has_end = std::ranges::any_of(candidate.recorded.decisions, is_fault_phase);
  if (print != candidate.proposed && !(frugal_ && has_end)) {
    tried_.insert(print);
    candidate.trial = ask({candidate.recorded});
    if (!fails_alike(candidate.trial)) return false;
  }
  if (complexity.lines < complexity_.lines) renew_effort();
  if (gives_up_at_) gives_up_at_ = effort_ + most_hurried_effort;
  best_ = std::move(candidate.recorded);
  trial_ = std::move(candidate.trial);
  complexity_ = std::move(complexity);
  ++improvements_;
  improved_(*this);
  return true;
}

Survey Shrinker::survey(const Draft& draft) {
  return ask({.draft = draft, .surveyed = true}).survey;
}

std::vector<Decision> Shrinker::draws_of(const Draft& draft) {
  return ask({.draft = draft, .lists_draws = true}).draws;
}

std::vector<Decision> Shrinker::fault_sites_of(const Draft& draft) {
  return ask({.draft = draft,
              .matching = Matching::by_time,
              .most_steps = steps_to_wait_for(best_steps()),
              .lists_fault_sites = true})
      .survey.fault_sites;
}

bool Shrinker::is_worth_another_go(Pass pass) {
  const auto [visit, is_first] = visits_.emplace(pass, lines());
  if (!is_first && lines() + lines() / 8 >= visit->second) return false;
  visit->second = lines();
  return true;
}

bool Shrinker::is_out_of_effort() const {
  constexpr std::size_t readable = 8, most_patience = 5;
  return effort_ - renewed_at_ >
         most_effort * std::clamp<std::size_t>(size() / readable, 1, most_patience);
}

Trial Shrinker::ask(const Job& job) {
  Trial trial = oracle_(job);
  ++runs_;
  effort_ += effort_of(job, trial);
  return trial;
}

// A run that is stuck must not become one that is merely slow, which a fix would not cure.
bool Shrinker::fails_alike(const Trial& trial) const {
  const Failure& wanted = failure();
  return trial.failure && trial.failure->law == wanted.law &&
         trial.failure->violation.cause == wanted.violation.cause &&
         (wanted.kind != Failure::Kind::stuck || trial.failure->kind == wanted.kind);
}

}  // namespace derail::detail
