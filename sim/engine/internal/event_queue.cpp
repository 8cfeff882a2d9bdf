#include <derail/sim/engine/internal/event_queue.hpp>

#include <algorithm>
#include <functional>
#include <numeric>

namespace derail::detail {
namespace {

constexpr std::uint64_t fewest_bucket_bits = 12;
constexpr std::uint64_t most_bucket_bits = 19;
constexpr std::uint64_t spare_bucket_bits = 4;  // Sixteen buckets an event keep sharing rare.
constexpr std::uint64_t first_shift = 14;       // 16 µs buckets, reaching 67 ms ahead.
constexpr std::uint64_t sampled_pushes = 256;
constexpr std::uint64_t first_review = 1280;
constexpr std::uint64_t longest_review = 16384;

}  // namespace

EventQueue::EventQueue() : next_review_(first_review), plain_until_(first_review - sampled_pushes) {
  resize(fewest_bucket_bits, first_shift);
}

[[gnu::noinline]] void EventQueue::push_with_care(Event* event) {
  ++delays_by_width_[std::bit_width((ticks(event) - last_popped_) | 1)];
  if (mask_ >= cached_buckets) {
    stage(event);
  } else {
    place(event);
  }
  if (arrivals_ == next_review_) retune();
}

// In a large wheel an event waits a few pushes while its bucket is fetched, and the events that
// are nearly due are fetched a word of buckets ahead.
void EventQueue::stage(Event* event) {
  const std::uint64_t slot = ticks(event) >> shift_;
  __builtin_prefetch(static_cast<void*>(&heads_[slot & mask_]), 1);
  staged_slot_ = std::min(staged_slot_, slot);
  if (Event* const oldest = std::exchange(staged_[arrivals_ % staged_.size()], event))
    place(oldest);

  const std::uint64_t word = ((cursor_ + 64) & mask_) >> 6;
  if (std::exchange(fetched_word_, word) == word) return;
  for (std::uint64_t bits = occupied_[word]; bits != 0; bits &= bits - 1) {
    __builtin_prefetch(heads_[(word << 6) + __builtin_ctzll(bits)], 1);
  }
  for (std::uint64_t line = 0; line < 64; line += 8) {
    __builtin_prefetch(static_cast<void*>(&heads_[((word + 2) * 64 + line) & mask_]), 1);
  }
}

void EventQueue::place_staged() {
  if (std::exchange(staged_slot_, UINT64_MAX) == UINT64_MAX) return;
  for (Event*& event : staged_) {
    if (event != nullptr) place(std::exchange(event, nullptr));
  }
}

Event* EventQueue::open(Event* bucket) {
  for (Event* event = bucket; event != nullptr; event = event->next) {
    open_.push_back({ticks(event), event->arrival, event});
  }
  if (open_.size() == 2) {
    if (open_[1] > open_[0]) std::swap(open_[0], open_[1]);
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
  for (;; --size_) {
    if (heap_is_first()) {
      if (heap_.front().time != last_popped_) break;
      instant.push(pop_heap());
    } else {
      if (open_.empty() || open_.back().time != last_popped_) break;
      instant.push(open_.back().event);
      open_.pop_back();
    }
  }
  return instant.front();
}

[[gnu::noinline]] void EventQueue::push_heap(Event* event) {
  heap_.push_back({ticks(event), event->arrival, event});
  std::push_heap(heap_.begin(), heap_.end(), std::greater{});
  heap_slot_ = heap_.front().time >> shift_;
}

Event* EventQueue::pop_heap() {
  std::pop_heap(heap_.begin(), heap_.end(), std::greater{});
  Event* const event = heap_.back().event;
  heap_.pop_back();
  heap_slot_ = heap_.empty() ? UINT64_MAX : heap_.front().time >> shift_;
  return event;
}

std::vector<Event*> EventQueue::take_all() {
  std::vector<Event*> events;
  events.reserve(size_);
  place_staged();
  while (next_slot_ != UINT64_MAX) {
    for (Event* event = take_next_bucket(); event != nullptr; event = event->next) {
      events.push_back(event);
    }
  }
  for (const Entry& entry : open_) events.push_back(entry.event);
  for (const Entry& entry : heap_) events.push_back(entry.event);
  open_.clear();
  heap_.clear();
  heap_slot_ = UINT64_MAX;
  cursor_ = last_popped_ >> shift_;
  size_ = 0;
  return events;
}

void EventQueue::resize(std::uint64_t bucket_bits, std::uint64_t shift) {
  const std::vector<Event*> events = take_all();
  shift_ = shift;
  mask_ = (std::uint64_t{1} << bucket_bits) - 1;
  cursor_ = last_popped_ >> shift_;
  heads_.resize(mask_ + 1);
  occupied_.resize((mask_ >> 6) + 1);
  occupied_words_.resize((mask_ >> 12) + 1);
  for (Event* event : events) put_back(event);
}

// Chooses the narrowest buckets that would have caught nearly the most recent delays.
// Reviews are at least size_ pushes apart, which pays for the rebuild.
void EventQueue::retune() {
  const std::uint64_t had_bits = std::bit_width(mask_);
  const std::uint64_t wanted_bits = std::clamp<std::uint64_t>(
      std::bit_width(size_) + spare_bucket_bits, fewest_bucket_bits, most_bucket_bits);
  const bool near_enough = wanted_bits <= had_bits && had_bits <= wanted_bits + 2;
  const std::uint64_t bucket_bits = near_enough ? had_bits : wanted_bits;

  std::array<std::uint64_t, 65> up_to_width{};
  std::inclusive_scan(delays_by_width_.begin(), delays_by_width_.end(), up_to_width.begin(),
                      std::plus{}, std::uint64_t{0});
  const auto caught = [&](std::uint64_t shift) {
    return up_to_width[shift + bucket_bits] - up_to_width[shift];
  };
  std::uint64_t best = 0;
  for (std::uint64_t shift = 0; shift + bucket_bits < 64; ++shift) {
    best = std::max(best, caught(shift));
  }
  std::uint64_t shift = 0;
  while (caught(shift) < best - best / 32) ++shift;

  if (best != 0 && (shift != shift_ || bucket_bits != had_bits)) resize(bucket_bits, shift);
  delays_by_width_ = {};
  next_review_ = arrivals_ + std::max<std::uint64_t>(size_, std::min(arrivals_, longest_review));
  plain_until_ = mask_ >= cached_buckets ? 0 : next_review_ - sampled_pushes;
}

}  // namespace derail::detail
