#pragma once

#include <derail/sim/search/strategy.hpp>
#include <derail/sim/sim.hpp>

#include <gtest/gtest.h>

#include <string>
#include <vector>

// Runs a world with exactly the decisions that a test names.
namespace derail::staging {

using Build = derail::Setup;  // GoogleTest hides the name Setup inside a test.
using Lines = std::vector<std::string>;

struct Ping {
  int id;
};
struct Pong {
  int id;
};

struct Staged : RunResult {
  /// Each step as "TIME NODE TEXT".
  Lines trace;
  /// The same, of notes only.
  Lines notes;
};

/// Each entry reads "stream#index = outcome".
inline DecisionList list_of(const Lines& entries) {
  DecisionList listed;
  for (const std::string& entry : entries) {
    const auto hash = entry.find('#');
    listed.decisions.push_back({entry.substr(0, hash),
                                static_cast<std::uint32_t>(std::stoul(entry.substr(hash + 1))),
                                parse_outcome(entry.substr(entry.find('=') + 1))});
  }
  return listed;
}

inline Staged stage(const Build& build, const Lines& entries = {}, const Settings& settings = {}) {
  Staged staged;
  const auto keep = [&](const Step& step) {
    staged.trace.push_back(to_string(step.time) + " " + step.node + " " + step.text);
    if (step.kind == StepKind::note) staged.notes.push_back(staged.trace.back());
  };
  static_cast<RunResult&>(staged) = simulate(build, settings, list_of(entries), {.on_step = keep});
  return staged;
}

inline bool has_line(const Staged& run, const std::string& line) {
  return std::ranges::count(run.trace, line) > 0;
}

inline std::string broken_law(const RunResult& run) { return run.failure ? run.failure->law : ""; }

}  // namespace derail::staging
