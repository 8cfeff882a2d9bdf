#pragma once

#include <derail/sim/world/disk/internal/disks.hpp>
#include <derail/sim/world/disk/internal/sqlite_vfs.hpp>
#include <derail/sim/world/faults/internal/timed_faults.hpp>
#include <derail/sim/world/libc/internal/libc.hpp>
#include <derail/sim/world/network/internal/transport.hpp>
#include <derail/sim/world/settings/internal/outliner.hpp>
#include <derail/sim/world/stores/internal/device.hpp>
#include <derail/sim/world/world.hpp>

#include <memory>
#include <vector>

namespace derail::detail {

class Programs;

/// The engine's side of a world. It owns the parts of one run, gives each the others that it uses,
/// and takes the run through its phases. Only the code behind World and Node includes this.
struct Simulation final : World {
  Simulation(const Settings& given, Source& source, const StepReader& on_step);
  ~Simulation();

  static Simulation& of(World& world) { return static_cast<Simulation&>(world); }
  static const Simulation& of(const World& world) { return static_cast<const Simulation&>(world); }

  /// Lets the scenario add to the world. An exception from it becomes the run's failure.
  void build(const Setup& setup);
  /// Builds the world, and runs it to its end.
  RunResult simulate(const Setup& setup);

  const Settings& settings;
  Outliner* outliner = nullptr;  ///< Set when the world is only being looked at.
  Rules rules;
  RunState run;
  SqliteVfs sqlite{run, scheduler, disks};  ///< It outlives all that could own a connection.
  Roster nodes;
  Scheduler scheduler{run, nodes};
  Libc libc{run, scheduler};
  Outages outages{run, scheduler};
  Network network{run, nodes, scheduler, outages};
  Transport transport{run, nodes, rules, network, outages};
  Judge judge{run, nodes, scheduler, outages};
  TimedFaults timed_faults{run, nodes, scheduler, network, outages};
  const CallServices calls{run, scheduler, outages, rules};
  std::vector<std::unique_ptr<Device>> stores;
  DrawCounts store_names;  ///< How often each has been asked for.
  Disks disks{calls, nodes, sqlite};
  std::vector<std::function<void()>> heal_actions;
  std::vector<std::shared_ptr<void>> owned;  ///< The scenario's stores and kept state.
  Programs* programs = nullptr;              ///< If the world has any, `owned` holds this.

 private:
  Duration decide_duration();
  void begin();
  void heal();
};

}  // namespace derail::detail
