#pragma once

#include <derail/sim/report/trace_log.hpp>

#include <map>
#include <string_view>
#include <vector>

// The steps of one message, put back together.
namespace derail::detail {

/// A step's index in TraceLog::steps().
using Place = std::size_t;
inline constexpr Place nowhere = static_cast<Place>(-1);

/// Where a step is, if it was kept.
Place place_of(const TraceLog& trace, StepNumber number);
/// Where the step's cause is, if it has one that was kept.
Place cause_of(const TraceLog& trace, const Step& step);

bool is_message(const Step& step);
/// Tells whether it is a note, or a call that no fault struck.
bool is_deed(const Step& step);
/// Tells whether it is a restart, a resume or a mend.
bool ends_a_fault(const Step& step);
/// Tells whether a decision of the case made the step what it is.
bool is_decided(const Step& step);

/// Of a send, delivery, loss or duplicate.
struct Envelope {
  std::string_view from, to;
};
Envelope envelope_of(const Step& step);

/// What became of the messages of a trace.
class Journeys {
 public:
  explicit Journeys(const TraceLog& trace);

  /// The delivery or loss that ended a send or a duplicate.
  [[nodiscard]] Place arrival_of(Place departure) const { return arrivals_[departure]; }
  /// Whether that is far longer than most messages of this run took.
  [[nodiscard]] bool is_long(Duration latency) const { return latency > longest_usual_; }
  /// Whether a send has not arrived by the end, though a later one to its node has, or though it
  /// was long ago.
  [[nodiscard]] bool is_overdue(Place send) const;

 private:
  std::span<const Step> steps_;
  std::vector<Place> arrivals_;
  Duration longest_usual_{};
  std::map<std::string_view, Place> latest_delivered_;  ///< A send, for each receiver.
};

}  // namespace derail::detail
