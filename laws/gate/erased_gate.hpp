#pragma once

#include <derail/laws/gate/examples.hpp>
#include <derail/laws/gate/laws.hpp>
#include <derail/model/gate/gate.hpp>
#include <derail/sim/engine/verdict.hpp>

#include <compare>
#include <cstddef>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace derail::laws::detail {

enum class StateIndex : std::size_t { Bottom };
enum class EventIndex : std::size_t {};

/// This is a gate with its types erased, so that the searches and RapidCheck are compiled once, not
/// in every test. It keeps a list of progress states and a list of events.
class ErasedGate {
 public:
  virtual ~ErasedGate() = default;

  /// Leaves no event, and no state but bottom.
  virtual void clear() = 0;
  virtual EventIndex add_event(Draw& draw) = 0;
  virtual StateIndex add_advanced(StateIndex from, EventIndex event) = 0;
  /// Adds a plain copy if there is no OutsideMove.
  virtual StateIndex add_moved(StateIndex from, Draw& draw) = 0;
  virtual void drop_last_state() = 0;

  [[nodiscard]] virtual bool moves_from_outside() const = 0;
  [[nodiscard]] virtual bool is_stateless() const = 0;
  [[nodiscard]] virtual std::partial_ordering compare(StateIndex a, StateIndex b) const = 0;
  [[nodiscard]] virtual gate::Status status(StateIndex state, EventIndex event) const = 0;
  virtual Verdict laws_hold(StateIndex lower, StateIndex upper, EventIndex event) const = 0;

  [[nodiscard]] virtual bool has_wakeups() const = 0;
  [[nodiscard]] virtual gate::Marks awaited(StateIndex state, EventIndex event) const = 0;
  [[nodiscard]] virtual gate::Marks reached(StateIndex state, EventIndex event) const = 0;

  [[nodiscard]] virtual std::string text(StateIndex state) const = 0;
  [[nodiscard]] virtual std::string text(EventIndex event) const = 0;
};

template <gate::Gate G>
class ErasedGateOf final : public ErasedGate {
 public:
  void clear() override {
    events_.clear();
    states_.assign(1, State{});
  }
  EventIndex add_event(Draw& draw) override {
    const gate::StationId sender = draw.station();
    events_.push_back({sender, draw.any<typename G::Dep>()});
    return EventIndex{events_.size() - 1};
  }
  StateIndex add_advanced(StateIndex from, EventIndex event) override {
    Progress progress = at(from);
    G::advance(progress, at(event).sender, at(event).dep);
    return add(std::move(progress));
  }
  StateIndex add_moved(StateIndex from, [[maybe_unused]] Draw& draw) override {
    Progress progress = at(from);
    if constexpr (MovesFromOutside<Progress>) OutsideMove<Progress>::apply(progress, draw);
    return add(std::move(progress));
  }
  void drop_last_state() override { states_.pop_back(); }

  [[nodiscard]] bool moves_from_outside() const override { return MovesFromOutside<Progress>; }
  [[nodiscard]] bool is_stateless() const override { return std::is_empty_v<Progress>; }
  [[nodiscard]] std::partial_ordering compare(StateIndex a, StateIndex b) const override {
    return at(a) <=> at(b);
  }
  [[nodiscard]] gate::Status status(StateIndex state, EventIndex event) const override {
    return gate::status<G>(at(state), at(event).sender, at(event).dep);
  }
  Verdict laws_hold(StateIndex lower, StateIndex upper, EventIndex event) const override {
    return gate_laws_hold<G>(at(lower), at(upper), at(event).sender, at(event).dep);
  }

  [[nodiscard]] bool has_wakeups() const override { return gate::IndexedGate<G>; }
  [[nodiscard]] gate::Marks awaited(StateIndex state, EventIndex event) const override {
    gate::Marks marks;
    if constexpr (gate::IndexedGate<G>) {
      gate::Wakeups<G>::awaited(at(state), at(event).sender, at(event).dep, marks);
    }
    return marks;
  }
  [[nodiscard]] gate::Marks reached(StateIndex state, EventIndex event) const override {
    gate::Marks marks;
    if constexpr (gate::IndexedGate<G>) {
      gate::Wakeups<G>::reached(at(state), at(event).sender, at(event).dep, marks);
    }
    return marks;
  }

  [[nodiscard]] std::string text(StateIndex state) const override { return gate::text(at(state)); }
  [[nodiscard]] std::string text(EventIndex event) const override {
    return event_text(at(event).sender, gate::text(at(event).dep));
  }

 private:
  using Progress = typename G::Progress;

  /// Progress is wrapped, as a vector of bool gives no references.
  struct State {
    Progress progress{};
  };
  struct Event {
    gate::StationId sender;
    typename G::Dep dep;
  };

  StateIndex add(Progress progress) {
    states_.push_back({std::move(progress)});
    return StateIndex{states_.size() - 1};
  }
  [[nodiscard]] const Progress& at(StateIndex state) const {
    return states_[static_cast<std::size_t>(state)].progress;
  }
  [[nodiscard]] const Event& at(EventIndex event) const {
    return events_[static_cast<std::size_t>(event)];
  }

  std::vector<State> states_;
  std::vector<Event> events_;
};

}  // namespace derail::laws::detail
