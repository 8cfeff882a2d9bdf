#pragma once

#include <derail/sim/report/trace_log.hpp>

#include <string_view>
#include <vector>

// The steps of one message, put back together.
namespace derail::detail {

/// A step's index in TraceLog::steps().
using Place = std::size_t;
inline constexpr Place nowhere = static_cast<Place>(-1);

/// Where the step's cause is, if it has one that was kept.
Place cause_of(const TraceLog& trace, const Step& step);

bool is_message(const Step& step);

/// Of a send, delivery, loss or duplicate.
struct Envelope {
  std::string_view from, to;
  std::string_view contents;  ///< "Put{3}"
  std::string_view why_lost;
};
Envelope envelope_of(const Step& step);

/// For each send and duplicate, the delivery or loss that ended it.
std::vector<Place> find_arrivals(const TraceLog& trace);

}  // namespace derail::detail
