#pragma once

#include <derail/sim/report/trace_log.hpp>
#include <derail/sim/world/run.hpp>

#include <optional>
#include <string>

namespace derail {

/// Which run a page shows, and how to get it again.
struct RunSource {
  std::string title;      ///< It may be the scenario's name.
  std::string command;    ///< It replays the run.
  std::string case_text;  ///< It holds the case file's contents, if there is a case.
  /// If no law broke but the run tested nothing, this says why, and the page is not green.
  std::string why_nothing_is_proved;
};

/// Makes one HTML file that needs no network, with a lane for each node and store, and the steps
/// that led to the failure. Without a failure it shows a run in which every law held.
std::string failure_page(const TraceLog& trace, const std::optional<Failure>& failure,
                         const RunSource& source);

}  // namespace derail
