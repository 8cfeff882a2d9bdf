#pragma once

#include <derail/sim/sim.hpp>

#include <gmock/gmock.h>

#include <functional>
#include <string>

namespace derail::test {

inline std::string complaint_of(const RunResult& run) {
  if (!run.failure) return "";
  const auto& [cause, expected, actual] = run.failure->violation;
  return run.failure->law + ": " + cause + ": " + actual;
}

/// Runs a world of the one node "app", with no faults but those of `script`.
inline RunResult run_app(const std::function<void(Node&)>& main, const std::string& script = "") {
  const auto setup = [&](World& world) {
    world.fault_phase(1min, 1min);
    world.add_node("app", main);
  };
  Settings settings{{"faults", "off"}};
  if (!script.empty()) settings["script"] = script;
  return simulate(setup, settings, Plan{});
}

/// Expects `main` to get to its end, and its run to hold. Its tasks may use its variables.
inline void in_app(const std::function<void(Node&)>& main) {
  bool ended = false;
  const auto whole = [&](Node& self) {
    main(self);
    ended = true;
  };
  EXPECT_EQ(complaint_of(run_app(whole)), "");
  EXPECT_TRUE(ended);
}

}  // namespace derail::test
