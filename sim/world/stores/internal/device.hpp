#pragma once

#include <derail/sim/engine/internal/stream.hpp>
#include <derail/sim/world/faults/fault.hpp>
#include <derail/sim/world/trace/trace.hpp>

#include <array>
#include <bitset>
#include <string_view>

namespace derail::detail {

struct Simulation;

/// What can come of a call. The first four are those of CallOutcome.
enum class CallFate : std::size_t {
  done,
  refused,
  unconfirmed,
  late,
  crash_before,
  crash_after,
  pause_before,
  pause_after,
  partial,  ///< Only for a write that is divisible.
  full,     ///< Only for a call that needs space.
};

inline constexpr std::array<std::string_view, 10> call_fate_names{
    "done",         "refused",      "done but reported failed",
    "lands late",   "crash before", "crash after",
    "pause before", "pause after",  "fails part-way",
    "disk full"};

using CallFates = std::bitset<call_fate_names.size()>;

/// A store or a disk: something that nodes make calls to.
class Device {
 public:
  Device(Simulation& simulation, const Label& family, const Label& own_name, Fault kind)
      : sim(simulation), name(own_name), stream(Stream(family) / own_name), fault(kind) {}

  Simulation& sim;
  Label name;
  Stream<2> stream;
  Fault fault;
  CallFates ruled_out;
  StepNumber last_write = no_step;
};

}  // namespace derail::detail
