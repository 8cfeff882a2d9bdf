#pragma once

#include <derail/laws/gate/laws.hpp>
#include <derail/model/gate/ideal.hpp>
#include <derail/model/gate/reference.hpp>
#include <derail/scenarios/broadcast/backlog.hpp>
#include <derail/sim/world/laws/law.hpp>

#include <fmt/format.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace derail::scenarios {

struct BacklogChecks {
  Law gate_laws, lowest_first, as_reference;
  Probe full, refused_but_deliverable, stale_arrival, waited, overtaken_by_epoch;
  /// The reference searches every held event for each answer. So where a backlog starts with more
  /// than this, the reference joins in only once that has drained.
  std::size_t most_compared;
};

/// Runs an Ideal in step with the reference, and checks the gate's laws on the states they reach.
template <gate::Gate G, class Ideal>
class CheckedBacklog final : public Backlog {
 public:
  using Progress = typename G::Progress;
  using Event = gate::Event<typename G::Dep, const Posting*>;
  using MakeDep = typename G::Dep (*)(const Posting&);

  CheckedBacklog(const BacklogChecks& checks, MakeDep make_dep, const Progress& progress = {},
                 Postings held = {})
      : checks_(checks), make_dep_(make_dep), ideal_(progress, events_of(held)) {
    if (held.size() <= checks.most_compared) reference_.emplace(progress, events_of(held));
    witnesses_.reserve(most_witnesses);
  }

  Answer offer(const Posting& posting, std::size_t capacity) override {
    const Event event = event_of(posting);
    meet(event);
    const bool taken = ideal_.try_insert(event, capacity).has_value();
    if (reference_ && reference_->try_insert(event, capacity).has_value() != taken) {
      fail_on_answer("wrong answer to an insert", to_string(posting.id), taken);
    }
    const auto status = gate::status<G>(ideal_.progress(), event.sender(), event.dep);
    checks_.stale_arrival.reach_if(status == gate::Status::Stale);
    if (taken) return status == gate::Status::Stale ? Answer::stale : Answer::held;

    checks_.full.reach();
    if (status != gate::Status::Deliverable) return Answer::refused;
    checks_.refused_but_deliverable.reach();
    ideal_.insert(event);
    if (reference_) reference_->insert(event);
    return Answer::held;
  }

  const Posting* release() override {
    if (!reference_ && size() <= checks_.most_compared) {
      reference_.emplace(ideal_.progress(), ideal_.held());
    }
    if (size() == 0 && reference_->pending_len() == 0) return nullptr;
    const std::optional<Event> released = ideal_.pop_ready();
    if (released) check_an_earlier_state();
    if (reference_) compare_release(released);
    checks_.waited.reach_if(released && released->payload != last_offered_);
    return payload(released);
  }

  [[nodiscard]] Result<void, gate::EpochConflict> adopt(gate::EpochAddress address) override {
    if constexpr (has_epochs) {
      const std::size_t held_before = size();
      const auto adopted = ideal_.adopt_epoch(address);
      if (reference_ && reference_->adopt_epoch(address).has_value() != adopted.has_value()) {
        fail_on_answer("wrong answer to an epoch", to_string(address), adopted.has_value());
      }
      checks_.overtaken_by_epoch.reach_if(size() < held_before);
      check_an_earlier_state();
      return adopted;
    } else {
      return {};
    }
  }

  [[nodiscard]] gate::Status status(const Posting& posting) const override {
    return gate::status<G>(ideal_.progress(), posting.id.sender, make_dep_(posting));
  }

  [[nodiscard]] std::size_t size() const override { return ideal_.pending_len(); }

  [[nodiscard]] std::vector<const Posting*> held() const override {
    std::vector<const Posting*> postings;
    postings.reserve(size());
    for (const Event& event : ideal_.held()) postings.push_back(event.payload);
    return postings;
  }

  [[nodiscard]] SavedProgress progress() const override { return saved(ideal_.progress()); }

  [[nodiscard]] SavedProgress progress_after(Postings released) const override {
    Progress progress = ideal_.progress();
    for (const Posting* posting : released) {
      if constexpr (has_epochs) static_cast<void>(progress.adopt(posting->epoch));
      G::advance(progress, posting->id.sender, make_dep_(*posting));
    }
    return saved(progress);
  }

 private:
  /// An event, and a progress at which this backlog met it.
  struct Witness {
    Progress progress;
    gate::StationId sender;
    typename G::Dep dep;
  };
  static constexpr std::size_t most_witnesses = 13;
  static constexpr bool has_epochs = std::same_as<Progress, gate::EpochProgress>;

  [[nodiscard]] Event event_of(const Posting& posting) const {
    return {posting.stamp, make_dep_(posting), &posting};
  }
  [[nodiscard]] std::vector<Event> events_of(Postings postings) const {
    std::vector<Event> events;
    events.reserve(postings.size());
    for (const Posting* posting : postings) events.push_back(event_of(*posting));
    return events;
  }
  [[nodiscard]] SavedProgress saved(const Progress& progress) const {
    return [checks = &checks_, make_dep = make_dep_, progress](Postings held) {
      return std::make_unique<CheckedBacklog>(*checks, make_dep, progress, held);
    };
  }

  static const Posting* payload(const std::optional<Event>& event) {
    return event ? event->payload : nullptr;
  }
  static std::string text(const std::optional<Event>& event) {
    return event ? to_string(event->payload->id) + " stamped " + to_string(event->stamp)
                 : "nothing";
  }

  void fail_on_answer(const char* cause, const std::string& offered, bool taken) const {
    checks_.as_reference.fail(
        cause, fmt::format("the backlog {} {}", taken ? "refuses" : "takes", offered),
        taken ? "it takes it" : "it refuses it");
  }

  void compare_release(const std::optional<Event>& released) {
    const bool was_deliverable = released && reference_->is_deliverable(*released);
    const std::optional<Event> expected = reference_->pop_ready();
    if (payload(expected) != payload(released)) {
      const bool passed_over = expected && was_deliverable && expected->stamp < released->stamp;
      const char* const cause =
          released ? "wrong event released" : "a deliverable event stays held";
      (passed_over ? checks_.lowest_first : checks_.as_reference)
          .fail(passed_over ? "a lower stamp was passed over" : cause,
                "the backlog releases " + text(expected), "it releases " + text(released));
    }
    checks_.as_reference.observe(size());
    if (reference_->pending_len() == size()) return;
    checks_.as_reference.fail(
        "wrong number of events held",
        fmt::format("the number of events in the backlog is {}", reference_->pending_len()),
        fmt::format("it holds {}", size()));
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
  std::optional<gate::ReferenceIdeal<G, const Posting*>> reference_;
  std::vector<Witness> witnesses_;
  std::size_t next_replaced_ = 0, next_checked_ = 0;
  const Posting* last_offered_ = nullptr;
};

}  // namespace derail::scenarios
