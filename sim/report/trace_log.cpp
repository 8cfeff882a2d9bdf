#include <derail/sim/report/internal/wording.hpp>
#include <derail/sim/report/trace_log.hpp>
#include <derail/sim/world/trace/internal/decision_words.hpp>

#include <algorithm>
#include <set>
#include <utility>

namespace derail {
namespace {

// Decisions, landmarks, faults and the steps that end them outlast operations.
int staying_power(const Step& step) {
  if (!step.decisions.empty() || step.landmark) return 3;
  switch (step.kind) {
    case StepKind::start:
    case StepKind::crash:
    case StepKind::pause:
    case StepKind::resume:
    case StepKind::cut:
    case StepKind::mend:
    case StepKind::heal: return 3;
    case StepKind::operation: return 1;
    case StepKind::note: return step.recorded.empty() ? 0 : 1;
    default: return step.fault ? 2 : 0;
  }
}

}  // namespace

void TraceLog::add(Step step) {
  for (std::string* text : {&step.text, &step.passage.message}) {
    if (text->size() > longest_text) *text = detail::abridged(*text, longest_text);
  }
  faults_ += step.fault ? 1 : 0;
  steps_.push_back(std::move(step));
  if (steps_.size() >= 2 * window_) thin_out();
}

void TraceLog::add_death(std::span<const Decision> listed) {
  if (steps_.empty() || steps_.back().kind == StepKind::violation) return;
  std::set<std::pair<std::uint64_t, std::uint32_t>> told;
  for (const Step& step : steps_) {
    for (const StepDecision& taken : step.decisions)
      told.emplace(stream_key(taken.decision.stream), taken.decision.index);
  }
  for (const Decision& decision : listed) {
    if (told.contains({stream_key(decision.stream), decision.index})) continue;
    StepDecision& last = dying_decisions_.emplace_back(StepDecision{decision});
    last.decision.taken_at = steps_.back().time;
    detail::put_in_words(last, steps_.back());
  }
}

const Step* TraceLog::find(StepNumber number) const {
  // The latest steps have no gaps between their numbers.
  if (const std::size_t age = total() - number; age < steps_.size()) {
    if (const Step& guess = steps_[steps_.size() - 1 - age]; guess.number == number) return &guess;
  }
  const auto found = std::ranges::lower_bound(steps_, number, {}, &Step::number);
  return found != steps_.end() && found->number == number ? &*found : nullptr;
}

void TraceLog::thin_out() {
  const std::span<const Step> early = steps().first(steps_.size() - window_);
  const auto claim = [](const Step& step) { return std::pair(staying_power(step), step.number); };
  std::vector<std::pair<int, StepNumber>> claims;
  for (const Step& step : early) claims.push_back(claim(step));
  const auto first_dropped = claims.begin() + static_cast<std::ptrdiff_t>(window_ / 4);
  std::ranges::nth_element(claims, first_dropped, std::greater());
  const auto bar = std::max(*first_dropped, std::pair(1, no_step));
  const StepNumber last_early = early.back().number;
  std::erase_if(steps_,
                [&](const Step& step) { return step.number <= last_early && claim(step) <= bar; });
}

}  // namespace derail
