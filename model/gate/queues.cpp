#include <derail/assert.hpp>
#include <derail/model/gate/queues.hpp>

#include <algorithm>
#include <functional>

namespace derail::gate::detail {
namespace {

template <class Entry>
void push_entry(std::vector<Entry>& heap, const Entry& entry) {
  heap.push_back(entry);
  std::push_heap(heap.begin(), heap.end(), std::greater{});
}

template <class Entry>
Entry pop_lowest(std::vector<Entry>& heap) {
  DERAIL_ASSERT(!heap.empty());
  const Entry lowest = heap.front();
  std::pop_heap(heap.begin(), heap.end(), std::greater{});
  heap.pop_back();
  return lowest;
}

}  // namespace

void ReadyQueue::push(const Stamp& stamp, SlotIndex slot) { push_entry(heap_, {stamp, slot}); }

SlotIndex ReadyQueue::pop() { return pop_lowest(heap_).slot; }

std::vector<SlotIndex> ReadyQueue::in_order() const {
  std::vector<SlotIndex> slots;
  slots.reserve(heap_.size());
  for (ReadyQueue rest = *this; !rest.empty();) slots.push_back(rest.pop());
  return slots;
}

void WaitIndex::add(const Marks& awaited, Waiter waiter) {
  for (const Mark& mark : awaited) push_entry(heaps_[mark.counter], {mark.level, waiter});
}

const std::vector<WaitIndex::Waiter>& WaitIndex::take(const Marks& reached) {
  taken_.clear();
  for (const Mark& mark : reached) {
    const auto found = heaps_.find(mark.counter);
    if (found == heaps_.end()) continue;
    std::vector<Entry>& heap = found->second;
    while (!heap.empty() && heap.front().level <= mark.level) {
      taken_.push_back(pop_lowest(heap).waiter);
    }
  }
  return taken_;
}

void WaitIndex::clear() {
  // Counters in use will be used again, so their heaps keep their memory.
  std::erase_if(heaps_, [](const auto& counter) { return counter.second.empty(); });
  for (auto& [counter, heap] : heaps_) heap.clear();
}

}  // namespace derail::gate::detail
