#pragma once

#include <derail/sim/report/trace_log.hpp>
#include <derail/sim/world/run.hpp>

#include <optional>
#include <string>

namespace derail {

/// Which run a page shows, and how to get it again.
struct RunSource {
  std::string title;      ///< Such as the scenario's name.
  std::string command;    ///< The replay command.
  std::string case_text;  ///< The case file's contents, if there is a case.
};

/// One HTML file that needs no network: a lane for each node and store, and the steps that led
/// to the failure. Without a failure it shows a run in which every law held.
std::string failure_page(const TraceLog& trace, const std::optional<Failure>& failure,
                         const RunSource& source);

}  // namespace derail
