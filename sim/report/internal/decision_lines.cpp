#include <derail/sim/report/counts.hpp>
#include <derail/sim/report/internal/decision_lines.hpp>
#include <derail/sim/report/internal/focus.hpp>
#include <derail/sim/report/internal/wording.hpp>
#include <derail/sim/world/trace/internal/decision_words.hpp>

namespace derail::detail {
namespace {

class DecisionLines {
 public:
  void add(const StepDecision& told, Place place) {
    if (++count_ > most_decisions_told) return;
    const auto tone =
        is_a_disturbance(told.decision) ? PlotLine::Tone::fault : PlotLine::Tone::plain;
    const auto can_share = [&](const PlotLine& line) {
      return line.place == place && line.actor == told.node && line.tone == tone &&
             line.stepless_at == told.decision.taken_at &&
             line.text.size() + told.words.size() < longest_shared_line;
    };
    if (lines_.empty() || !can_share(lines_.back())) {
      lines_.push_back({.place = place,
                        .tone = tone,
                        .actor = told.node,
                        .has_decision = true,
                        .is_required = true,
                        .stepless_at = told.decision.taken_at});
    }
    add_clause(lines_.back().text, told.words);
  }

  std::vector<PlotLine> take() {
    if (count_ > most_decisions_told) {
      lines_.back().aside = "and " + counted(count_ - most_decisions_told, "more decision");
    }
    return std::move(lines_);
  }

 private:
  static constexpr std::size_t longest_shared_line = 80;

  std::vector<PlotLine> lines_;
  std::size_t count_ = 0;
};

}  // namespace

// A message is told where it arrives, which is too late for what its sender chose.
bool is_told_beside(const StepDecision& told, const Step& step) {
  return told.shapes_step && (step.kind != StepKind::send || is_a_disturbance(told.decision));
}

std::vector<PlotLine> decision_lines(const TraceLog& trace) {
  DecisionLines lines;
  for (Place place = 0; place < trace.steps().size(); ++place) {
    const Step& step = trace.steps()[place];
    for (const StepDecision& told : step.decisions) {
      if (!is_told_beside(told, step)) lines.add(told, place);
    }
  }
  return lines.take();
}

std::vector<PlotLine> dying_lines(const TraceLog& trace) {
  DecisionLines lines;
  for (const StepDecision& told : trace.dying_decisions())
    lines.add(told, trace.steps().size() - 1);
  return lines.take();
}

}  // namespace derail::detail
