#include <derail/sim/world/internal/process.hpp>
#include <derail/sim/world/internal/tracer.hpp>

#include <array>
#include <utility>

namespace derail {

std::string_view name_of(StepKind kind) {
  static constexpr auto names = std::to_array<std::string_view>(
      {"start", "operation", "timer", "send", "deliver", "loss", "duplicate", "call", "note",
       "probe", "rare", "crash", "pause", "resume", "cut", "mend", "clock", "heal", "violation"});
  static_assert(names.size() == static_cast<std::size_t>(StepKind::violation) + 1);
  return names[static_cast<std::size_t>(kind)];
}

std::string_view reason_of(Loss loss) {
  static constexpr auto reasons = std::to_array<std::string_view>(
      {"", "the network drops it", "the link is cut", "it is down"});
  return reasons[static_cast<std::size_t>(loss)];
}

StepNumber detail::Tracer::add(const Process* node, Step step) {
  step.number = ++last_;
  step.time = now_;
  step.digest = digest_.value();
  if (node != nullptr) {
    step.node = node->label.text();
    node->last_step = last_;
  }
  reader_(step);
  return last_;
}

StepNumber detail::Tracer::end_call() {
  std::optional<OpenCall> ended = std::exchange(call, std::nullopt);
  if (!ended || ended->step.time != now_) return no_step;  // An exception left an old one open.
  ended->step.text = fmt::format("calls {}{}", ended->text, ended->ending);
  return add(ended->caller, std::move(ended->step));
}

}  // namespace derail
