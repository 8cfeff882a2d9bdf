#include <derail/sim/world/trace/trace.hpp>

#include <array>

namespace derail {

std::string_view name_of(StepKind kind) {
  static constexpr auto names = std::to_array<std::string_view>(
      {"start", "operation", "timer", "send", "deliver", "loss", "duplicate", "call", "note",
       "probe", "rare", "crash", "pause", "resume", "cut", "mend", "clock", "heal", "violation"});
  static_assert(names.size() == static_cast<std::size_t>(StepKind::violation) + 1);
  return names[static_cast<std::size_t>(kind)];
}

std::string_view reason_of(Loss loss) {
  static constexpr auto reasons =
      std::to_array<std::string_view>({"", "the network drops it", "the link is cut", "it is down",
                                       "the link is clogged", "the connection is reset"});
  return reasons[static_cast<std::size_t>(loss)];
}

}  // namespace derail
