#pragma once

#include <derail/sim/world/internal/fault_step.hpp>
#include <derail/sim/world/internal/process.hpp>
#include <derail/sim/world/plan.hpp>

#include <functional>
#include <optional>
#include <vector>

namespace derail::detail {

/// One call or probe, at which a fault could strike.
struct Site {
  std::uint64_t stream = 0;
  std::uint32_t index = 0;
  std::uint64_t family = 0;  ///< Shared by the sites that one line of code makes on any node.
};

/// A timed fault, and the decision that it is. A scripted step is no decision, and has no stream.
struct ScheduledFault {
  FaultStep step;
  std::string stream;
  std::uint32_t index = 0;
  std::size_t listed_at = 0;  ///< Its position in a replay's script.
};

/// Crashes and pauses nodes, blocks links and moves clocks, and undoes it all when the world heals.
class Faults {
 public:
  struct Role {
    std::string name;
    std::function<std::optional<Address>()> holder;
  };

  explicit Faults(Simulation& simulation) : sim_(simulation) {}

  /// Sets the clocks and schedules every timed fault.
  void schedule();
  void heal();

  /// Whether the scenario and the settings leave this kind of fault on.
  [[nodiscard]] bool allows(Fault fault) const;
  /// Whether the plan's chances apply to this family of sites.
  [[nodiscard]] bool covers(std::uint64_t family) const;
  /// The chance of `fault` at one site of that family.
  [[nodiscard]] Rate rate(Fault fault, std::uint64_t family) const;
  /// Whether some fault is to strike here, whatever the rates.
  bool aims_at(const Site& site);
  void open_aftermath();
  /// How long a rolled fault lasts.
  Duration outage_length(Dice& dice, Duration shortest = 1ms) const;

  /// Outside any node. Without a length it lasts until the world heals.
  void crash(Process& process, std::optional<Duration> length, bool by_fault = true);
  void pause(Process& process, std::optional<Duration> length);
  /// Crashes the node whose code is running.
  void crash_running(Process& process, std::optional<Duration> length, bool by_fault = true);
  /// True if the node is to crash or pause after this step. Only before the world heals.
  bool strike_at_probe(Process& process, const Label& probe);

  std::vector<Role> roles;

 private:
  struct Blockage {
    FaultStep::Verb verb;
    std::vector<Address> left, right;
    bool standing = true;
    StepNumber step = no_step;
  };

  void set_clock(Process& process);
  void read_listed();
  void apply(const ScheduledFault& scheduled);
  [[nodiscard]] std::vector<Address> resolve(const FaultStep::Party& party,
                                             std::span<const Address> other) const;
  [[nodiscard]] std::string names(std::span<const Address> nodes) const;
  void strike(const FaultStep& step, Process& process);
  void begin_outage(Process& process, StepKind kind, std::optional<Duration> length, bool by_fault);
  void recover(Process& process);
  void block(const FaultStep& step, std::vector<Address> left, std::vector<Address> right);
  void switch_blockage(Blockage& blockage, int delta);
  void mend_all();

  Simulation& sim_;
  std::vector<ScheduledFault> scheduled_;
  std::vector<Blockage> blockages_;
  std::uint32_t aftermath_ = 0;  // Sites left of it.
};

/// The timed faults of a search's run.
std::vector<ScheduledFault> roll_timed_faults(Simulation& sim);

}  // namespace derail::detail
