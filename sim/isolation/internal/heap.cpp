#include <derail/sim/engine/dice.hpp>
#include <derail/sim/heap/internal/block_cache.hpp>
#include <derail/sim/isolation/internal/heap.hpp>

#include <malloc.h>

#include <algorithm>
#include <cstdlib>
#include <vector>

extern "C" [[gnu::weak]] void __sanitizer_purge_allocator();

namespace derail::detail {
namespace {

// Never freed.
void take_for_good(std::size_t size) {
  [[maybe_unused]] void* volatile const taken = std::malloc(size);
}

constexpr std::size_t size_step = 16;
constexpr std::size_t fewest_holes = 10;

struct Holes {
  std::size_t size;
  std::vector<void*> places;
};

// An allocator keeps small sizes apart, and gives a larger object the hole that fits it best.
std::vector<Holes> planned_holes() {
  constexpr std::size_t largest_small = 1024, largest = 32 << 10, bytes_per_size = 8192;
  std::vector<Holes> all;
  for (std::size_t size = size_step; size <= largest;
       size += size < largest_small ? size_step : size / 2) {
    all.push_back({size, std::vector<void*>(std::max(fewest_holes, bytes_per_size / size))});
  }
  return all;
}

// The holes that the heap already has would be used before the new ones.
void fill_own_holes(const std::vector<Holes>& all) {
  constexpr std::size_t most_bytes = std::size_t{8} << 20;
  for (const Holes& holes : all) {
    for (std::size_t i = 0; i < fewest_holes; ++i) take_for_good(holes.size);
  }
  const struct mallinfo2 heap = mallinfo2();
  const std::size_t unfilled = std::min(heap.fordblks - heap.keepcost, most_bytes);
  for (std::size_t filled = 0; filled < unfilled; filled += 2 * size_step) take_for_good(size_step);
}

}  // namespace

void shuffle_heap(std::uint64_t pattern) {
  block_cache.stop();
  const bool mirrored = pattern % 2 == 1;
  std::vector<Holes> all = planned_holes();
  fill_own_holes(all);
  for (std::size_t i = 0; i < all.size(); ++i) {
    Holes& holes = all[mirrored ? all.size() - 1 - i : i];
    for (void*& place : holes.places) {
      place = std::malloc(holes.size);
      take_for_good(holes.size);  // So that holes do not merge.
    }
  }
  Dice dice(hash_name("heap"), pattern / 2);
  for (auto& [size, places] : all) {
    std::ranges::sort(places, std::less{});
    if (mirrored) std::ranges::reverse(places);
    for (std::size_t i = 1; i < places.size(); ++i) std::swap(places[i], places[dice.below(i + 1)]);
    for (void* place : places) std::free(place);
  }
  if (__sanitizer_purge_allocator != nullptr) __sanitizer_purge_allocator();
}

}  // namespace derail::detail
