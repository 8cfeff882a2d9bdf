#include <derail/sim/program/internal/hooks.hpp>
#include <derail/sim/program/internal/life.hpp>
#include <derail/sim/source/simulate.hpp>
#include <derail/sim/world/internal/simulation.hpp>

namespace derail::detail {

void try_starting_programs(const Setup& setup, Settings settings) {
  settings.erase(std::string(script_key));
  settings["duration"] = "1ms";
  const auto only_starting = [&](World& world) {
    setup(world);
    if (Programs* const programs = Simulation::of(world).programs) programs->only_try_starting();
  };
  simulate(only_starting, settings, DecisionList{});
}

std::optional<ReleasedProcess> release_for_debugger(World& world, std::string_view node) {
  Simulation& sim = Simulation::of(world);
  Life* const life = sim.programs != nullptr ? sim.programs->life_of(node) : nullptr;
  const std::optional<ReleasedProcess> released =
      life != nullptr ? life->release_for_debugger() : std::nullopt;
  if (released) sim.scheduler.finish();
  return released;
}

}  // namespace derail::detail
