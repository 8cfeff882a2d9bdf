#include <derail/sim/engine/dice.hpp>
#include <derail/sim/heap/internal/block_cache.hpp>
#include <derail/sim/isolation/internal/heap.hpp>

#include <gtest/gtest.h>
#include <malloc.h>

#include <set>
#include <vector>

namespace derail::detail {
namespace {

TEST(BlockCache, GivesAFreedBlockToTheNextOfItsSize) {
  BlockCache cache;
  cache.start();
  std::set<void*> freed;
  for (int i = 0; i < 100; ++i) freed.insert(cache.take(100));
  for (void* const block : freed) cache.give_back(block, 100);
  std::set<void*> taken;
  for (int i = 0; i < 100; ++i) taken.insert(cache.take(97));
  EXPECT_EQ(taken, freed);
  for (void* const block : taken) cache.give_back(block);
  cache.stop();
}

TEST(BlockCache, NeverGivesTooSmallABlockOrOneInUse) {
  BlockCache cache;
  cache.start();
  Dice dice(1);
  std::vector<std::pair<void*, std::size_t>> held(50);
  std::set<void*> in_use;
  for (int step = 0; step < 5000; ++step) {
    auto& [block, size] = held[dice.below(held.size())];
    if (in_use.erase(block) > 0) {
      dice.below(2) == 0 ? cache.give_back(block) : cache.give_back(block, size);
    }
    size = dice.below(dice.below(2) == 0 ? 64 : 2200);
    block = cache.take(size);
    ASSERT_GE(malloc_usable_size(block), size);
    ASSERT_TRUE(in_use.insert(block).second);
  }
  for (void* const block : in_use) cache.give_back(block);
  cache.stop();
}

// A cache would give blocks back in the order of their freeing, whatever the heap's pattern.
TEST(BlockCacheDeathTest, StopsWhenTheHeapIsShuffled) {
  const auto exit_with_whether_it_keeps = [] {
    block_cache.start();
    void* const kept = block_cache.take(40);
    block_cache.give_back(kept, 40);
    shuffle_heap(0);
    _exit(block_cache.take(40) == kept ? 1 : 0);
  };
  EXPECT_EXIT(exit_with_whether_it_keeps(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace derail::detail
