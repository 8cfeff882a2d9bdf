#pragma once

#include <derail/sim/report/trace_log.hpp>
#include <derail/sim/world/run.hpp>

#include <cstddef>
#include <cstdio>
#include <string>
#include <string_view>

// A failure, told for a terminal.
namespace derail {

struct StoryStyle {
  bool colour = false;
  /// The steps take more lines only if the decisions, citations and landmarks need them.
  std::size_t step_lines = 22;
  std::size_t width = 120;  ///< Longer lines of messages and of output are cut short.
};

/// The style has colour only if `stream` is a terminal and NO_COLOR is unset or empty.
StoryStyle style_for(std::FILE* stream);

/// Tells the law, expected against actual, who waits for what, and the steps that led there. If the
/// trace has no violation step, as after a segfault, the story leads to its last step.
std::string story(const TraceLog& trace, const Failure& failure, const StoryStyle& style = {});

/// Spells out control characters and invalid UTF-8, so that `text` stays on one line and
/// cannot command a terminal.
std::string inert(std::string_view text);

}  // namespace derail
