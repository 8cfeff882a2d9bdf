#include <derail/sim/report/internal/messages.hpp>

#include <string>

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

std::vector<Place> find_arrivals(const TraceLog& trace) {
  const auto steps = trace.steps();
  std::vector<Place> arrivals(steps.size(), nowhere);
  for (Place place = 0; place < steps.size(); ++place) {
    const Step& step = steps[place];
    if (step.kind != StepKind::deliver && step.kind != StepKind::loss) continue;
    if (const Place departure = cause_of(trace, step); departure != nowhere) {
      arrivals[departure] = place;
    }
  }
  return arrivals;
}

}  // namespace derail::detail
