#pragma once

#include <derail/sim/case/target.hpp>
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
  std::string folder;   ///< The command works from there.
  std::string remarks;  ///< These lines stand below the law, such as that a case is about another.
  std::string output;   ///< It holds what the run's process printed before it died.
  /// With this, the page has the run's digest, and knows whether it ran programs.
  std::optional<RunResult> result;
};

/// Names a run of `target`, for a command that works from the current folder.
RunSource source_of(const Target& target, std::string command);

/// Makes one HTML file that needs no network, with a lane for each node and store, and the steps
/// that led to the failure. Without a failure it shows a run in which every law held.
std::string failure_page(const TraceLog& trace, const std::optional<Failure>& failure,
                         const RunSource& source);

}  // namespace derail
