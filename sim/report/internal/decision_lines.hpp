#pragma once

#include <derail/sim/report/internal/plot.hpp>

#include <vector>

// How a story tells the decisions of a case.
namespace derail::detail {

/// Tells whether a decision is told beside its step. Any other has a line of its own.
bool is_told_beside(const StepDecision& told, const Step& step);

/// The lines of the decisions that have their own, in order. Those of one moment share a line.
std::vector<PlotLine> decision_lines(const TraceLog& trace);
/// The same, of those that a process took after its last step, and before it died.
std::vector<PlotLine> dying_lines(const TraceLog& trace);

}  // namespace derail::detail
