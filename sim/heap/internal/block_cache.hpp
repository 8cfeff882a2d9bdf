#pragma once

#include <array>
#include <cstddef>
#include <cstdlib>
#include <new>

namespace derail::detail {

/// Keeps small freed blocks by size, in front of malloc. A run frees thousands as it ends and the
/// next asks for as many, while glibc keeps seven of each size at hand and merges the others.
/// Every block is one of malloc's, so `free` takes it too.
class BlockCache {
 public:
  /// Until this is called, it keeps nothing.
  void start();
  /// Frees what it has kept, and keeps nothing more.
  void stop();

  /// Gives null if there is no memory.
  [[nodiscard]] void* take(std::size_t size) {
    if (size > largest) return std::malloc(size);
    const std::size_t place = shelf_for(size);
    Shelf& shelf = shelves_[place];
    Block* const block = shelf.first;
    if (block == nullptr) return std::malloc(size_on(place));
    shelf.first = block->next;
    __builtin_prefetch(shelf.first);
    ++shelf.room;
    return block;
  }

  /// `size` is the one that `take` was given for this block.
  void give_back(void* block, std::size_t size) {
    if (size > largest || shelves_[shelf_for(size)].room == 0) return std::free(block);
    Shelf& shelf = shelves_[shelf_for(size)];
    shelf.first = new (block) Block{shelf.first};
    --shelf.room;
  }

  /// Does the same for a block whose size is not known.
  void give_back(void* block);

 private:
  struct Block {
    Block* next;
  };
  struct Shelf {
    Block* first = nullptr;
    std::size_t room = 0;
  };

  // The sizes are those that glibc rounds up to: 8, 24, 40 and so on.
  static constexpr std::size_t smallest = sizeof(Block), step = 16, shelf_count = 129;
  static constexpr std::size_t largest = smallest + (shelf_count - 1) * step;

  static std::size_t shelf_for(std::size_t size) { return (size + step - 1 - smallest) / step; }
  static std::size_t size_on(std::size_t shelf) { return smallest + shelf * step; }

  std::array<Shelf, shelf_count> shelves_{};
};

/// Only a program that links derail::heap starts one, and only on its main thread.
inline constinit thread_local BlockCache block_cache;

}  // namespace derail::detail
