#pragma once

#include <derail/sim/world/faults/internal/fault_step.hpp>
#include <derail/sim/world/trace/trace.hpp>

#include <vector>

namespace derail::detail {

struct Simulation;

/// The partitions and clogs of a run, from when each begins until it is mended.
class Blockages {
 public:
  explicit Blockages(Simulation& simulation) : sim_(simulation) {}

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

  Simulation& sim_;
  std::vector<Blockage> blockages_;
};

}  // namespace derail::detail
