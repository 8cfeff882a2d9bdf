#pragma once

#include <derail/sim/world/faults/internal/outages.hpp>
#include <derail/sim/world/settings/internal/rules.hpp>

#include <limits>
#include <optional>

namespace derail::detail {

/// The parts of a run that a call needs: it takes time, and can crash or pause its caller.
struct CallServices {
  RunState& run;
  Scheduler& scheduler;
  Outages& outages;
  const Rules& rules;
};

/// A store or a disk: something that nodes make calls to.
class Device : public CallServices {
 public:
  /// `kind` is Fault::store or Fault::disk.
  Device(const CallServices& services, const Label& own_name, Fault kind)
      : CallServices(services),
        name(own_name),
        fault(kind),
        fault_kind(kind == Fault::store ? Kind::store_fault : Kind::disk_fault),
        latency_kind(kind == Fault::store ? Kind::store_latency : Kind::disk_latency),
        key(site_of(fault_kind, name).key) {}

  Label name;
  Fault fault;
  Kind fault_kind, latency_kind;
  std::uint64_t key;
  OutcomeSet ruled_out = 0;
  std::size_t largest_call = std::numeric_limits<std::size_t>::max();
  std::optional<Duration> longest_transaction;
  std::uint8_t aim_thinning = 1;  ///< As in Draw. It grows with the number of a program's files.
  bool thins_delays = false;      ///< A call's thinning applies to its chance of being slow too.
  StepNumber last_write = no_step;
};

}  // namespace derail::detail
