#include <derail/sim/source/internal/recorder.hpp>
#include <derail/sim/world/values/generated_value.hpp>

namespace derail::detail {
namespace {

Outcome outcome_of(const Draw& draw, Answer answer) {
  const Shape shape = info_of(draw.kind).shape;
  if (shape == Shape::number) return {.number = answer.value};
  if (shape == Shape::duration) return {.amount = Duration(answer.value)};
  if (shape == Shape::generated) return {.what = draw.generated->outcome(answer.value)};
  const NamedOutcome& named = draw.outcomes()[answer.value];
  return {.what = std::string(named.name),
          .amount = named.takes == Takes::a_delay ? answer.length() : std::nullopt,
          .length = named.takes == Takes::a_length ? answer.length() : std::nullopt};
}

}  // namespace

bool Recorder::may_differ(Kind kind) const {
  return Layer::may_differ(kind) ||
         (observers_.on_fault_site && info_of(kind).category == Category::fault);
}

Answer Recorder::decide(const Draw& draw) {
  const Answer answer = Layer::decide(draw);
  if (observers_.on_fault_site && info_of(draw.kind).category == Category::fault) {
    observers_.on_fault_site({draw.stream(), draw.index, {}, now()});
  }
  if (observers_.on_draw)
    observers_.on_draw({draw.stream(), draw.index, outcome_of(draw, answer), now()});
  if (!observers_.on_decision) return answer;
  Stream& stream = streams_[draw.site.key + info_of(draw.kind).aspect_hash];
  stream.last = draw_time_after(stream.last);
  // A held or duplicated message can meet one decision twice.
  if (answer.value != unlisted_value(draw) && stream.recorded.insert(draw.index).second) {
    observers_.on_decision(
        {draw.stream(), draw.index, outcome_of(draw, answer), now(), stream.last.draws_before});
  }
  return answer;
}

std::int64_t Recorder::unlisted_value(const Draw& draw) {
  const auto rolled = noise_ != nullptr ? noise_->roll(draw) : std::nullopt;
  if (!rolled) return draw.range.simplest;
  if (reported_noise_.insert(&rolled->line).second)
    observers_.on_decision({rolled->line.stream, 0, rolled->line.outcome});
  return rolled->value;
}

void Recorder::took(const std::function<Decision()>& describe) {
  Layer::took(describe);
  if (!observers_.on_decision) return;
  Decision decision = describe();
  decision.taken_at = std::max(now(), *decision.outcome.at);
  observers_.on_decision(decision);
}

}  // namespace derail::detail
