#pragma once

#include <derail/sim/engine/payload.hpp>
#include <derail/sim/engine/time.hpp>

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

namespace derail::detail {

struct Alarm;

/// A message in flight, or an alarm. One cache line.
struct alignas(64) Event {
  Event* next;
  Time time;
  std::uint64_t arrival;    ///< Breaks ties in time.
  const MessageKind* kind;  ///< Null for an alarm.
  union {
    Payload payload;
    Alarm* alarm;  ///< Null once cancelled.
  };
  std::uint32_t index;  ///< Its place in its stream of decisions.
  std::uint16_t from;
  std::uint16_t to;

  [[nodiscard]] bool cancelled() const { return kind == nullptr && alarm == nullptr; }
};
static_assert(sizeof(Event) == 64);

/// A first-in, first-out list through Event::next.
class EventList {
 public:
  [[nodiscard]] Event* front() const { return head_; }

  void push(Event* event) {
    event->next = nullptr;
    (head_ == nullptr ? head_ : tail_->next) = event;
    tail_ = event;
  }

  /// Moves all of `other` to the end of this list.
  void append(EventList& other) {
    if (other.head_ == nullptr) return;
    (head_ == nullptr ? head_ : tail_->next) = std::exchange(other.head_, nullptr);
    tail_ = other.tail_;
  }

  /// Null when empty.
  Event* pop() {
    Event* const event = head_;
    if (event != nullptr) head_ = event->next;
    return event;
  }

 private:
  Event* head_ = nullptr;
  Event* tail_ = nullptr;
};

class EventPool {
 public:
  [[nodiscard]] bool exhausted() const { return free_ == nullptr; }
  [[nodiscard]] std::size_t capacity() const { return capacity_; }

  /// By at least one event, and at most `most`.
  void grow(std::size_t most) {
    const std::size_t count = std::min(std::clamp<std::size_t>(capacity_, 32, 4096), most);
    auto& block = blocks_.emplace_back(count);
    for (std::size_t i = count; i > 0; --i) give_back(&block[i - 1]);
    capacity_ += count;
  }

  /// Only when not exhausted.
  Event* take() {
    Event* const event = free_;
    free_ = event->next;
    return event;
  }

  void give_back(Event* event) {
    event->next = free_;
    free_ = event;
  }

 private:
  Event* free_ = nullptr;
  std::size_t capacity_ = 0;
  std::vector<std::vector<Event>> blocks_;
};

}  // namespace derail::detail
