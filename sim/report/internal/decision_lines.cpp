#include <derail/sim/report/counts.hpp>
#include <derail/sim/report/internal/decision_lines.hpp>
#include <derail/sim/report/internal/focus.hpp>
#include <derail/sim/report/internal/wording.hpp>
#include <derail/sim/world/trace/internal/decision_words.hpp>

namespace derail::detail {

// A message is told where it arrives, which is too late for what its sender chose.
bool is_told_beside(const StepDecision& told, const Step& step) {
  return told.shapes_step && (step.kind != StepKind::send || is_a_disturbance(told.decision));
}

std::vector<PlotLine> decision_lines(const TraceLog& trace) {
  constexpr std::size_t longest_shared_line = 80;
  std::vector<PlotLine> lines;
  std::size_t count = 0;
  for (Place place = 0; place < trace.steps().size(); ++place) {
    const Step& step = trace.steps()[place];
    for (const StepDecision& told : step.decisions) {
      if (is_told_beside(told, step) || ++count > most_decisions_told) continue;
      const auto tone =
          is_a_disturbance(told.decision) ? PlotLine::Tone::fault : PlotLine::Tone::plain;
      const auto can_share = [&](const PlotLine& line) {
        return line.place == place && line.actor == told.node && line.tone == tone &&
               line.stepless_at == told.decision.taken_at &&
               line.text.size() + told.words.size() < longest_shared_line;
      };
      if (lines.empty() || !can_share(lines.back())) {
        lines.push_back({.place = place,
                         .tone = tone,
                         .actor = told.node,
                         .has_decision = true,
                         .stepless_at = told.decision.taken_at});
      }
      add_clause(lines.back().text, told.words);
    }
  }
  if (count > most_decisions_told) {
    lines.back().aside = "and " + counted(count - most_decisions_told, "more decision");
  }
  return lines;
}

}  // namespace derail::detail
