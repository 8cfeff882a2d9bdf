#include <derail/sim/engine/internal/event_queue.hpp>
#include <derail/sim/engine/internal/far_wheel.hpp>

#include <algorithm>
#include <bit>
#include <functional>
#include <numeric>

namespace derail::detail {
namespace {

constexpr std::uint64_t fewest_bits = 12;
constexpr std::uint64_t most_bits = 26;
constexpr std::uint64_t spare_bits = 4;    // With 16 slots an event, few share a bucket.
constexpr std::uint64_t first_shift = 14;  // 16 µs slots, reaching 66 ms ahead.
constexpr std::uint64_t sampled_pushes = 256;
constexpr std::uint64_t first_sample = 1024;
constexpr std::uint64_t longest_review = 16384;

// As buckets are with a coarse tick, so that turning one round sorts it.
bool is_one_instant(const Event* bucket) {
  for (const Event* event = bucket; event->next != nullptr; event = event->next) {
    if (event->next->time != event->time || event->next->arrival > event->arrival) return false;
  }
  return true;
}

}  // namespace

EventQueue::EventQueue() : first_sampled_(first_sample) { resize(fewest_bits, first_shift); }
EventQueue::~EventQueue() = default;

[[gnu::noinline]] void EventQueue::push_as_sample(Event* event) {
  ++delays_by_width_[std::bit_width((ticks(event) - last_popped_) | 1)];
  place(event);
  if (arrivals_ == first_sampled_ + sampled_pushes) retune();
}

[[gnu::noinline]] void EventQueue::place_behind(Event* event) { place(event); }

[[gnu::noinline]] void EventQueue::place_off_wheel(Event* event, std::uint64_t slot) {
  if (!far_ || !far_->reaches(slot, cursor_)) return push_heap(event, slot);
  first_off_wheel_ = std::min(first_off_wheel_, slot >> FarWheel::span_bits << FarWheel::span_bits);
  far_->push(event, slot);
}

[[gnu::noinline]] void EventQueue::push_heap(Event* event, std::uint64_t slot) {
  if (ticks(event) == last_popped_) {
    due_at_once_.push(event);
  } else {
    heap_.push_back({ticks(event), event->arrival, event});
    std::push_heap(heap_.begin(), heap_.end(), std::greater{});
  }
  first_off_wheel_ = std::min(first_off_wheel_, slot);
}

std::uint64_t EventQueue::heap_slot() const {
  return heap_.empty() ? UINT64_MAX : heap_.front().time >> shift_;
}

std::uint64_t EventQueue::far_slot() const { return far_ ? far_->first_slot() : UINT64_MAX; }

void EventQueue::find_first_off_wheel() {
  first_off_wheel_ = open_.empty() ? std::min(heap_slot(), far_slot()) : cursor_;
}

// As `place` does, but a span is one group of the bitmap, whose word can wait till the end.
void EventQueue::bring_first_span_near() {
  static_assert(FarWheel::span_bits == 12);
  const std::uint64_t start = far_slot(), mask = mask_;
  cursor_ = start - 1;
  std::uint64_t earliest = next_slot_, words = 0;
  Event** const heads = heads_.data();
  std::uint64_t* const occupied = occupied_.data();
  far_->empty_first([&](Event* event, std::uint64_t slot) {
    const std::uint64_t bucket = slot & mask;
    event->next = std::exchange(heads[bucket], event);
    occupied[bucket >> 6] |= bit(bucket);
    words |= bit(bucket >> 6);
    earliest = std::min(earliest, slot);
  });
  occupied_words_[(start & mask) >> 12] |= words;
  next_slot_ = earliest;
  find_first_off_wheel();
}

Event* EventQueue::pop_with_care() {
  if (Event* const first = std::exchange(due_at_once_, {}).front()) {
    for (const Event* event = first; event != nullptr; event = event->next) ++departures_;
    find_first_off_wheel();
    return first;
  }
  if (!open_.empty()) return merge_instant();
  if (far_slot() <= std::min(next_slot_, heap_slot())) bring_first_span_near();
  return next_slot_ <= heap_slot() ? open(take_next_bucket()) : merge_instant();
}

Event* EventQueue::open(Event* bucket) {
  if (is_one_instant(bucket) && cursor_ < first_off_wheel_) {
    last_popped_ = ticks(bucket);
    Event* in_order = nullptr;
    for (; bucket != nullptr; ++departures_) {
      Event* const event = std::exchange(bucket, bucket->next);
      event->next = std::exchange(in_order, event);
    }
    return in_order;
  }
  for (Event* event = bucket; event != nullptr; event = event->next) {
    open_.push_back({ticks(event), event->arrival, event});
  }
  if (open_.size() == 2) {
    const bool swapped = open_[1] > open_[0];
    std::swap(open_[0], open_[swapped ? 1 : 0]);
  } else {
    std::ranges::sort(open_, [](const Entry& a, const Entry& b) { return a > b; });
  }
  return merge_instant();
}

Event* EventQueue::merge_instant() {
  const auto heap_is_first = [&] {
    return !heap_.empty() && (open_.empty() || open_.back() > heap_.front());
  };
  last_popped_ = heap_is_first() ? heap_.front().time : open_.back().time;
  cursor_ = std::max(cursor_, last_popped_ >> shift_);
  EventList instant;
  for (;; ++departures_) {
    if (heap_is_first()) {
      if (heap_.front().time != last_popped_) break;
      instant.push(heap_.front().event);
      std::pop_heap(heap_.begin(), heap_.end(), std::greater{});
      heap_.pop_back();
    } else {
      if (open_.empty() || open_.back().time != last_popped_) break;
      instant.push(open_.back().event);
      open_.pop_back();
    }
  }
  find_first_off_wheel();
  return instant.front();
}

std::vector<Event*> EventQueue::take_all() {
  std::vector<Event*> events;
  events.reserve(size());
  if (front_ != nullptr) events.push_back(std::exchange(front_, nullptr));
  while (next_slot_ != UINT64_MAX) {
    for (Event* event = take_next_bucket(); event != nullptr; event = event->next) {
      events.push_back(event);
    }
  }
  while (far_slot() != UINT64_MAX) {
    far_->empty_first([&](Event* event, std::uint64_t /*slot*/) { events.push_back(event); });
  }
  while (Event* event = due_at_once_.pop()) events.push_back(event);
  for (const Entry& entry : open_) events.push_back(entry.event);
  for (const Entry& entry : heap_) events.push_back(entry.event);
  open_.clear();
  heap_.clear();
  first_off_wheel_ = UINT64_MAX;
  cursor_ = last_popped_ >> shift_;
  departures_ = arrivals_;
  return events;
}

void EventQueue::resize(std::uint64_t bits, std::uint64_t shift) {
  const std::vector<Event*> events = take_all();
  const bool two_levels = bits > most_bucket_bits;
  bits_ = bits;
  shift_ = shift;
  cursor_ = last_popped_ >> shift_;
  mask_ = (std::uint64_t{1} << (two_levels ? FarWheel::span_bits + 1 : bits)) - 1;
  reach_ = mask_ - 64;
  heads_.resize(mask_ + 1);
  occupied_.resize((mask_ >> 6) + 1);
  far_.reset();
  if (two_levels) far_ = std::make_unique<FarWheel>(std::size_t{1} << (bits - FarWheel::span_bits));
  for (Event* event : events) put_back(event);
}

// Chooses the narrowest slots that would have caught nearly the most recent delays.
// Reviews are at least size() pushes apart, which pays for the rebuild.
void EventQueue::retune() {
  std::uint64_t bits =
      std::clamp<std::uint64_t>(std::bit_width(size()) + spare_bits, fewest_bits, most_bits);
  if (bits > most_bucket_bits) ++bits;  // With two levels, more slots take no more room.
  if (bits <= bits_ && bits_ <= bits + 2) bits = bits_;

  std::array<std::uint64_t, 65> up_to_width{};
  std::inclusive_scan(delays_by_width_.begin(), delays_by_width_.end(), up_to_width.begin(),
                      std::plus{}, std::uint64_t{0});
  const auto caught = [&](std::uint64_t shift) {
    return up_to_width[shift + bits] - up_to_width[shift];
  };
  std::uint64_t best = 0;
  for (std::uint64_t shift = 0; shift + bits < 64; ++shift) best = std::max(best, caught(shift));
  std::uint64_t shift = 0;
  while (caught(shift) < best - best / 32) ++shift;

  if (best != 0 && (shift != shift_ || bits != bits_)) resize(bits, shift);
  delays_by_width_ = {};
  first_sampled_ = arrivals_ + std::max<std::uint64_t>(size(), std::min(arrivals_, longest_review));
}

}  // namespace derail::detail
