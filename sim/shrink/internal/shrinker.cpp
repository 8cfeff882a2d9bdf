#include <derail/sim/shrink/internal/edits.hpp>
#include <derail/sim/shrink/internal/shrinker.hpp>

#include <algorithm>
#include <array>
#include <set>
#include <span>
#include <utility>

namespace derail::detail {
namespace {

// Each stage runs only once those before it find nothing.
constexpr std::array<Pass, 7> deleting{shorten_run,  simplify_script,  delete_kinds,
                                       shorten_run,  lower_parameters, delete_nodes_and_streams,
                                       delete_chunks};
constexpr std::array<Pass, 6> lowering{merge_faults,  shorten_cuts,   close_gaps,
                                       lower_indexes, lower_outcomes, move_to_earlier_nodes};
constexpr std::array<Pass, 1> absorbing{absorb_delays};
constexpr std::array<Pass, 2> repairing{delete_and_rename_files, delete_and_repair};
// This comes late, because a fault at a set time stays put while the steps before it are deleted.
constexpr std::array<Pass, 1> addressing{address_faults};
constexpr std::array<Pass, 1> wandering{wander};
constexpr std::array<std::span<const Pass>, 6> stages{deleting,  absorbing,  lowering,
                                                      repairing, addressing, wandering};

// Time allows a hundred runs of programs or so. These go to the attempts that gain the most, and
// to addressing, since a case at set times would not outlast a change to a program.
constexpr std::array<Pass, 5> deleting_frugally{simplify_script, delete_noise, delete_kinds,
                                                delete_chunks, lower_parameters};
constexpr std::array<std::span<const Pass>, 2> frugal_stages{deleting_frugally, addressing};

// This is in events, as effort_of counts them.
constexpr std::uint64_t most_effort = 1'000'000;

// A replay would take both, but a case file cannot hold them.
bool repeats_an_address(const Draft& draft) {
  std::set<std::pair<std::string_view, std::uint32_t>> seen;
  return std::ranges::any_of(draft.decisions, [&](const Decision& decision) {
    return is_timed(decision) && !seen.emplace(decision.stream, decision.index).second;
  });
}

}  // namespace

Shrinker::Shrinker(Draft& best, Trial trial, Oracle oracle,
                   std::function<void(const Shrinker&)> improved)
    : best_(best),
      trial_(std::move(trial)),
      complexity_(complexity_of(best_)),
      oracle_(std::move(oracle)),
      improved_(std::move(improved)),
      tried_{fingerprint(best_, Matching::by_index), fingerprint(best_, Matching::by_time)} {}

void Shrinker::run() {
  frugal_ = world().has_programs;
  if (frugal_) run_stages(frugal_stages);
  frugal_ = false;
  run_stages(stages);
}

void Shrinker::run_stages(std::span<const std::span<const Pass>> order) {
  for (std::size_t stage = 0; stage < order.size();) {
    const std::uint64_t before = improvements_;
    renew_effort();
    for (const Pass pass : order[stage]) pass(*this);
    stage = improvements_ == before ? stage + 1 : 0;
  }
}

bool Shrinker::attempt(const Draft& draft) {
  // `draft` may be best_ itself, but is not read again after a success.
  return attempt(draft, Matching::by_time) || (!frugal_ && attempt(draft, Matching::by_index));
}

bool Shrinker::attempt(const Draft& draft, Matching matching) {
  std::optional<Rerun> candidate = rerun(draft, matching);
  return candidate && keep_if_simpler(*candidate);
}

std::optional<Draft> Shrinker::explore(const Draft& draft, Matching matching) {
  std::optional<Rerun> candidate = rerun(draft, matching);
  if (!candidate) return std::nullopt;
  if (keep_if_simpler(*candidate)) return best_;
  return fails_alike(candidate->trial) ? std::optional(std::move(candidate->recorded))
                                       : std::nullopt;
}

// Nothing unless the draft is new, and fails alike.
std::optional<Shrinker::Rerun> Shrinker::rerun(const Draft& draft, Matching matching) {
  const std::uint64_t proposed = fingerprint(draft, matching);
  if (!tried_.insert(proposed).second) return std::nullopt;
  Trial trial = ask({.draft = draft, .matching = matching, .record = Job::Record::on_failure});
  if (!fails_alike(trial)) return std::nullopt;
  Draft recorded{draft.settings, std::exchange(trial.taken, {})};
  if (repeats_an_address(recorded)) return std::nullopt;
  return Rerun{std::move(recorded), std::move(trial), proposed};
}

bool Shrinker::keep_if_simpler(Rerun& candidate) {
  Complexity complexity = complexity_of(candidate.recorded);
  if (complexity >= complexity_) return false;

  // A recording can run differently: what was never reached may have set the fault phase's end.
  const std::uint64_t print = fingerprint(candidate.recorded, Matching::by_index);
  const bool has_end =
      std::ranges::count(candidate.recorded.decisions, duration_stream, &Decision::stream) > 0;
  if (print != candidate.proposed && !(frugal_ && has_end)) {
    tried_.insert(print);
    candidate.trial = ask({candidate.recorded});
    if (!fails_alike(candidate.trial)) return false;
  }
  if (complexity.entries < complexity_.entries) renew_effort();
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

bool Shrinker::is_out_of_effort() const {
  constexpr std::size_t readable = 8, most_patience = 5;
  return effort_ > most_effort * std::clamp<std::size_t>(size() / readable, 1, most_patience);
}

Trial Shrinker::ask(const Job& job) {
  Trial trial = oracle_(job);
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
