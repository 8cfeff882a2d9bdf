#include <derail/sim/world/decisions/internal/kinds.hpp>
#include <derail/sim/world/trace/internal/decision_words.hpp>
#include <derail/sim/world/trace/internal/untold_decisions.hpp>

#include <algorithm>
#include <utility>

namespace derail::detail {
namespace {

bool is_taken_ahead(const KindInfo& info) {
  return info.category == Category::operation || info.category == Category::order ||
         info.kind == Kind::store_latency || info.kind == Kind::disk_latency ||
         info.kind == Kind::message_receiver || info.kind == Kind::probe;
}

}  // namespace

void UntoldDecisions::collect() {
  for (Decision& decision : std::exchange(taken_, {})) {
    if (is_taken_ahead(kind_of_stream(decision.stream))) {
      held_.push_back(std::move(decision));
    } else {
      const bool shapes_step = !is_about_the_world(decision);
      ready_.push_back({std::move(decision), shapes_step});
    }
  }
}

void UntoldDecisions::release(std::uint64_t stream, std::uint32_t index) {
  collect();
  const auto found = std::ranges::find_if(held_, [&](const Decision& decision) {
    return decision.index == index && stream_key(decision.stream) == stream;
  });
  if (found == held_.end()) return;
  ready_.push_back({std::move(*found), true});
  held_.erase(found);
}

void UntoldDecisions::end_activity() {
  collect();
  for (StepDecision& decision : ready_) decision.shapes_step = false;
}

void UntoldDecisions::attach_to(Step& step) {
  collect();
  if (step.kind == StepKind::violation) {
    end_activity();
    for (Decision& decision : std::exchange(held_, {})) ready_.push_back({std::move(decision)});
  }
  step.decisions = std::exchange(ready_, {});
  for (StepDecision& decision : step.decisions) put_in_words(decision, step);
}

}  // namespace derail::detail
