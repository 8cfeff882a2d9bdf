#pragma once

#include <derail/laws/gate/laws.hpp>
#include <derail/model/gate/ideal.hpp>
#include <derail/model/gate/reference.hpp>
#include <derail/scenarios/broadcast/posting.hpp>
#include <derail/sim/world/laws/law.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <vector>

namespace derail::scenarios {

struct BacklogChecks {
  Law gate_laws, lowest_first, as_reference;
  Probe full, refused_but_deliverable, stale_arrival, waited, overtaken_by_epoch;
};

/// A station's held events, behind whichever gate the run uses.
class Backlog {
 public:
  /// What a station saves. It builds the backlog again after a restart.
  using Snapshot = std::function<std::unique_ptr<Backlog>()>;

  enum class Answer { held, stale, refused };

  virtual ~Backlog() = default;

  /// A deliverable event is never refused, since the others may be waiting for it.
  virtual Answer offer(const Posting& posting, std::size_t capacity) = 0;
  /// The next event to deliver, or null.
  virtual const Posting* release() = 0;
  [[nodiscard]] virtual std::size_t size() const = 0;
  [[nodiscard]] virtual Snapshot snapshot() const = 0;
  /// For a gate with epochs.
  [[nodiscard]] virtual Result<void, gate::EpochConflict> adopt(gate::EpochAddress address) = 0;
};

/// Runs an Ideal in step with the reference, and checks the gate's laws on the states they reach.
template <gate::Gate G, class Ideal>
class CheckedBacklog final : public Backlog {
 public:
  using Progress = typename G::Progress;
  using Event = gate::Event<typename G::Dep, const Posting*>;
  using MakeDep = typename G::Dep (*)(const Posting&);

  CheckedBacklog(const BacklogChecks& checks, MakeDep make_dep, const Progress& progress = {},
                 const std::vector<Event>& held = {})
      : checks_(checks), make_dep_(make_dep), ideal_(progress, held), reference_(progress, held) {
    witnesses_.reserve(most_witnesses);
  }

  Answer offer(const Posting& posting, std::size_t capacity) override {
    const Event event{posting.stamp, make_dep_(posting), &posting};
    meet(event);
    const bool taken = ideal_.try_insert(event, capacity).has_value();
    checks_.as_reference.check_equal("wrong answer to an insert",
                                     reference_.try_insert(event, capacity).has_value(), taken);
    const auto status = gate::status<G>(ideal_.progress(), event.sender(), event.dep);
    checks_.stale_arrival.reach_if(status == gate::Status::Stale);
    if (taken) return status == gate::Status::Stale ? Answer::stale : Answer::held;

    checks_.full.reach();
    if (status != gate::Status::Deliverable) return Answer::refused;
    checks_.refused_but_deliverable.reach();
    ideal_.insert(event);
    reference_.insert(event);
    return Answer::held;
  }

  const Posting* release() override {
    if (ideal_.pending_len() == 0 && reference_.pending_len() == 0) return nullptr;
    const std::optional<Event> released = ideal_.pop_ready();
    if (released) check_an_earlier_state();
    const bool was_deliverable = released && reference_.is_deliverable(*released);
    const std::optional<Event> expected = reference_.pop_ready();

    if (expected && was_deliverable && expected->stamp < released->stamp) {
      checks_.lowest_first.fail("a lower stamp was passed over", text(expected), text(released));
    }
    if (payload(expected) != payload(released)) {
      checks_.as_reference.fail(
          released ? "wrong event released" : "a deliverable event stays held", text(expected),
          text(released));
    }
    checks_.as_reference.check_equal("wrong number of events held", reference_.pending_len(),
                                     ideal_.pending_len());
    checks_.waited.reach_if(released && released->payload != last_offered_);
    return payload(released);
  }

  [[nodiscard]] std::size_t size() const override { return ideal_.pending_len(); }

  [[nodiscard]] Snapshot snapshot() const override {
    return [checks = &checks_, make_dep = make_dep_, progress = ideal_.progress(),
            held = ideal_.held()] {
      return std::make_unique<CheckedBacklog>(*checks, make_dep, progress, held);
    };
  }

  [[nodiscard]] Result<void, gate::EpochConflict> adopt(gate::EpochAddress address) override {
    if constexpr (std::same_as<Progress, gate::EpochProgress>) {
      const std::size_t held_before = size();
      const auto adopted = ideal_.adopt_epoch(address);
      checks_.as_reference.check_equal("wrong answer to an epoch",
                                       reference_.adopt_epoch(address).has_value(),
                                       adopted.has_value());
      checks_.overtaken_by_epoch.reach_if(size() < held_before);
      check_an_earlier_state();
      return adopted;
    } else {
      return {};
    }
  }

 private:
  /// An event, and a progress at which this backlog met it.
  struct Witness {
    Progress progress;
    gate::StationId sender;
    typename G::Dep dep;
  };
  static constexpr std::size_t most_witnesses = 13;

  static const Posting* payload(const std::optional<Event>& event) {
    return event ? event->payload : nullptr;
  }
  static std::string text(const std::optional<Event>& event) {
    return event ? to_string(event->payload->id) + " stamped " + to_string(event->stamp)
                 : "nothing";
  }

  // Checks the laws for a newcomer as things stand, and keeps it for later states.
  void meet(const Event& event) {
    const Progress& progress = ideal_.progress();
    checks_.gate_laws.check(laws::gate_laws_hold<G>(progress, progress, event.sender(), event.dep));
    if (witnesses_.size() < most_witnesses) {
      witnesses_.push_back({progress, event.sender(), event.dep});
    } else {
      witnesses_[next_replaced_++ % most_witnesses] = {progress, event.sender(), event.dep};
    }
    last_offered_ = event.payload;
  }

  // The laws speak of any two states, so each change of progress is held against an earlier one
  // in turn. That keeps the cost of a step constant.
  void check_an_earlier_state() {
    if (witnesses_.empty()) return;
    const Witness& earlier = witnesses_[next_checked_++ % witnesses_.size()];
    checks_.gate_laws.check(
        laws::gate_laws_hold<G>(earlier.progress, ideal_.progress(), earlier.sender, earlier.dep));
  }

  const BacklogChecks& checks_;
  MakeDep make_dep_;
  Ideal ideal_;
  gate::ReferenceIdeal<G, const Posting*> reference_;
  std::vector<Witness> witnesses_;
  std::size_t next_replaced_ = 0, next_checked_ = 0;
  const Posting* last_offered_ = nullptr;
};

}  // namespace derail::scenarios
