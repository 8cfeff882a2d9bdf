#include <derail/laws/gate/generators.hpp>
#include <derail/laws/gate/verify.hpp>

#include <fmt/format.h>
#include <rapidcheck/detail/TestListenerAdapter.h>

#include <algorithm>
#include <exception>
#include <optional>
#include <stdexcept>

namespace derail::laws {
namespace detail {
namespace {

/// Thrown at the first counterexample, to leave the search's nested loops.
struct Found {
  Violation violation;
};
struct OutOfBudget {};

/// The checks that both searches make. Remembers how each state was reached, to tell it later.
class Examiner {
 public:
  explicit Examiner(ErasedGate& erased) : erased_(erased) {}

  [[nodiscard]] const ErasedGate& erased() const { return erased_; }
  [[nodiscard]] const std::vector<EventIndex>& events() const { return events_; }

  void clear() {
    erased_.clear();
    events_.clear();
    origins_.assign(1, {});
  }

  EventIndex add_event(Draw& draw) { return events_.emplace_back(erased_.add_event(draw)); }

  StateIndex advance(StateIndex from, EventIndex event) {
    return note(erased_.add_advanced(from, event), {from, event});
  }

  StateIndex move_from_outside(StateIndex from, Draw& draw) {
    return note(erased_.add_moved(from, draw), {from, std::nullopt});
  }

  void drop_last_state() {
    erased_.drop_last_state();
    origins_.pop_back();
  }

  void check_laws(StateIndex lower, StateIndex upper) {
    for (const EventIndex event : events_) {
      const Verdict verdict = erased_.laws_hold(lower, upper, event);
      if (!verdict.holds()) report(verdict.violation(), lower, upper);
      delivered_ = delivered_ || erased_.status(upper, event) == gate::Status::Deliverable;
    }
  }

  /// Whether Ideal could take this step, and would then rely on Wakeups.
  [[nodiscard]] bool is_indexed_release(StateIndex before, EventIndex event) const {
    return erased_.has_wakeups() && erased_.status(before, event) == gate::Status::Deliverable;
  }

  void check_wakeups(StateIndex before, EventIndex released, StateIndex after) const {
    const gate::Marks reached = erased_.reached(after, released);
    const auto is_reached = [&](const gate::Mark& awaited) {
      return std::ranges::any_of(reached, [&](const gate::Mark& mark) {
        return mark.counter == awaited.counter && mark.level >= awaited.level;
      });
    };
    for (const EventIndex held : events_) {
      const gate::Status was = erased_.status(before, held);
      const gate::Status is = erased_.status(after, held);
      if (was == is || was == gate::Status::Stale) continue;
      if (std::ranges::any_of(erased_.awaited(before, held), is_reached)) continue;
      report({"WakeupMissed", "an event changes status only when a mark that it awaits is reached",
              fmt::format("releasing {} turns {} from {} to {} unannounced", erased_.text(released),
                          erased_.text(held), was, is)},
             before, after);
    }
  }

  void check_not_vacuous() const {
    if (!moved_ && !erased_.is_stateless()) {
      throw Found{{"NothingChecked", "some progress above bottom",
                   "advance never moved it; if something else does, specialise OutsideMove"}};
    }
    if (!delivered_) {
      throw Found{{"NothingChecked", "some deliverable event",
                   "there was none; if deps must have a certain shape, specialise Example"}};
    }
  }

 private:
  struct Origin {
    StateIndex from = StateIndex::Bottom;
    std::optional<EventIndex> event;  // none for a move from outside
  };

  StateIndex note(StateIndex state, Origin origin) {
    origins_.push_back(origin);
    moved_ = moved_ || std::is_neq(erased_.compare(origin.from, state));
    return state;
  }

  [[nodiscard]] std::string path_to(StateIndex end) const {
    std::string path;
    for (StateIndex state = end; state != StateIndex::Bottom;) {
      const auto& [from, event] = origins_[static_cast<std::size_t>(state)];
      path.insert(0, event ? ", advanced by " + erased_.text(*event) : ", moved from outside");
      state = from;
    }
    return fmt::format("\n  progress {} is bottom{}", erased_.text(end), path);
  }

  [[noreturn]] void report(Violation violation, StateIndex lower, StateIndex upper) const {
    violation.actual += path_to(lower);
    if (upper != lower) violation.actual += path_to(upper);
    throw Found{std::move(violation)};
  }

  ErasedGate& erased_;
  std::vector<EventIndex> events_;
  std::vector<Origin> origins_;  // of each state
  bool moved_ = false;
  bool delivered_ = false;
};

/// Visits the states of a scope breadth first, and checks each against all found before it.
class Exhaustion {
 public:
  Exhaustion(Examiner& examiner, std::size_t budget) : examiner_(examiner), budget_(budget) {}

  /// Throws OutOfBudget.
  void cover(const GateScope& scope) {
    examiner_.clear();
    for_each_tape(scope, [&](Draw& draw) { examiner_.add_event(draw); });
    states_ = {StateIndex::Bottom};
    check(StateIndex::Bottom, StateIndex::Bottom);
    std::size_t expanded = 0;
    for (std::size_t depth = 0; depth < scope.moves && expanded < states_.size(); ++depth) {
      for (const std::size_t known = states_.size(); expanded < known; ++expanded) {
        expand(states_[expanded], scope);
      }
    }
  }

 private:
  void spend(std::size_t steps) {
    if (steps > budget_) throw OutOfBudget{};
    budget_ -= steps;
  }

  void for_each_tape(const GateScope& scope, const auto& visit) {
    Draw draw({}, scope.stations, scope.largest);
    do {
      spend(1);
      visit(draw);
    } while (draw.next_tape());
  }

  void check(StateIndex lower, StateIndex upper) {
    spend(examiner_.events().size());
    examiner_.check_laws(lower, upper);
  }

  void expand(StateIndex from, const GateScope& scope) {
    for (const EventIndex event : examiner_.events()) {
      const StateIndex next = examiner_.advance(from, event);
      if (examiner_.is_indexed_release(from, event)) {
        spend(examiner_.events().size());
        examiner_.check_wakeups(from, event, next);
      }
      admit(next);
    }
    if (!examiner_.erased().moves_from_outside()) return;
    for_each_tape(scope, [&](Draw& draw) { admit(examiner_.move_from_outside(from, draw)); });
  }

  void admit(StateIndex state) {
    const ErasedGate& erased = examiner_.erased();
    const auto is_same = [&](StateIndex known) {
      spend(1);
      return std::is_eq(erased.compare(known, state));
    };
    if (std::ranges::any_of(states_, is_same)) {
      examiner_.drop_last_state();
      return;
    }
    check(state, state);
    for (const StateIndex known : states_) {
      const std::partial_ordering order = erased.compare(known, state);
      if (std::is_lt(order)) check(known, state);
      if (std::is_gt(order)) check(state, known);
    }
    states_.push_back(state);
  }

  Examiner& examiner_;
  std::size_t budget_;
  std::vector<StateIndex> states_;
};

/// Each tape is an event, and says whether to move progress. Every event is checked at each move.
void walk(Examiner& examiner, const std::vector<Tape>& steps, std::uint32_t stations) {
  enum Move : std::uint64_t { Stay = 0, FromOutside = 3, Kinds = 4 };
  const auto after_move = [&](const Tape& tape) {
    return Draw(Tape(tape.begin() + 1, tape.end()), stations);
  };
  examiner.clear();
  for (const Tape& tape : steps) {
    Draw draw = after_move(tape);
    examiner.add_event(draw);
  }
  StateIndex state = StateIndex::Bottom;
  examiner.check_laws(state, state);
  for (std::size_t at = 0; at < steps.size(); ++at) {
    const std::uint64_t move = steps[at].front() % Kinds;
    if (move == Stay) continue;
    const StateIndex before = state;
    const EventIndex event = examiner.events()[at];
    if (move == FromOutside && examiner.erased().moves_from_outside()) {
      Draw draw = after_move(steps[at]);
      draw.station();  // skips the sender, so that the move reads what the dep read
      state = examiner.move_from_outside(before, draw);
    } else {
      state = examiner.advance(before, event);
      if (examiner.is_indexed_release(before, event)) examiner.check_wakeups(before, event, state);
    }
    examiner.check_laws(before, state);
  }
}

void exhaust_scopes(Examiner& examiner, const GateSearch& search, GateReport& report) {
  Exhaustion exhaustion(examiner, search.exhaustive_budget);
  try {
    for (const GateScope& scope : search.scopes) {
      exhaustion.cover(scope);
      report.exhausted.push_back(scope);
    }
  } catch (const OutOfBudget&) {
    return;  // the report lists the scopes that were finished
  }
}

void take_walks(Examiner& examiner, const GateSearch& search, GateReport& report) {
  const auto walks = rc::gen::container<std::vector<Tape>>(tapes(search.extremes));
  // RapidCheck keeps each smaller walk that fails, so the last failure is the minimal one.
  std::exception_ptr failure;
  const auto property = [&] {
    const std::vector<Tape> steps = *walks;
    try {
      walk(examiner, steps, search.stations);
      if (!failure) ++report.walks;
      return true;
    } catch (...) {
      failure = std::current_exception();
      return false;
    }
  };
  const rc::detail::TestParams params{
      .seed = search.seed, .maxSuccess = search.walks, .maxSize = 40};
  rc::detail::TestListenerAdapter silent;
  rc::detail::checkTestable(property, rc::detail::TestMetadata{}, params, silent,
                            std::unordered_map<std::string, rc::detail::Reproduce>{});
  if (failure) std::rethrow_exception(failure);
}

}  // namespace

GateReport verify(ErasedGate& erased, const GateSearch& search) {
  const auto is_empty = [](const GateScope& scope) { return scope.stations == 0; };
  if (search.stations == 0 || std::ranges::any_of(search.scopes, is_empty)) {
    throw std::invalid_argument("a gate search needs at least one station");
  }
  GateReport report;
  Examiner examiner(erased);
  try {
    exhaust_scopes(examiner, search, report);
    if (search.walks > 0) take_walks(examiner, search, report);
    examiner.check_not_vacuous();
  } catch (const Found& found) {
    report.verdict = Verdict(found.violation);
  }
  return report;
}

}  // namespace detail

std::string to_string(const GateReport& report) {
  if (report.verdict.holds()) {
    return fmt::format("the gate laws hold in {} exhausted scopes and {} random walks",
                       report.exhausted.size(), report.walks);
  }
  const auto& [cause, expected, actual] = report.verdict.violation();
  return fmt::format("{}\n  expected: {}\n  actual:   {}", cause, expected, actual);
}

}  // namespace derail::laws
