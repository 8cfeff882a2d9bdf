#include <derail/sim/engine/text.hpp>
#include <derail/sim/program/internal/output.hpp>
#include <derail/sim/report/internal/decision_lines.hpp>
#include <derail/sim/report/internal/moments.hpp>
#include <derail/sim/report/internal/wording.hpp>
#include <derail/sim/world/trace/internal/decision_words.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>

namespace derail::detail {
namespace {

using Claim = Focus::Claim;
using Weight = Moment::Weight;

Weight weight_of(const Step& step, Access access) {
  if (step.fault) return Weight::fault;
  if (step.landmark) return Weight::landmark;
  switch (step.kind) {
    case StepKind::timer: return Weight::timer;
    case StepKind::call: return access == Access::change ? Weight::change : Weight::call;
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
  Narrator(const TraceLog& trace, const Slice& slice, const Focus& focus)
      : trace_(trace), steps_(trace.steps()), slice_(slice), focus_(focus), journeys_(trace) {}

  [[nodiscard]] std::optional<Moment> moment_at(Place place) const {
    const Step& step = steps_[place];
    Moment moment{.place = place,
                  .weight = weight_of(step, focus_.accesses[place]),
                  .distance = slice_.distances[place]};
    if (is_message(step)) return tell_message(std::move(moment));
    take_in(moment, place);
    if (is_left_out(moment)) return std::nullopt;
    // Beside the operations that a failure cites, other requests and replies are background.
    if (!steps_.back().cited_operations.empty() && moment.claim < Claim::own_line &&
        (step.kind == StepKind::operation || !step.recorded.empty())) {
      moment.weight = Weight::probe;
    }
    if (moment.claim != Claim::none) add_clause(moment.aside, late_reading(place));
    moment.actor = step.node;
    // A story has a column for the time.
    moment.text = is_printed(step) ? after_time_stamp(step.text) : step.text;
    moment.concerns_suspect = focus_.suspects.contains(step.node);
    return moment;
  }

 private:
  // A moment has the claim, the citation and the decisions of each of its steps.
  void take_in(Moment& moment, Place place) const {
    moment.claim = std::max(moment.claim, focus_.claims[place]);
    if (const auto cited = focus_.cited.find(place); cited != focus_.cited.end()) {
      add_clause(moment.cited, cited->second);
    }
    for (const StepDecision& told : steps_[place].decisions) {
      if (!is_told_beside(told, steps_[place])) continue;
      moment.has_decision = true;
      if (is_a_disturbance(told.decision)) moment.weight = Weight::fault;
      // The times of a message that has arrived say how long it took.
      if (!holds_up_a_message(told.decision) || place == moment.place)
        add_clause(moment.aside, told.words);
    }
  }

  [[nodiscard]] bool is_left_out(const Moment& moment) const {
    const Step& step = steps_[moment.place];
    if (step.kind == StepKind::violation) return true;
    if (moment.has_decision || focus_.cited.contains(moment.place)) return false;
    if (step.kind == StepKind::start && step.cause == no_step)
      return moment.place != slice_.trigger;
    if (moment.claim >= Claim::sample) return false;
    if (moment.claim == Claim::none && focus_.accesses[moment.place] == Access::idle_read)
      return true;
    return !slice_.has(moment.place) || is_told_by_its_message(moment.place);
  }

  // Taking a message that has lain unread is no step, but it may well be taken for the answer to
  // something that was asked since.
  [[nodiscard]] std::string late_reading(Place place) const {
    const Place delivery = cause_of(trace_, steps_[place]);
    if (delivery == nowhere || steps_[delivery].kind != StepKind::deliver ||
        !is_deed(steps_[place]))
      return "";
    const Step& got = steps_[delivery];
    const bool has_asked_since =
        std::ranges::any_of(steps_.subspan(delivery, place - delivery), [&](const Step& step) {
          return step.kind == StepKind::send && step.node == got.node && step.peer == got.peer &&
                 step.cause != got.number;
        });
    return has_asked_since ? fmt::format("on {} of step {}", got.passage.message, got.number) : "";
  }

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
    if (step.kind != StepKind::send) {
      tell_arrival(moment, envelope);
    } else if (is_held_up(moment.place) || journeys_.is_overdue(moment.place)) {
      moment.weight = Weight::mishap;
      moment.fate = "has not arrived";
    } else if (focus_.claims[moment.place] >= Claim::sample) {
      moment.fate = "is on its way";
    } else {
      return std::nullopt;
    }
    take_in(moment, moment.place);
    if (moment.distance == Slice::unrelated && moment.claim < Claim::sample) return std::nullopt;
    moment.actor = fmt::format("{} → {}", envelope.from, envelope.to);
    moment.text = step.passage.message;
    moment.concerns_suspect = focus_.suspects.contains(envelope.to);
    return moment;
  }

  [[nodiscard]] bool is_held_up(Place send) const {
    return send != nowhere &&
           std::ranges::any_of(steps_[send].decisions, holds_up_a_message, &StepDecision::decision);
  }

  void tell_arrival(Moment& moment, const Envelope& envelope) const {
    const Step& step = steps_[moment.place];
    moment.send = cause_of(trace_, step);
    const bool copy = moment.send != nowhere && steps_[moment.send].kind == StepKind::duplicate;
    if (copy) moment.send = cause_of(trace_, steps_[moment.send]);
    const Duration took = moment.send == nowhere ? 0ns : step.time - steps_[moment.send].time;
    const bool late = (!copy && (step.fault || is_held_up(moment.send))) || journeys_.is_long(took);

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
    if (late && took > 0ns) moment.aside = "sent at " + to_string(steps_[moment.send].time);
    if (copy) return;
    take_in(moment, moment.send);
    // Its lateness may be what mattered, wherever it ended up.
    if (late) moment.distance = std::min(moment.distance, slice_.distances[moment.send]);
  }

  const TraceLog& trace_;
  std::span<const Step> steps_;
  const Slice& slice_;
  const Focus& focus_;
  Journeys journeys_;
};

// If there were few kinds of call it says which, since a sync that is missing is often the point.
std::string text_of_burst(std::span<Moment* const> burst, std::span<const Step> steps) {
  constexpr std::size_t most_kinds = 4;
  std::vector<std::string_view> verbs;
  for (const Moment* call : burst) {
    const std::string_view verb = split(steps[call->place].subject, " ").front();
    if (std::ranges::count(verbs, verb) == 0) verbs.push_back(verb);
  }
  const Step& last = steps[burst.back()->place];
  const std::string kinds = verbs.size() > most_kinds ? "" : fmt::format(" ({})", joined(verbs));
  return fmt::format("makes {} calls to {}{}, ending with {}", burst.size(), last.peer, kinds,
                     last.subject);
}

// One SQLite commit is dozens of calls. A long unbroken series of sound calls to one store or
// disk is told as one moment. A change of a kind that the run seldom makes, such as the removal
// of a file by a recovery, keeps its own moment if it is favoured.
std::vector<Moment> without_bursts(std::vector<Moment> moments, std::span<const Step> steps) {
  constexpr std::size_t shortest_burst = 8;
  constexpr Duration longest_gap = 5ms;  // After a longer one, a node is polling.
  constexpr int most_seldom = 2;
  std::map<std::pair<std::string_view, std::string_view>, int> calls;
  for (const Step& step : steps) ++calls[{step.peer, step.subject}];
  const auto stands_out = [&](const Moment* call) {
    const Step& step = steps[call->place];
    return call->weight == Weight::change && call->claim != Claim::none &&
           calls[{step.peer, step.subject}] <= most_seldom;
  };
  std::map<std::string_view, std::vector<Moment*>> bursts;
  const auto close = [&](std::vector<Moment*>& burst) {
    if (burst.size() >= shortest_burst) {
      Moment& last = *burst.back();
      for (const Moment* folded : burst) last.claim = std::max(last.claim, folded->claim);
      last.text = text_of_burst(burst, steps);
      burst.pop_back();
      std::erase_if(burst, stands_out);
      for (Moment* folded : burst) folded->place = nowhere;
    }
    burst.clear();
  };
  for (Moment& moment : moments) {
    const Step& step = steps[moment.place];
    std::vector<Moment*>& burst = bursts[step.node];
    const bool sound_call = (moment.weight == Weight::call || moment.weight == Weight::change) &&
                            moment.cited.empty() && !moment.has_decision;
    if (!burst.empty()) {
      const Step& before = steps[burst.back()->place];
      if (!sound_call || before.peer != step.peer || step.time - before.time > longest_gap)
        close(burst);
    }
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

std::vector<Moment> moments_of(const TraceLog& trace, const Slice& slice, const Focus& focus) {
  const Narrator narrator(trace, slice, focus);
  std::vector<Moment> moments;
  for (Place place = 0; place < trace.steps().size(); ++place) {
    if (auto moment = narrator.moment_at(place)) moments.push_back(std::move(*moment));
  }
  return without_bursts(std::move(moments), trace.steps());
}

}  // namespace derail::detail
