#include <derail/sim/campaign/internal/agenda.hpp>

#include <algorithm>
#include <utility>

namespace derail::campaign {
namespace {

/// Batches start short, so that a short campaign is fair, and grow to keep messages rare.
constexpr Seconds shortest_slice = 5ms, longest_slice = 200ms;
/// After its time, a campaign has this long to run the seeds that it skipped.
constexpr Seconds gap_grace = 500ms;

// Each is the most that its work may take, as a share of the time spent searching.
constexpr double first_inquiry_share = 0.25, further_inquiry_share = 0.1, audit_share = 0.005;

/// A long campaign gives each cause this share of its time as a budget.
constexpr double budget_share = 1.0 / 16;
/// Shrinking may take this long before it has to be earned.
constexpr Seconds all_budgets = 90s;
/// A timed campaign waits for an inquiry that gets at least one part in so many of a core.
constexpr int busiest = 4;

/// A target's first audit waits for this many batches, to have a run worth auditing.
constexpr int batches_before_audit = 3;
/// Tracing a long run three times would cost more than a short campaign's whole search. So an audit
/// follows it only as far as the time spent searching has paid for.
constexpr double fewest_audited_steps = 20'000, audited_steps_per_second = 1000;

/// A run of programs takes thousands of times as long as one of C++ nodes, and a case needs a
/// hundred runs or so to become small. So shrinking takes these times, even past the campaign's.
constexpr Seconds first_budget_of_programs = 40s, least_budget_of_programs = 3s;
constexpr Seconds all_budgets_of_programs = 120s;
constexpr Seconds grace_of_programs = 30s;

}  // namespace

Agenda::Agenda(const Request& request, SeedQueue& seeds, CauseTracker& causes,
               std::vector<Retry> retries)
    : request_(request),
      seeds_(seeds),
      causes_(causes),
      retries_(std::move(retries)),
      samples_(request.targets.size()) {}

Seconds Agenda::time_left(Seconds elapsed) const {
  return request_.time.value_or(longest_duration) - elapsed;
}

bool Agenda::search_is_over(Seconds elapsed) const {
  return time_left(elapsed) < -gap_grace || (request_.fail_fast && causes_.failed());
}

Seconds Agenda::deadline(const Task& task, Seconds began) const {
  if (!request_.time) return Seconds::max();
  const std::size_t target = std::visit([](const auto& any) { return any.target; }, task);
  const Seconds grace = request_.declared[target].has_programs()
                            ? grace_of_programs
                            : std::clamp<Seconds>(*request_.time / 5, 2s, 10s);
  const auto from = [&](Seconds time) { return std::max<Seconds>(*request_.time, time) + grace; };
  const auto hang_time = [&](std::string_view law) -> Seconds {
    return is_process_law(law) ? request_.limits.hang : 0s;
  };
  if (const auto* const retry = std::get_if<Retry>(&task))
    return from(began) + hang_time(retry->law);
  const auto* const inquiry = std::get_if<Inquiry>(&task);
  if (inquiry == nullptr) return from(began);
  // Besides shrinking, an inquiry makes a few whole runs, and each of those may have to hang.
  return from(began + *inquiry->real_time) + grace + 4 * hang_time(inquiry->group.law);
}

// The budget depends only on what was asked for, so that one seed always gives one case. The limits
// cut it short only if causes are many, or the time that was asked for is up.
Inquiry Agenda::with_whole_budget(Inquiry inquiry, Seconds elapsed) {
  const Seconds share = Seconds(request_.time.value_or(0s)) * budget_share;
  const Seconds earned = searching_ * first_inquiry_share - shrinking_;
  const bool has_programs = request_.declared[inquiry.target].has_programs();
  if (has_programs) {
    inquiry.budget = std::clamp<Seconds>(share, first_budget_of_programs, 5min);
    const Seconds unspent = all_budgets_of_programs + earned - granted_;
    inquiry.cpu_time = std::clamp<Seconds>(unspent / (causes_.awaiting_inquiry() + 1),
                                           least_budget_of_programs, 2 * inquiry.budget);
  } else {
    inquiry.budget = std::clamp<Seconds>(share, ShrinkOptions().budget, 1min);
    inquiry.cpu_time =
        std::clamp<Seconds>(all_budgets + earned, 250ms, ShrinkOptions::slowest * inquiry.budget);
  }
  if (request_.time) inquiry.real_time = busiest * inquiry.cpu_time;
  if (request_.time && !request_.time_is_default && !has_programs) {
    const Seconds overtime = std::clamp<Seconds>(*request_.time / 5, 1s, 10s);
    inquiry.real_time = std::clamp<Seconds>(time_left(elapsed) + overtime, 0s, *inquiry.real_time);
    if (!request_.fail_fast)
      inquiry.cpu_time = std::min(inquiry.cpu_time, std::max<Seconds>(*request_.time / 2, 1s));
  }
  granted_ += inquiry.budget;
  return inquiry;
}

// Otherwise the first two causes would take all the time of a short search.
bool Agenda::shrinks_later(std::size_t target, Seconds elapsed) const {
  return request_.declared[target].has_programs() && request_.time && !request_.fail_fast &&
         time_left(elapsed) > 0s && !seeds_.empty() &&
         shrinking_ + granted_ + first_budget_of_programs > *request_.time / 3;
}

std::optional<Audit> Agenda::next_audit(bool last_chance) {
  const bool affordable = !last_chance && auditing_ < 50ms + searching_ * audit_share;
  Samples* chosen = nullptr;
  for (Samples& samples : samples_) {
    const bool ripe = last_chance || samples.offered >= batches_before_audit;
    if (!samples.best || !ripe || (samples.audits > 0 && !affordable)) continue;
    if (chosen == nullptr || samples.audits < chosen->audits) chosen = &samples;
  }
  if (chosen == nullptr) return std::nullopt;
  ++chosen->audits;
  const double steps = audited_steps_per_second * searching_.count();
  return Audit{static_cast<std::size_t>(chosen - samples_.data()),
               *std::exchange(chosen->best, std::nullopt),
               static_cast<std::uint64_t>(std::clamp(steps, fewest_audited_steps, 1e9))};
}

std::optional<Task> Agenda::next(Seconds elapsed) {
  const auto can_wait = [&](std::size_t target) { return shrinks_later(target, elapsed); };
  if (auto inquiry = causes_.open_first_inquiry(can_wait))
    return with_whole_budget(std::move(*inquiry), elapsed);
  if (request_.fail_fast && causes_.failed()) return std::nullopt;
  if (!retries_.empty()) {
    Retry retry = std::move(retries_.back());
    retries_.pop_back();
    return retry;
  }

  const Seconds left = time_left(elapsed);
  if (left <= 0s) seeds_.narrow(SeedQueue::Scope::gaps);
  if (search_is_over(elapsed)) seeds_.narrow(SeedQueue::Scope::first_runs);
  const bool ending = left <= 0s || seeds_.empty();
  if (const auto audit = next_audit(ending)) return *audit;

  // Which seeds are met first depends on the machine. A campaign of set seeds must not, so it ends
  // with the shortest failing run of each cause. Programs are too slow to shrink twice.
  if (!request_.time && ending && batches_under_way_ == 0) {
    const auto is_slow = [&](std::size_t target) {
      return request_.declared[target].has_programs();
    };
    if (auto inquiry = causes_.open_final_inquiry(is_slow))
      return with_whole_budget(std::move(*inquiry), elapsed);
  }
  const Seconds spare = searching_ * further_inquiry_share - shrinking_;
  if (request_.time && !ending && spare > 0s) {
    const auto needs_longer = [&](std::size_t target) {
      return request_.declared[target].has_programs() &&
             std::min(left, spare) < first_budget_of_programs;
    };
    if (auto inquiry = causes_.open_further_inquiry(needs_longer)) {
      granted_ += inquiry->budget = std::min(left, std::clamp<Seconds>(spare, 1s, 60s));
      inquiry->real_time = inquiry->cpu_time = inquiry->budget;
      return *inquiry;
    }
  }

  const Seconds slice = std::clamp(std::min(elapsed / 20, left), shortest_slice, longest_slice);
  const auto batch = seeds_.take(slice);
  if (!batch) return std::nullopt;
  ++batches_under_way_;
  return *batch;
}

void Agenda::charge(const Task& task, Seconds took) {
  if (std::holds_alternative<Batch>(task)) {
    searching_ += took;
    --batches_under_way_;
  }
  if (const auto* const inquiry = std::get_if<Inquiry>(&task)) {
    granted_ -= inquiry->budget;
    shrinking_ += took;
  }
  if (std::holds_alternative<Audit>(task)) auditing_ += took;
}

void Agenda::offer(std::size_t target, const Sample& sample) {
  Samples& samples = samples_[target];
  if (causes_.has_broken(target, determinism_law)) return samples.best.reset();
  samples.offered = std::min(samples.offered + 1, batches_before_audit);
  if (!samples.best || samples.audits > 0 || sample.events > samples.best->events) {
    samples.best = sample;
  }
}

}  // namespace derail::campaign
