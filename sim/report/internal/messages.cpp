#include <derail/sim/report/internal/messages.hpp>

#include <algorithm>

namespace derail::detail {

Place place_of(const TraceLog& trace, StepNumber number) {
  const Step* const step = number == no_step ? nullptr : trace.find(number);
  return step == nullptr ? nowhere : step - trace.steps().data();
}

Place cause_of(const TraceLog& trace, const Step& step) { return place_of(trace, step.cause); }

bool is_message(const Step& step) {
  return step.kind == StepKind::send || step.kind == StepKind::deliver ||
         step.kind == StepKind::loss || step.kind == StepKind::duplicate;
}

bool is_deed(const Step& step) {
  return (step.kind == StepKind::call || step.kind == StepKind::note) && !step.fault;
}

bool ends_a_fault(const Step& step) {
  return step.cause != no_step && (step.kind == StepKind::start || step.kind == StepKind::resume ||
                                   step.kind == StepKind::mend);
}

bool is_decided(const Step& step) {
  return std::ranges::any_of(step.decisions, &StepDecision::shapes_step);
}

Envelope envelope_of(const Step& step) {
  return step.passage.at_receiver ? Envelope{step.peer, step.node} : Envelope{step.node, step.peer};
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
