#pragma once

#include <derail/sim/world/faults/internal/blockages.hpp>
#include <derail/sim/world/laws/internal/judge.hpp>

#include <functional>
#include <optional>
#include <vector>

namespace derail::detail {

/// Carries out the faults that name their own time: the source's, and the steps of the `script`
/// setting. It sets the nodes' clocks too, and undoes every outage and cut when the world heals.
class TimedFaults {
 public:
  /// A name that a script can give to whichever node holds it when the step is due.
  struct NodeRole {
    std::string name;
    std::function<std::optional<Address>()> holder;
  };

  TimedFaults(RunState& run, const Roster& nodes, Scheduler& scheduler, Network& network,
              Outages& outages)
      : run_(run),
        nodes_(nodes),
        scheduler_(scheduler),
        outages_(outages),
        blockages_(run, nodes, scheduler, network) {}

  /// `judge` gets a probe for each role that the script strikes.
  void schedule(const Routes& routes, std::span<const Outcome> script, Judge& judge);
  /// Adds one more during the run, as Lookout::add_fault says.
  bool add(TimedFault fault);
  void heal();

  std::vector<NodeRole> roles;

 private:
  struct Scheduled : TimedFault {
    std::vector<Probe> probes;  ///< These are reached if it strikes.
  };

  void set_clock(Process& process);
  void apply(const Scheduled& scheduled);
  void trace_skip(const FaultStep& step);
  [[nodiscard]] std::vector<Address> resolve(const FaultStep::Party& party,
                                             std::span<const Address> other) const;
  void strike(const FaultStep& step, Process& process);

  RunState& run_;
  const Roster& nodes_;
  Scheduler& scheduler_;
  Outages& outages_;
  Blockages blockages_;
  std::vector<Scheduled> scheduled_;  ///< Those that were known as the run began.
};

}  // namespace derail::detail
