#pragma once

#include <derail/sim/report/internal/slice.hpp>

#include <optional>
#include <string>
#include <vector>

namespace derail::detail {

/// One line of a story: a moment, or several that are alike.
struct PlotLine {
  enum class Tone { plain, routine, operation, fault, landmark };

  Place place = nowhere;  ///< Of its first moment.
  Tone tone = Tone::plain;
  std::string actor;
  std::string text;
  std::string aside;          ///< "x12 until 1.3s", "sent at 12ms"
  std::string cited;          ///< What the broken law says of it, if anything.
  bool has_decision = false;  ///< A decision of the case made it what it is.
  bool is_required = false;   ///< It is in the story by right, and not by rank.
  /// It has no step of its own: it is a decision that was taken then, before the step at `place`,
  /// or a detail of that step.
  std::optional<Time> stepless_at;
  std::vector<Place> steps;  ///< All that it stands for.
  std::vector<Place> first;  ///< The steps of its first moment.
};

/// The lines that best explain a failure, in order. The violation is not among them. There are more
/// than `most` only for the sake of decisions, citations and landmarks.
std::vector<PlotLine> plot(const TraceLog& trace, const Slice& slice, const Failure& failure,
                           std::size_t most);

}  // namespace derail::detail
