#include <derail/sim/program/internal/output.hpp>
#include <derail/sim/report/internal/moments.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>

namespace derail::detail {
namespace {

using Weight = Moment::Weight;

Weight weight_of(const Step& step) {
  if (step.fault) return Weight::fault;
  switch (step.kind) {
    case StepKind::timer: return Weight::timer;
    case StepKind::call: return Weight::call;
    case StepKind::probe: return Weight::probe;
    case StepKind::note: return Weight::note;
    case StepKind::operation: return Weight::operation;
    case StepKind::loss:
    case StepKind::crash: return Weight::mishap;
    case StepKind::start:
    case StepKind::resume:
    case StepKind::mend:
    case StepKind::heal: return Weight::recovery;
    default: return Weight::message;
  }
}

class Narrator {
 public:
  Narrator(const TraceLog& trace, const Slice& slice)
      : trace_(trace), steps_(trace.steps()), slice_(slice), journeys_(trace) {}

  [[nodiscard]] std::optional<Moment> moment_at(Place place) const {
    const Step& step = steps_[place];
    Moment moment{.place = place,
                  .weight = weight_of(step),
                  .distance = slice_.distances[place],
                  .in_chain = std::ranges::count(slice_.chain, place) > 0};
    if (is_message(step)) return tell_message(std::move(moment));
    const bool first_start = step.kind == StepKind::start && step.cause == no_step;
    if (!slice_.has(place) || step.kind == StepKind::violation ||
        (first_start && !(moment.in_chain && slice_.chain.size() == 1))) {
      return std::nullopt;
    }
    if (!moment.in_chain && is_told_by_its_message(place)) return std::nullopt;
    // Beside the operations that a failure cites, other requests and replies are background.
    if (slice_.is_of_operations && !moment.in_chain &&
        (step.kind == StepKind::operation || !step.recorded.empty())) {
      moment.weight = Weight::probe;
    }
    moment.actor = step.node;
    // A story has a column for the time.
    moment.text = is_printed(step) ? after_time_stamp(step.text) : step.text;
    return moment;
  }

 private:
  // "Runs its heartbeat timer" adds nothing to the heartbeat.
  [[nodiscard]] bool is_told_by_its_message(Place place) const {
    const Step& step = steps_[place];
    if (step.kind != StepKind::timer || step.timed_out) return false;
    const auto later = steps_.subspan(place + 1);
    const auto next =
        std::ranges::find_if(later, [](const Step& one) { return one.kind != StepKind::probe; });
    return next != later.end() && next->kind == StepKind::send && next->node == step.node;
  }

  // A message is told where it ends, which is where it has its effect.
  [[nodiscard]] std::optional<Moment> tell_message(Moment moment) const {
    const Step& step = steps_[moment.place];
    if (step.kind == StepKind::duplicate || journeys_.arrival_of(moment.place) != nowhere)
      return std::nullopt;
    const Envelope envelope = envelope_of(step);
    if (step.kind == StepKind::send) {
      const bool overdue = journeys_.is_overdue(moment.place);
      if (!overdue && !moment.in_chain) return std::nullopt;
      if (overdue) {
        moment.weight = Weight::mishap;
        moment.fate = "has not arrived";
      }
    } else {
      tell_arrival(moment, envelope);
    }
    if (moment.distance == Slice::unrelated) return std::nullopt;
    moment.actor = fmt::format("{} → {}", envelope.from, envelope.to);
    moment.text = step.passage.message;
    return moment;
  }

  void tell_arrival(Moment& moment, const Envelope& envelope) const {
    const Step& step = steps_[moment.place];
    moment.send = cause_of(trace_, step);
    const bool copy = moment.send != nowhere && steps_[moment.send].kind == StepKind::duplicate;
    if (copy) moment.send = cause_of(trace_, steps_[moment.send]);
    const Duration took = moment.send == nowhere ? 0ns : step.time - steps_[moment.send].time;
    const bool late = (step.fault && !copy) || journeys_.is_long(took);

    if (step.kind == StepKind::loss) {
      const bool down = step.passage.loss == Loss::node_down;
      moment.fate = down ? fmt::format("is lost: {} is down", envelope.to)
                         : fmt::format("is lost: {}", reason_of(step.passage.loss));
    } else if (copy) {
      moment.fate = "arrives as a duplicate";
    } else if (late) {
      moment.fate = "arrives late";
    }
    if (moment.send == nowhere) return;
    if (late && took > 0ns) moment.timing = "sent at " + to_string(steps_[moment.send].time);
    // Its lateness may be what mattered, wherever it ended up.
    if (late && !copy) moment.distance = std::min(moment.distance, slice_.distances[moment.send]);
  }

  const TraceLog& trace_;
  std::span<const Step> steps_;
  const Slice& slice_;
  Journeys journeys_;
};

// One SQLite commit is dozens of calls. A long unbroken series of sound calls to one store or
// disk is told as one moment.
std::vector<Moment> without_bursts(std::vector<Moment> moments, std::span<const Step> steps) {
  constexpr std::size_t shortest_burst = 8;
  std::map<std::string_view, std::vector<Moment*>> bursts;
  const auto close = [&](std::vector<Moment*>& burst) {
    if (burst.size() >= shortest_burst) {
      Moment& last = *burst.back();
      last.text = fmt::format("makes {} calls to {}, ending with {}", burst.size(),
                              steps[last.place].peer, steps[last.place].subject);
      burst.pop_back();
      for (Moment* folded : burst) folded->place = nowhere;
    }
    burst.clear();
  };
  for (Moment& moment : moments) {
    const Step& step = steps[moment.place];
    std::vector<Moment*>& burst = bursts[step.node];
    const bool sound_call = moment.weight == Weight::call;
    if (!burst.empty() && (!sound_call || steps[burst.back()->place].peer != step.peer))
      close(burst);
    if (sound_call) burst.push_back(&moment);
  }
  for (auto& [node, burst] : bursts) close(burst);
  std::erase_if(moments, [](const Moment& moment) { return moment.place == nowhere; });
  return moments;
}

}  // namespace

bool is_printed(const Step& step) {
  return step.kind == StepKind::note && (step.subject == "stdout" || step.subject == "stderr");
}

std::vector<Moment> moments_of(const TraceLog& trace, const Slice& slice) {
  const Narrator narrator(trace, slice);
  std::vector<Moment> moments;
  for (Place place = 0; place < trace.steps().size(); ++place) {
    if (auto moment = narrator.moment_at(place)) moments.push_back(std::move(*moment));
  }
  return without_bursts(std::move(moments), trace.steps());
}

}  // namespace derail::detail
