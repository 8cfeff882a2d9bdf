#pragma once

#include <derail/assert.hpp>
#include <derail/model/gate/epoch.hpp>
#include <derail/model/gate/event.hpp>
#include <derail/model/gate/gate.hpp>
#include <derail/model/gate/queues.hpp>
#include <derail/model/result.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

namespace derail::gate {

/// Holds events until the gate finds them deliverable, releases them lowest stamp first, and
/// forgets them. An event is destroyed as soon as it turns stale.
///
/// With a gate that has Wakeups, as all shipped gates do, an event costs amortised O(log n) in a
/// backlog of n. With any other gate, each release asks the gate about every held event.
template <Gate G, class Payload>
class Ideal {
 public:
  using Progress = typename G::Progress;
  using Event = gate::Event<typename G::Dep, Payload>;

  Ideal() = default;

  /// Resumes from a saved `progress()` and `held()`.
  explicit Ideal(Progress progress, std::vector<Event> held = {}) : progress_(std::move(progress)) {
    for (Event& event : held) insert(std::move(event));
  }

  /// Discards a stale event and holds any other, a duplicate too. Releases nothing.
  void insert(Event event) {
    if (!is_stale(event)) hold(std::move(event));
  }

  /// Acts as `insert` does, but hands back an event that is not stale when `capacity` are already
  /// held. That may be the very event that the others wait for: `insert` it if it `is_deliverable`.
  [[nodiscard]] Result<void, AtCapacity<Event>> try_insert(Event event, std::size_t capacity) {
    if (is_stale(event)) return {};
    if (pending_ >= capacity) return fail(AtCapacity<Event>{std::move(event), capacity});
    hold(std::move(event));
    return {};
  }

  /// Removes the first event of the frontier, advances progress by it, and returns it.
  std::optional<Event> pop_ready() {
    while (!ready_.empty()) {
      Slot& slot = slots_[ready_.pop()];
      if (slot.event) return release(slot);
    }
    return std::nullopt;
  }

  /// Moves to a first or later epoch. Releases nothing; held events of earlier ones turn stale.
  [[nodiscard]] Result<void, EpochConflict> adopt_epoch(EpochAddress address)
    requires std::same_as<Progress, EpochProgress>
  {
    auto adopted = progress_.adopt(address);
    if (adopted) catch_up(address.station, address);
    return adopted;
  }

  /// Returns the deliverable events, ordered by stamp and then by arrival. The pointers are valid
  /// until the next change.
  [[nodiscard]] std::vector<const Event*> frontier() const {
    std::vector<const Event*> events;
    for (const SlotIndex index : ready_.in_order()) {
      if (slots_[index].event) events.push_back(&*slots_[index].event);
    }
    return events;
  }

  /// Returns copies of the held events, in order of arrival.
  [[nodiscard]] std::vector<Event> held() const {
    std::vector<Event> events;
    events.reserve(pending_);
    for (const Slot& slot : slots_) {
      if (slot.event) events.push_back(*slot.event);
    }
    return events;
  }

  /// Returns the number of held events. None of them is stale.
  [[nodiscard]] std::size_t pending_len() const { return pending_; }
  [[nodiscard]] const Progress& progress() const { return progress_; }

  [[nodiscard]] bool is_deliverable(const Event& event) const {
    return G::deliverable(progress_, event.sender(), event.dep);
  }
  [[nodiscard]] bool is_stale(const Event& event) const {
    return G::stale(progress_, event.sender(), event.dep);
  }

 private:
  using SlotIndex = detail::SlotIndex;

  /// Up to this many events, asking about each costs less than keeping the index.
  static constexpr std::size_t scan_limit = 20;
  /// This is the garbage that even the smallest backlog tolerates before a rebuild.
  static constexpr std::size_t slack = 16;

  struct Slot {
    explicit Slot(Event&& held) : event(std::move(held)) {}

    std::optional<Event> event;  // empty once released or stale
    std::uint32_t ticket = 0;
    bool ready = false;
  };

  void hold(Event&& event) {
    slots_.emplace_back(std::move(event));
    ++pending_;
    if (IndexedGate<G> && !indexed_ && pending_ > scan_limit) {
      rebuild();
    } else {
      file(static_cast<SlotIndex>(slots_.size() - 1));
    }
  }

  std::optional<Event> release(Slot& slot) {
    std::optional<Event> released = std::move(slot.event);
    forget(slot);
    G::advance(progress_, released->sender(), released->dep);
    catch_up(released->sender(), released->dep);
    return released;
  }

  void forget(Slot& slot) {
    DERAIL_SLOW_ASSERT(slot.event && pending_ > 0);
    slot.event.reset();
    --pending_;
    ++garbage_;
  }

  /// Enters an event that is not stale in the ready queue and the index, as it deserves.
  void file(SlotIndex index) {
    DERAIL_SLOW_ASSERT(index < slots_.size() && slots_[index].event);
    Slot& slot = slots_[index];
    const Event& event = *slot.event;
    if (!slot.ready && is_deliverable(event)) {
      slot.ready = true;
      ready_.push(event.stamp, index);
    }
    if constexpr (IndexedGate<G>) {
      if (!indexed_) return;
      marks_.clear();
      Wakeups<G>::awaited(progress_, event.sender(), event.dep, marks_);
      waiting_.add(marks_, {index, ++slot.ticket});
    }
  }

  void review(SlotIndex index) {
    if (is_stale(*slots_[index].event)) {
      forget(slots_[index]);
    } else {
      file(index);
    }
  }

  void review_all() {
    ready_.clear();
    for (SlotIndex index = 0; index < slots_.size(); ++index) {
      slots_[index].ready = false;
      if (slots_[index].event) review(index);
    }
  }

  void review_woken(StationId sender, const typename G::Dep& dep) {
    if constexpr (IndexedGate<G>) {
      marks_.clear();
      Wakeups<G>::reached(progress_, sender, dep, marks_);
      for (const auto [index, ticket] : waiting_.take(marks_)) {
        if (!slots_[index].event || slots_[index].ticket != ticket) continue;
        ++garbage_;  // its other marks stay behind in the index
        review(index);
      }
    }
  }

  /// Brings the held events up to date after progress has moved on account of this one.
  void catch_up(StationId sender, const typename G::Dep& dep) {
    if (indexed_) {
      review_woken(sender, dep);
    } else {
      review_all();
    }
    if (pending_ == 0 || garbage_ > pending_ + slack) rebuild();
    // Emptied slots count as garbage, so memory stays in proportion to the events held.
    DERAIL_SLOW_ASSERT(slots_.size() <= pending_ + garbage_);
  }

  /// Closes the gaps between slots and files every event afresh. The garbage that led here pays
  /// for it.
  void rebuild() {
    std::erase_if(slots_, [](const Slot& slot) { return !slot.event; });
    DERAIL_ASSERT(slots_.size() == pending_);
    if (slots_.capacity() > 8 * (pending_ + slack)) {
      slots_.shrink_to_fit();
      ready_ = {};
      waiting_ = {};
    }
    if (indexed_) waiting_.clear();
    indexed_ = IndexedGate<G> && pending_ > scan_limit;
    garbage_ = 0;
    review_all();
  }

  Progress progress_{};
  std::vector<Slot> slots_;   // in order of arrival
  detail::ReadyQueue ready_;  // may still list slots that have been emptied
  detail::WaitIndex waiting_;
  Marks marks_;  // scratch space
  std::size_t pending_ = 0;
  std::size_t garbage_ = 0;  // slots emptied and waits outdated since the last rebuild
  bool indexed_ = false;
};

}  // namespace derail::gate
