#pragma once

#include <derail/sim/sim.hpp>

#include <string>
#include <vector>

// Single runs of small programs, with no fault but those that a test lists.
namespace derail::guests {

inline ProgramOptions guest(const std::string& behaviour) {
  return {.command = {GUEST, behaviour}};
}

inline ProgramOptions shell(const std::string& line) {
  return {.command = {"/bin/sh", "-c", line}};
}

inline ProgramOptions as_check(ProgramOptions options) {
  options.start = ProgramStart::healed;
  return options;
}

struct GuestRun : RunResult {
  std::vector<Step> steps;

  [[nodiscard]] std::vector<std::string> texts_of(StepKind kind) const {
    std::vector<std::string> texts;
    for (const Step& step : steps) {
      if (step.kind == kind) texts.push_back(step.text);
    }
    return texts;
  }
  [[nodiscard]] std::vector<std::string> notes() const { return texts_of(StepKind::note); }
  /// Gives "LAW: CAUSE", or "held".
  [[nodiscard]] std::string outcome() const {
    return failure ? failure->law + ": " + failure->violation.cause : "held";
  }
};

inline GuestRun run_of(const Setup& setup, Settings settings = {}, const DecisionList& list = {}) {
  settings.emplace("duration", "1s");
  GuestRun run;
  const auto keep = [&](const Step& step) { run.steps.push_back(step); };
  static_cast<RunResult&>(run) = simulate(setup, settings, list, {.on_step = keep});
  return run;
}

/// The program's node is named "p".
inline GuestRun run_of(const ProgramOptions& options, const Settings& settings = {},
                       const DecisionList& list = {}) {
  return run_of([&](World& world) { world.add_program("p", options); }, settings, list);
}

}  // namespace derail::guests
