#include <derail/sim/report/internal/messages.hpp>

#include <algorithm>

namespace derail::detail {

Place cause_of(const TraceLog& trace, const Step& step) {
  const Step* const cause = step.cause == no_step ? nullptr : trace.find(step.cause);
  // A timer's cause is the latest step when it was set, which may be another node's.
  if (cause == nullptr || (step.kind == StepKind::timer && cause->node != step.node)) {
    return nowhere;
  }
  return cause - trace.steps().data();
}

bool is_message(const Step& step) {
  return step.kind == StepKind::send || step.kind == StepKind::deliver ||
         step.kind == StepKind::loss || step.kind == StepKind::duplicate;
}

// The texts are "VERB CONTENTS to|from PEER" and, for a loss, ": WHY".
Envelope envelope_of(const Step& step) {
  const bool at_receiver = step.kind == StepKind::deliver || step.text.starts_with("misses ");
  Envelope envelope{.from = at_receiver ? step.peer : step.node,
                    .to = at_receiver ? step.node : step.peer};
  std::string_view text = step.text;
  text.remove_prefix(text.find(' ') + 1);
  if (const auto colon = text.rfind(": "); step.kind == StepKind::loss && colon != text.npos) {
    envelope.why_lost = text.substr(colon + 2);
    text = text.substr(0, colon);
  }
  envelope.contents = text.substr(0, text.rfind(at_receiver ? " from " : " to "));
  return envelope;
}

Journeys::Journeys(const TraceLog& trace)
    : steps_(trace.steps()), arrivals_(steps_.size(), nowhere) {
  constexpr int long_factor = 5;
  std::vector<Duration> latencies;
  for (Place place = 0; place < steps_.size(); ++place) {
    const Step& step = steps_[place];
    if (step.kind != StepKind::deliver && step.kind != StepKind::loss) continue;
    const Place departure = cause_of(trace, step);
    if (departure == nowhere) continue;
    arrivals_[departure] = place;
    if (step.kind == StepKind::loss) continue;
    latest_delivered_[step.node] = std::max(latest_delivered_[step.node], departure);
    if (!step.fault) latencies.push_back(step.time - steps_[departure].time);
  }
  if (latencies.empty()) return;
  const auto middle = latencies.begin() + (std::ssize(latencies) - 1) / 2;
  std::ranges::nth_element(latencies, middle);
  longest_usual_ = *middle * long_factor;
}

bool Journeys::is_overdue(Place send) const {
  if (arrivals_[send] != nowhere) return false;
  const auto latest = latest_delivered_.find(steps_[send].peer);
  const bool overtaken = latest != latest_delivered_.end() && latest->second > send;
  return overtaken || is_long(steps_.back().time - steps_[send].time);
}

}  // namespace derail::detail
