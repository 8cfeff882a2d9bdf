#include <derail/laws/gate/laws.hpp>

#include <fmt/format.h>

namespace derail::laws::detail {

std::string event_text(gate::StationId sender, const std::string& dep) {
  return fmt::format("(sender {}, dep {})", sender, dep);
}

Verdict explain(gate::LawBreak law, const std::string& event, const GateReading& lower,
                const GateReading& upper) {
  using enum gate::LawError;
  const std::string cause = to_string(law.error);
  const GateReading& at = law.at == gate::Endpoint::Upper ? upper : lower;
  if (law.error == ProgressDescends || law.error == ProgressIncomparable) {
    return broken(cause, "progress only rises",
                  fmt::format("it went from {} to {}", lower.progress, upper.progress));
  }
  if (law.error == AdvanceNotMonotone) {
    return broken(cause, "advance never lowers progress",
                  fmt::format("{} takes progress {} to {}", event, at.progress, at.advanced));
  }
  if (law.error == DeliverableAndStale) {
    return broken(cause, "no event is both deliverable and stale",
                  fmt::format("{} is both at progress {}", event, at.progress));
  }
  return broken(cause,
                law.error == StaleNotTerminal ? "a stale event stays stale"
                                              : "a deliverable event never returns to waiting",
                fmt::format("{} is {} at progress {} but {} at {}", event, lower.status,
                            lower.progress, upper.status, upper.progress));
}

}  // namespace derail::laws::detail
