#pragma once

#include <derail/model/gate/epoch.hpp>
#include <derail/model/gate/event.hpp>
#include <derail/model/gate/gate.hpp>
#include <derail/model/result.hpp>

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

namespace derail::gate {

/// States what Ideal must do as plainly as possible, with one list that is searched for every
/// answer.
template <Gate G, class Payload>
class ReferenceIdeal {
 public:
  using Progress = typename G::Progress;
  using Event = gate::Event<typename G::Dep, Payload>;

  ReferenceIdeal() = default;
  explicit ReferenceIdeal(Progress progress, std::vector<Event> held = {})
      : progress_(std::move(progress)), held_(std::move(held)) {
    forget_stale();
  }

  void insert(Event event) {
    if (!is_stale(event)) held_.push_back(std::move(event));
  }

  [[nodiscard]] Result<void, AtCapacity<Event>> try_insert(Event event, std::size_t capacity) {
    if (is_stale(event)) return {};
    if (held_.size() >= capacity) return fail(AtCapacity<Event>{std::move(event), capacity});
    held_.push_back(std::move(event));
    return {};
  }

  std::optional<Event> pop_ready() {
    auto first = held_.end();
    for (auto event = held_.begin(); event != held_.end(); ++event) {
      if (is_deliverable(*event) && (first == held_.end() || event->stamp < first->stamp)) {
        first = event;
      }
    }
    if (first == held_.end()) return std::nullopt;
    Event released = std::move(*first);
    held_.erase(first);
    G::advance(progress_, released.sender(), released.dep);
    forget_stale();
    return released;
  }

  [[nodiscard]] Result<void, EpochConflict> adopt_epoch(EpochAddress address)
    requires std::same_as<Progress, EpochProgress>
  {
    const std::optional<EpochAddress> adopted = progress_.adopted;
    if (adopted == address) return {};
    if (adopted && address.generation <= adopted->generation) {
      return fail(EpochConflict{*adopted, address});
    }
    progress_.adopted = address;
    forget_stale();
    return {};
  }

  [[nodiscard]] std::vector<const Event*> frontier() const {
    std::vector<const Event*> events;
    for (const Event& event : held_) {
      if (is_deliverable(event)) events.push_back(&event);
    }
    // Addresses within the list follow arrival.
    std::sort(events.begin(), events.end(), [](const Event* a, const Event* b) {
      return a->stamp == b->stamp ? a < b : a->stamp < b->stamp;
    });
    return events;
  }

  [[nodiscard]] std::size_t pending_len() const { return held_.size(); }
  [[nodiscard]] const Progress& progress() const { return progress_; }
  [[nodiscard]] std::vector<Event> held() const { return held_; }

  [[nodiscard]] bool is_deliverable(const Event& event) const {
    return G::deliverable(progress_, event.sender(), event.dep);
  }
  [[nodiscard]] bool is_stale(const Event& event) const {
    return G::stale(progress_, event.sender(), event.dep);
  }

 private:
  void forget_stale() {
    std::erase_if(held_, [this](const Event& event) { return is_stale(event); });
  }

  Progress progress_{};
  std::vector<Event> held_;  // in order of arrival
};

}  // namespace derail::gate
