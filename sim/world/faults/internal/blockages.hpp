#pragma once

#include <derail/sim/world/faults/internal/fault_step.hpp>
#include <derail/sim/world/network/internal/network.hpp>

#include <vector>

namespace derail::detail {

/// The partitions and clogs of a run, from when each begins until it is mended.
class Blockages {
 public:
  Blockages(RunState& run, const Roster& nodes, Scheduler& scheduler, Network& network)
      : run_(run), nodes_(nodes), scheduler_(scheduler), network_(network) {}

  void add(const FaultStep& step, std::vector<Address> left, std::vector<Address> right);
  void mend_all();

 private:
  using Verb = FaultStep::Verb;

  struct Blockage {
    Verb verb;
    std::vector<Address> left, right;
    bool standing = true;
    StepNumber step = no_step;
  };

  void switch_blockage(Blockage& blockage, int delta);

  RunState& run_;
  const Roster& nodes_;
  Scheduler& scheduler_;
  Network& network_;
  std::vector<Blockage> blockages_;
};

}  // namespace derail::detail
