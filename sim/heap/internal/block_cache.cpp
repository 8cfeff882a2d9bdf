#include <derail/sim/heap/internal/block_cache.hpp>

#include <malloc.h>

#include <utility>

namespace derail::detail {

void BlockCache::start() {
  constexpr std::size_t most_bytes_on_a_shelf = 1 << 20;
  stop();
  for (std::size_t place = 0; place < shelf_count; ++place) {
    shelves_[place].room = most_bytes_on_a_shelf / size_on(place);
  }
}

void BlockCache::stop() {
  for (Shelf& shelf : shelves_) {
    while (shelf.first != nullptr) std::free(std::exchange(shelf.first, shelf.first->next));
    shelf.room = 0;
  }
}

void BlockCache::give_back(void* block) {
  const std::size_t usable = malloc_usable_size(block);
  if (usable < smallest) return std::free(block);
  give_back(block, size_on((usable - smallest) / step));
}

}  // namespace derail::detail
