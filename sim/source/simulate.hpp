#pragma once

#include <derail/sim/source/plan.hpp>
#include <derail/sim/world/run.hpp>
#include <derail/sim/world/settings/outline.hpp>

// Runs of a world under each source of decisions. All throw InputError for a bad setting.
namespace derail {

/// Ways to look into a run. None changes it, and those left empty cost nothing.
struct Observers {
  /// Gets each decision that is not at its simplest value, as it is taken.
  std::function<void(const Decision&)> on_decision;
  StepReader on_step;
  /// Gets the address and time of each message, call and probe that a fault could strike.
  std::function<void(const Decision&)> on_fault_site;
  /// Gets every draw that the world makes, even at its simplest value. Operations and timed faults
  /// are not drawn.
  std::function<void(const Decision&)> on_draw;
};

/// Rolls every decision.
RunResult simulate(const Setup& setup, const Settings& settings, const Plan& plan,
                   const Observers& observers = {});

/// Takes the listed decisions, and the simplest value for all others.
RunResult simulate(const Setup& setup, const Settings& settings, const DecisionList& list,
                   const Observers& observers = {});

/// Takes the listed decisions, and rolls all others.
RunResult simulate(const Setup& setup, const Settings& settings, const DecisionList& list,
                   const Plan& plan, const Observers& observers = {});

/// Builds a sample of worlds, and runs none. Settings with bad values are left out, so that
/// Outline::check can report each in its place.
Outline outline(const Setup& setup, const Settings& settings = {});

}  // namespace derail
