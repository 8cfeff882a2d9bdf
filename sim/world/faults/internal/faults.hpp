#pragma once

#include <derail/sim/world/faults/internal/fault_step.hpp>
#include <derail/sim/world/laws/law.hpp>
#include <derail/sim/world/network/internal/blockages.hpp>
#include <derail/sim/world/nodes/internal/process.hpp>

#include <functional>
#include <optional>
#include <vector>

namespace derail::detail {

/// A timed fault, and the decision that it is. A scripted step is no decision, and has no stream.
struct ScheduledFault {
  FaultStep step;
  std::string stream;
  std::uint32_t index = 0;
  std::size_t listed_at = 0;  ///< Its position in a replay's script.
  std::vector<Probe> probes;  ///< Reached if it strikes.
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

  /// Outside any node. Without a length it lasts until the world heals.
  void crash(Process& process, std::optional<Duration> length, bool by_fault = true);
  void pause(Process& process, std::optional<Duration> length);
  /// Crashes the node whose code is running.
  void crash_running(Process& process, std::optional<Duration> length, bool by_fault = true);
  /// True if the node is to crash or pause after this step. Only before the world heals.
  bool strike_at_probe(Process& process, const Label& probe);

  std::vector<Role> roles;

 private:
  void schedule_scripted(FaultStep step);
  void trace_skip(const FaultStep& step);
  void set_clock(Process& process);
  void read_listed();
  void apply(const ScheduledFault& scheduled);
  [[nodiscard]] std::vector<Address> resolve(const FaultStep::Party& party,
                                             std::span<const Address> other) const;
  void strike(const FaultStep& step, Process& process);
  void begin_outage(Process& process, StepKind kind, std::optional<Duration> length, bool by_fault);
  void recover(Process& process);

  Simulation& sim_;
  std::vector<ScheduledFault> scheduled_;
  Blockages blockages_{sim_};
};

/// The timed faults of a search's run.
std::vector<ScheduledFault> roll_timed_faults(Simulation& sim);

}  // namespace derail::detail
