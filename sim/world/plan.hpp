#pragma once

#include <derail/sim/engine/dice.hpp>
#include <derail/sim/engine/time.hpp>
#include <derail/sim/world/fault.hpp>

#include <cstdint>
#include <vector>

namespace derail {

/// One draw at which a fault could strike.
struct Site {
  enum class Kind { message, read, write, probe };

  Kind kind = Kind::message;
  std::uint64_t stream = 0;
  std::uint32_t index = 0;
  /// Shared by the sites that run one line of code on different nodes or links.
  std::uint64_t family = 0;
  Time time{};
};

/// How a search loads the dice of one run. It shapes what the decisions come to and nothing
/// else, so a replay needs none of it. A strategy makes one from a seed.
struct Plan {
  std::uint64_t seed = 0;

  PerFault<Rate> rates;
  /// The chances that a node crashes or pauses at a store or disk call, and just after a probe.
  Rate crash_at_call, pause_at_call, crash_at_probe, pause_at_probe;
  /// The share of the families of sites, and of rare branches, at which those chances apply.
  Rate site_share = percent(100);
  /// Sites at which some fault that the scenario allows strikes for certain.
  std::vector<Site> aims;
  /// Aiming with no pass ahead, at calls and probes: the chance for the first site of a stream,
  /// which falls to a half for the second, a third for the third, and so on.
  Rate aim_at_first;
  /// The same for each of the next `aftermath` sites after a fault at a site or a restart, which
  /// are where retries and recovery run.
  Rate aim_at_aftermath;
  std::uint32_t aftermath = 0;
  /// The share of the outcomes that a call can have which this run uses.
  Rate outcome_share = percent(100);

  /// The share of the kinds of operation that are issued at all.
  Rate operation_share = percent(100);
  /// Where the fault phase's length lies, from the scenario's shortest (0) to its longest.
  Rate length = percent(50);
  /// Rolled times are multiples of this. A coarse tick makes same-tick collisions common.
  Duration tick = 1us;
};

}  // namespace derail
