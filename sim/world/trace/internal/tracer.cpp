#include <derail/sim/world/nodes/internal/process.hpp>
#include <derail/sim/world/trace/internal/tracer.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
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

// The workload, the plan of faults or the clock brings these about, and no other step does.
bool is_spontaneous(StepKind kind) {
  return kind == StepKind::operation || kind == StepKind::start || kind == StepKind::clock ||
         kind == StepKind::cut || kind == StepKind::heal;
}

// What a node does next does not follow from these.
bool is_side_effect(StepKind kind) {
  return kind == StepKind::send || kind == StepKind::loss || kind == StepKind::duplicate ||
         kind == StepKind::probe;
}

}  // namespace

Tracer::Tracer(const Time& now, const Digest& digest, const StepReader& reader,
               std::vector<Decision>& taken)
    : now_(now),
      digest_(digest),
      reader_(reader),
      on_(reader != nullptr),
      outer_step_(std::exchange(step_under_way, no_step)),
      untold_(taken) {}

Tracer::~Tracer() { step_under_way = outer_step_; }

void Tracer::begin_activity(StepNumber cause) {
  untold_.end_activity();
  step_under_way = context_ = cause;
}

void Tracer::follow(StepNumber step) {
  if (step != no_step) step_under_way = context_ = step;
}

StepNumber Tracer::add(const Process* node, Step step) {
  step.number = ++last_;
  step.time = now_;
  step.digest = digest_.value();
  if (node != nullptr) step.node = node->label.text();
  link(step);
  // The decisions of an open call wait for its own step, which is the next.
  const bool is_inside_call = call && call->step.time == now_;
  if (!is_inside_call) untold_.attach_to(step);
  if (step.kind != StepKind::probe) step_under_way = last_;
  if (is_inside_call) step_under_way = last_ + 1;
  reader_(step);
  return last_;
}

void Tracer::link(Step& step) {
  if (step.cause == no_step && !is_spontaneous(step.kind)) step.cause = context_;
  if (step.kind == StepKind::violation) link_violation(step);
  if (!is_side_effect(step.kind)) context_ = step.number;

  from_outside_.push_back(step.fault || step.kind == StepKind::operation ||
                          from_outside_[step.cause]);
  // A routine timer acts on whatever its node has since been told.
  const bool is_routine = !from_outside_.back();
  if (is_routine && (step.kind == StepKind::timer || step.kind == StepKind::violation)) {
    step.depends_on = last_from_outside_[step.node];
  }
  if (!is_routine) last_from_outside_[step.node] = last_from_outside_[""] = step.number;
  if (step.kind == StepKind::cut) standing_cuts_.push_back(step);
  if (step.kind == StepKind::mend) {
    std::erase_if(standing_cuts_, [&](const Step& cut) { return cut.number == step.cause; });
  }
}

// No step sets off a law that is checked as the run ends. Its cause is the latest step that it
// cites, or else the last that any operation or fault led to.
void Tracer::link_violation(Step& step) {
  step.cited = std::move(cited_);
  step.cited_operations = std::move(cited_operations_);
  if (step.cause != no_step) return;
  for (const CitedStep& cited : step.cited) step.cause = std::max(step.cause, cited.step);
  for (const auto& [begin, end] : step.cited_operations) {
    step.cause = std::max({step.cause, begin, end});
  }
  if (step.cause == no_step) step.cause = last_from_outside_[""];
  if (step.cause == no_step) step.cause = step.number - 1;
}

// A check may have kept a step of another run, which means nothing in this one.
void Tracer::cite(const Verdict& verdict) {
  end_call();
  const auto number_of = [&](StepRef step) {
    return step.number_ <= last_ ? step.number_ : no_step;
  };
  for (const auto& [step, words] : verdict.citations()) {
    if (number_of(step) != no_step) cited_.push_back({number_of(step), words});
  }
  for (const CitedOperation& operation : verdict.operations()) {
    cited_operations_.push_back({number_of(operation.begin_step), number_of(operation.end_step)});
  }
}

void Tracer::begin_call(OpenCall opened) {
  call = std::move(opened);
  step_under_way = last_ + 1;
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
  const bool at_receiver = step.passage.at_receiver;
  const Loss loss = step.passage.loss;
  if (loss == Loss::node_down && at_receiver) step.depends_on = where.outage_step;
  if (loss == Loss::link_cut || loss == Loss::link_clogged) {
    const std::string_view own = where.label.text();
    step.depends_on = at_receiver ? cut_between(step.peer, own) : cut_between(own, step.peer);
  }
  return add(&where, std::move(step));
}

// If no cut lies between the two, one lies on the route, and the latest is the likeliest.
StepNumber Tracer::cut_between(std::string_view from, std::string_view to) const {
  for (const Step& cut : standing_cuts_ | std::views::reverse) {
    if (separates(cut, from, to)) return cut.number;
  }
  return standing_cuts_.empty() ? no_step : standing_cuts_.back().number;
}

}  // namespace derail::detail
