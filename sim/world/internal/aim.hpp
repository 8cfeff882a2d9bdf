#pragma once

#include <derail/sim/engine/internal/decider.hpp>
#include <derail/sim/world/faults/fault.hpp>

#include <cstdint>

namespace derail::detail {

struct Simulation;

/// One call or probe, at which a fault could strike.
struct Site {
  std::uint64_t stream = 0;
  std::uint32_t index = 0;
  std::uint64_t family = 0;  ///< Shared by the sites that one line of code makes on any node.
};

/// Where a search's plan makes faults likely. It only loads the dice, so no replay depends on it.
class Aim {
 public:
  explicit Aim(Simulation& simulation) : sim_(simulation) {}

  /// Whether the scenario and the settings leave this kind of fault on.
  [[nodiscard]] bool allows(Fault fault) const;
  /// Whether the plan's chances apply to this family of sites.
  [[nodiscard]] bool covers(std::uint64_t family) const;
  /// The chance of `fault` at one site of that family.
  [[nodiscard]] Rate rate(Fault fault, std::uint64_t family) const;
  /// Whether some fault is to strike here, whatever the rates.
  bool aims_at(const Site& site);
  /// Nothing, a crash or a pause, in that order.
  Pick roll_at_probe(const Site& site, Dice& dice);
  void open_aftermath();
  /// How long a rolled fault lasts.
  Duration outage_length(Dice& dice, Duration shortest = 1ms) const;

 private:
  Simulation& sim_;
  std::uint32_t aftermath_ = 0;  // Sites left of it.
};

}  // namespace derail::detail
