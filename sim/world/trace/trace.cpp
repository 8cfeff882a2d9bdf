#include <derail/sim/world/trace/trace.hpp>

#include <algorithm>
#include <array>

namespace derail {

std::string_view name_of(StepKind kind) {
  static constexpr auto names = std::to_array<std::string_view>(
      {"start", "operation", "timer", "send", "deliver", "loss", "duplicate", "call", "note",
       "probe", "rare", "crash", "pause", "resume", "cut", "mend", "clock", "heal", "violation"});
  static_assert(names.size() == static_cast<std::size_t>(StepKind::violation) + 1);
  return names[static_cast<std::size_t>(kind)];
}

std::string_view name_of(Loss loss) {
  static constexpr auto names = std::to_array<std::string_view>(
      {"none", "dropped", "link_cut", "node_down", "link_clogged", "reset"});
  return names[static_cast<std::size_t>(loss)];
}

std::string_view reason_of(Loss loss) {
  static constexpr auto reasons =
      std::to_array<std::string_view>({"", "the network drops it", "the link is cut", "it is down",
                                       "the link is clogged", "the connection is reset"});
  return reasons[static_cast<std::size_t>(loss)];
}

bool separates(const Step& cut, std::string_view from, std::string_view to) {
  const auto spans = [&](std::string_view one, std::string_view other) {
    return std::ranges::count(cut.side, one) > 0 && std::ranges::count(cut.other_side, other) > 0;
  };
  return spans(from, to) || (cut.barrier == Barrier::cut && spans(to, from));
}

}  // namespace derail
