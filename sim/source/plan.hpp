#pragma once

#include <derail/sim/engine/dice.hpp>
#include <derail/sim/engine/time.hpp>
#include <derail/sim/source/pursuit.hpp>
#include <derail/sim/world/faults/fault.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>

namespace derail {

/// What a strategy may learn of a world once it has been built.
struct WorldShape {
  bool has_programs = false;
  std::size_t exposed = 0;   ///< The nodes that are not spared.
  std::size_t replicas = 0;  ///< The most of those that run the same code.
};

/// How a search loads the dice of one run. It shapes what the decisions come to and nothing
/// else, so a replay needs none of it. A strategy makes one from a seed.
struct Plan {
  std::uint64_t seed = 0;

  PerFault<Rate> rates;
  /// The chances that a node crashes or pauses at a store or disk call, and just after a probe.
  Rate crash_at_call, pause_at_call, crash_at_probe, pause_at_probe;
  /// The share of the kinds of message, call and probe at which those chances apply.
  Rate site_share = percent(100);
  /// Aims at what is new or rare in a run: the chance of some fault when a node first makes a
  /// call or reaches a probe. It falls to a half the second time, a third the third, and so on.
  Rate aim_at_first;
  /// The same for each of the next `aftermath` of those after a failed call or a restart, which
  /// are where retries and recovery run.
  Rate aim_at_aftermath;
  std::uint32_t aftermath = 0;
  /// The share of the outcomes that a call can have which this run uses. Each call has its own.
  Rate outcome_share = percent(100);
  std::optional<Pursuit> pursuit;

  /// The share of the kinds of operation that are issued at all.
  Rate operation_share = percent(100);
  /// The most operations of one kind that are issued, as a share of those that a scenario allows.
  Rate load = percent(100);
  /// Where the fault phase's length lies, from the scenario's shortest (0) to its longest.
  Rate length = percent(50);
  /// The share of that which is used. A shrinker lowers it to find a shorter failure.
  Rate shortened_to = percent(100);
  /// The longest that a crash, a pause or a partition lasts, as a share of the fault phase.
  Rate longest_outage = percent(100);
  /// The share of timed pauses, partitions and clogs that last a good part of the fault phase,
  /// whatever `longest_outage` says. Half as many timed crashes do.
  Rate long_outages;
  /// The longest that a message or a call is delayed, as a share of the longest that it may be.
  Rate longest_delay = percent(100);
  /// The share of partitions that leave spared nodes, such as clients, in touch with both sides.
  Rate partitions_around_spared;
  /// Rolled times are multiples of this. A coarse tick makes same-tick collisions common.
  Duration tick = 1us;

  /// If this is set, it adjusts the plan once the world has been built.
  void (*suit_world)(Plan& plan, const WorldShape& world) = nullptr;
  /// That rolls from this, so a plan keeps its character when `seed` is changed.
  std::uint64_t suit_seed = 0;
};

}  // namespace derail
