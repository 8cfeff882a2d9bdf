#include <derail/sim/report/internal/citations.hpp>
#include <derail/sim/report/internal/focus.hpp>
#include <derail/sim/report/internal/moments.hpp>
#include <derail/sim/report/internal/wording.hpp>

#include <algorithm>
#include <iterator>

namespace derail::detail {
namespace {

using Claim = Focus::Claim;

constexpr std::size_t longest_chain = 10;
constexpr std::size_t longest_way_to_a_citation = 5;
constexpr std::size_t longest_way_to_a_reply = 7;
constexpr std::size_t most_citations_with_a_way = 3;
constexpr std::size_t most_deeds_in_a_row =
    3;  // Of one node, on the way from one event to the next.
constexpr std::size_t steps_before_a_fault = 2;
constexpr std::size_t deeds_after_a_fault = 3, messages_after_a_fault = 2;
constexpr std::size_t changes_after_a_fault = 3;
constexpr std::size_t most_last_acts = 4;
constexpr std::size_t most_consequences = 30;
constexpr std::size_t furthest_consequence = 2000;  // In steps of any node.
constexpr std::size_t most_stuck_nodes = 4;
constexpr std::size_t most_missed_messages = 3;
constexpr std::size_t fewest_in_a_crowd = 12;
constexpr std::size_t most_last_messages = 2;  // Each way, and each of another type.

class Focuser {
 public:
  Focuser(const TraceLog& trace, const Slice& slice, const Failure& failure)
      : trace_(trace), steps_(trace.steps()), slice_(slice), failure_(failure) {
    focus_.claims.resize(steps_.size());
    focus_.accesses = accesses_of(trace);
  }

  Focus focus() {
    for (const Place place : way_to(slice_.trigger, longest_chain)) {
      claim(place, Claim::chain);
      favour_source(place);
    }
    if (slice_.trigger != nowhere) favour_last_acts(slice_.trigger);
    find_suspects();
    claim_citations();
    claim_missed_messages();
    claim_operations();
    if (count_decisions(trace_) <= most_decisions_told) claim_decisions();
    if (is_unsettled(failure_) || is_unanswered()) claim_last_messages();
    return std::move(focus_);
  }

 private:
  void claim(Place place, Claim claim) {
    if (place != nowhere) focus_.claims[place] = std::max(focus_.claims[place], claim);
  }

  // It follows the causes back until they begin to repeat. A commit can be dozens of calls, so it
  // passes over all but the last few things that a node did at one go.
  [[nodiscard]] std::vector<Place> way_to(Place place, std::size_t most) const {
    std::vector<Place> way;
    for (std::size_t deeds = 0; place != nowhere && way.size() < most;
         place = cause_of(trace_, steps_[place])) {
      const Step& step = steps_[place];
      deeds = is_deed(step) ? deeds + 1 : 0;
      if (deeds > most_deeds_in_a_row) continue;
      const bool repeats = std::ranges::any_of(way, [&](Place other) {
        return steps_[other].node == step.node && steps_[other].text == step.text;
      });
      if (repeats && !is_deed(step)) break;
      if (!repeats) way.push_back(place);
    }
    return way;
  }

  void find_suspects() {
    std::set<std::string_view> nodes;
    for (const Step& step : steps_) nodes.insert(step.node);
    focus_.has_crowd = nodes.size() > fewest_in_a_crowd;
    const auto suspect = [&](std::string_view name) {
      if (!name.empty() && nodes.contains(name)) focus_.suspects.insert(*nodes.find(name));
    };
    suspect(failure_.node);
    if (slice_.trigger != nowhere) suspect(steps_[slice_.trigger].node);
    for (const std::string_view word : words_of(failure_.violation.actual)) suspect(word);
    if (focus_.suspects.empty()) {
      for (const std::string_view word : words_of(failure_.violation.expected)) suspect(word);
    }
    stuck_ = focus_.suspects;
    for (const CitedStep& cited : trace_.cited()) {
      if (const Step* step = trace_.find(cited.step)) suspect(step->node);
    }
    for (const CitedOperation& operation : failure_.operations) suspect(operation.node);
  }

  void claim_citations() {
    for (const auto& [number, words] : trace_.cited()) {
      const Place place = place_of(trace_, number);
      if (place == nowhere) continue;
      add_clause(focus_.cited[place], words);
      const bool has_way = focus_.cited.size() <= most_citations_with_a_way;
      for (const Place on_way : way_to(place, has_way ? longest_way_to_a_citation : 1)) {
        claim(on_way, Claim::own_line);
      }
    }
  }

  // These are the lost messages that would have told a failing node of what the verdict names.
  void claim_missed_messages() {
    std::vector<std::string_view> ids = ids_in(failure_.violation.expected);
    std::ranges::copy(ids_in(failure_.violation.actual), std::back_inserter(ids));
    std::size_t missed = 0;
    for (Place place = 0; place < steps_.size() && missed < most_missed_messages; ++place) {
      const Step& step = steps_[place];
      if (step.kind != StepKind::loss || !stuck_.contains(envelope_of(step).to)) continue;
      if (std::ranges::find_first_of(ids, ids_in(step.passage.message)) == ids.end()) continue;
      claim(place, Claim::sample);
      ++missed;
    }
  }

  void claim_operations() {
    for (std::size_t index = 0; index < failure_.operations.size(); ++index) {
      const auto [begin, end] = steps_of(trace_, failure_, index);
      claim(end == nowhere ? begin : end, Claim::chain);
      for (const Place place : way_to(end, longest_way_to_a_reply)) {
        if (place > begin) claim(place, Claim::favoured);
      }
    }
  }

  // The effects of a decision are the faults that follow from it, their ends, and what they lose.
  void claim_decisions() {
    std::vector<bool> decided(steps_.size());
    std::map<Place, Place> losses;  // The most telling of each cut or crash.
    for (Place place = 0; place < steps_.size(); ++place) {
      const Step& step = steps_[place];
      const Place cause = cause_of(trace_, step);
      const bool follows = cause != nowhere && decided[cause];
      decided[place] = is_decided(step) || (follows && (step.fault || ends_a_fault(step)));
      if (decided[place]) claim(place, Claim::own_line);
      if (decided[place] && step.kind != StepKind::operation) favour_surroundings(place);
      const Place blamed = place_of(trace_, step.depends_on);
      if (step.kind != StepKind::loss || blamed == nowhere || !decided[blamed]) continue;
      Place& kept = losses.try_emplace(blamed, place).first->second;
      if (is_for_a_suspect(place) && !is_for_a_suspect(kept)) kept = place;
    }
    for (const auto& [fault, loss] : losses) claim(loss, Claim::sample);
  }

  // A mistake most often lies in what a fault interrupts, or in what is done about it.
  void favour_surroundings(Place decided) {
    if (!ends_a_fault(steps_[decided])) {
      for (const Place place : way_to(decided, steps_before_a_fault + 1))
        claim(place, Claim::favoured);
    }
    if (steps_[decided].kind == StepKind::crash) favour_last_acts(decided);
    favour_consequences(decided);
  }

  // Harm is done where what a node has stored differs from what it has told others. So this
  // favours its last change to each store, and its last message of each type, before that step.
  void favour_last_acts(Place end) {
    std::set<std::string_view> acts;
    const Place begin = end - std::min(end, furthest_consequence);
    for (Place place = end; place-- > begin && acts.size() < most_last_acts;) {
      const Step& step = steps_[place];
      if (step.node != steps_[end].node) continue;
      if (step.kind == StepKind::start) return;
      const bool is_change = focus_.accesses[place] == Access::change;
      if ((is_change || step.kind == StepKind::send) &&
          acts.insert(is_change ? step.peer : step.subject).second) {
        claim(place, Claim::favoured);
      }
    }
  }

  // It passes over a long series of calls, to reach what the node then tells others.
  void favour_consequences(Place origin) {
    const bool is_recovery = ends_a_fault(steps_[origin]);
    std::vector<StepNumber> reached{steps_[origin].number};
    std::size_t deeds = 0, changes = 0, messages = 0;
    const Place end = std::min(steps_.size(), origin + furthest_consequence);
    for (Place place = origin + 1; place < end && reached.size() < most_consequences; ++place) {
      const Step& step = steps_[place];
      if (!std::ranges::binary_search(reached, step.cause)) continue;
      reached.push_back(step.number);
      if (step.kind == StepKind::deliver && messages <= messages_after_a_fault) deeds = 0;
      // What a program prints as it starts is only its greeting.
      if (is_deed(step) && !(is_recovery && is_printed(step)) && ++deeds <= deeds_after_a_fault) {
        claim(place, Claim::favoured);
        if (is_recovery) favour_source(place);
      }
      if (focus_.accesses[place] == Access::change && ++changes <= changes_after_a_fault)
        claim(place, Claim::favoured);
      if (step.kind == StepKind::send && ++messages <= messages_after_a_fault)
        claim(place, Claim::favoured);
    }
  }

  // A read gives what the last change to its store left there.
  void favour_source(Place place) {
    if (steps_[place].kind == StepKind::call)
      claim(place_of(trace_, steps_[place].depends_on), Claim::favoured);
  }

  [[nodiscard]] bool is_for_a_suspect(Place message) const {
    return focus_.suspects.contains(envelope_of(steps_[message]).to);
  }

  // A failure that cites only requests with no answer is a stall of those who were asked.
  [[nodiscard]] bool is_unanswered() const {
    return !failure_.operations.empty() &&
           std::ranges::none_of(failure_.operations, [](const CitedOperation& operation) {
             return operation.end.has_value();
           });
  }

  void add_those_asked() {
    const Place begin = steps_of(trace_, failure_, failure_.operations.size() - 1).begin;
    for (const Step& step : steps_.subspan(begin)) {
      if (step.kind == StepKind::send && step.node == steps_[begin].node) stuck_.insert(step.peer);
    }
  }

  // If the verdict names no node, those that took the latest faults and operations stand in.
  void claim_last_messages() {
    if (stuck_.empty()) stuck_ = focus_.suspects;
    if (is_unanswered()) add_those_asked();
    if (stuck_.empty()) {
      for (Place place = steps_.size(); place-- > 0 && stuck_.size() < 2;) {
        const Step& step = steps_[place];
        if (step.node.empty() || (!step.fault && step.kind != StepKind::operation)) continue;
        stuck_.insert(is_message(step) ? envelope_of(step).to : std::string_view(step.node));
      }
    }
    std::size_t nodes = 0;
    for (const std::string_view node : stuck_) {
      if (++nodes > most_stuck_nodes) return;
      claim_last(node, StepKind::send);
      claim_last(node, StepKind::deliver);
    }
  }

  void claim_last(std::string_view node, StepKind kind) {
    const std::size_t most = stuck_.size() == 1 ? most_last_messages : 1;
    std::set<std::string_view> types;
    for (Place place = steps_.size(); place-- > 0 && types.size() < most;) {
      const Step& step = steps_[place];
      if (step.node == node && step.kind == kind && types.insert(step.subject).second) {
        claim(place, Claim::sample);
      }
    }
  }

  const TraceLog& trace_;
  std::span<const Step> steps_;
  const Slice& slice_;
  const Failure& failure_;
  std::set<std::string_view> stuck_;
  Focus focus_;
};

}  // namespace

std::size_t count_decisions(const TraceLog& trace) {
  std::size_t count = 0;
  for (const Step& step : trace.steps()) count += step.decisions.size();
  return count;
}

Focus focus_of(const TraceLog& trace, const Slice& slice, const Failure& failure) {
  return Focuser(trace, slice, failure).focus();
}

}  // namespace derail::detail
