#include <derail/sim/world/nodes/internal/process.hpp>
#include <derail/sim/world/trace/internal/tracer.hpp>

#include <fmt/format.h>

#include <utility>

namespace derail::detail {
namespace {

std::string message_text(const Event& event) {
  std::string text(event.kind->name.text());
  const std::string contents = event.kind->describe(event.payload);
  if (contents == "{}" || contents == "…") return text;
  return contents.starts_with('{') ? text + contents : text + '{' + contents + '}';
}

std::string phrase_of(const Step& step) {
  const auto& [message, at_receiver, loss] = step.passage;
  switch (step.kind) {
    case StepKind::send: return "sends " + message + " to " + step.peer;
    case StepKind::deliver: return "receives " + message + " from " + step.peer;
    case StepKind::duplicate: return "has " + message + " to " + step.peer + " duplicated";
    default:
      return at_receiver ? fmt::format("misses {} from {}: {}", message, step.peer, reason_of(loss))
                         : fmt::format("loses {} to {}: {}", message, step.peer, reason_of(loss));
  }
}

}  // namespace

StepNumber Tracer::add(const Process* node, Step step) {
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

StepNumber Tracer::end_call() {
  std::optional<OpenCall> ended = std::exchange(call, std::nullopt);
  if (!ended || ended->step.time != now_) return no_step;  // An exception left an old one open.
  ended->step.text = fmt::format("calls {}{}", ended->text, ended->ending);
  add(ended->caller, std::move(ended->step));
  if (ended->last_write != nullptr) *ended->last_write = last_;
  return last_;
}

StepNumber Tracer::add_passage(const Event& message, const Process& where, StepKind kind,
                               Loss loss) {
  const bool at_receiver = kind == StepKind::deliver || where.index != message.from;
  Step step{.kind = kind,
            .peer = std::string(where.name_of(Address(at_receiver ? message.from : message.to))),
            .subject = std::string(message.kind->name.text()),
            .cause = origin(&message).step,
            .fault = origin(&message).fault,
            .passage = {message_text(message), at_receiver, loss}};
  return add_passage(where, std::move(step));
}

StepNumber Tracer::add_passage(const Process& where, Step step) {
  step.text = phrase_of(step);
  return add(&where, std::move(step));
}

}  // namespace derail::detail
