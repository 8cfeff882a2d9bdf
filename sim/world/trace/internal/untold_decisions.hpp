#pragma once

#include <derail/sim/world/trace/trace.hpp>

#include <cstdint>
#include <vector>

namespace derail::detail {

/// Holds each decision of a case from when it is taken until a step tells of it. Most shape the
/// next step of the code that took them. Some are taken long before their step, and are held until
/// that is due. The rest have no step, and ride on whichever comes next.
class UntoldDecisions {
 public:
  /// The run's source adds to `taken`.
  explicit UntoldDecisions(std::vector<Decision>& taken) : taken_(taken) {}

  /// Lets the held decision with that stream_key and index, if there is one, shape the next step.
  void release(std::uint64_t stream, std::uint32_t index);
  /// The code that took the latest decisions has ended without a step.
  void end_activity();
  /// A violation also gets those that are still held, since no step follows it.
  void attach_to(Step& step);

 private:
  void collect();

  std::vector<Decision>& taken_;
  std::vector<Decision> held_;
  std::vector<StepDecision> ready_;
};

}  // namespace derail::detail
