#include "sim/libc/runs.hpp"

#include <malloc.h>

#include <cstdlib>
#include <cstring>
#include <memory>

extern "C" [[gnu::weak]] std::size_t __sanitizer_get_current_allocated_bytes();

namespace derail::test {
namespace {

constexpr std::size_t large_block = 8 << 20;

std::size_t mebibytes_in_use() {
  const struct mallinfo2 heap = mallinfo2();
  const std::size_t bytes = __sanitizer_get_current_allocated_bytes != nullptr
                                ? __sanitizer_get_current_allocated_bytes()
                                : heap.uordblks + heap.hblkhd;
  return bytes >> 20;
}

TEST(NodeHeap, IsFreedByACrashAndByTheEndOfARun) {
  const std::size_t before = mebibytes_in_use();
  int lives = 0;
  const auto main = [&](Node&) {
    ++lives;
    EXPECT_LT(mebibytes_in_use(), before + 4);
    node_heap::malloc(large_block);
    node_heap::calloc(large_block, 1);
    node_heap::aligned_alloc(64, large_block);
    derail_realloc(derail_malloc(1), large_block);
    node_heap::free(node_heap::malloc(large_block));
    EXPECT_GT(mebibytes_in_use(), before + 28);
  };
  EXPECT_EQ(complaint_of(run_app(main, "at 1s restart app; at 2s restart app")), "");
  EXPECT_EQ(lives, 3);
  EXPECT_LT(mebibytes_in_use(), before + 4);
}

TEST(NodeHeap, OutlastsTheDestructorsOfItsNode) {
  std::string seen;
  const auto main = [&](Node& self) {
    const auto close = [&](char* text) {
      seen += text;
      node_heap::free(text);
    };
    const std::unique_ptr<char, decltype(close)> text(static_cast<char*>(node_heap::malloc(8)),
                                                      close);
    std::memcpy(text.get(), "open;", sizeof "open;");
    self.serve();
  };
  EXPECT_EQ(complaint_of(run_app(main, "at 1s restart app")), "");
  EXPECT_EQ(seen, "open;open;");
}

TEST(NodeHeap, LeavesABlockFromOutsideTheNodesAlone) {
  const std::size_t before = mebibytes_in_use();
  void* table = node_heap::malloc(1);
  in_app([&](Node&) {
    table = node_heap::realloc(table, large_block);
    node_heap::free(std::malloc(1));
  });
  EXPECT_GT(mebibytes_in_use(), before + 4);
  node_heap::free(table);
}

}  // namespace
}  // namespace derail::test
