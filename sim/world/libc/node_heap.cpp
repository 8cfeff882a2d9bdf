#include <derail/sim/world/libc/internal/libc.hpp>
#include <derail/sim/world/libc/node_heap.hpp>

#include <cstdlib>

// Each block is one of the real allocator's, so a sanitizer still guards its ends and its lifetime.
namespace derail::node_heap {
namespace {

void* owned_by_node(void* block) {
  detail::Libc* const libc = detail::Libc::of_node();
  if (libc != nullptr && block != nullptr) libc->own(block);
  return block;
}

/// Tells whether a node owned the block.
bool take_from_node(void* block) {
  detail::Libc* const libc = detail::Libc::of_run();
  return libc != nullptr && block != nullptr && libc->disown(block);
}

}  // namespace

void* malloc(std::size_t size) { return owned_by_node(std::malloc(size)); }

void* calloc(std::size_t count, std::size_t size) {
  return owned_by_node(std::calloc(count, size));
}

void* aligned_alloc(std::size_t alignment, std::size_t size) {
  return owned_by_node(std::aligned_alloc(alignment, size));
}

// A block from outside the nodes, such as a library's global table, stays there as it grows.
void* realloc(void* block, std::size_t size) {
  if (block != nullptr && !take_from_node(block)) return std::realloc(block, size);
  void* const moved = std::realloc(block, size);
  if (moved == nullptr && size != 0) owned_by_node(block);
  return owned_by_node(moved);
}

void free(void* block) {
  take_from_node(block);
  std::free(block);
}

}  // namespace derail::node_heap

void* derail_malloc(std::size_t size) { return derail::node_heap::malloc(size); }

void* derail_calloc(std::size_t count, std::size_t size) {
  return derail::node_heap::calloc(count, size);
}

void* derail_realloc(void* block, std::size_t size) {
  return derail::node_heap::realloc(block, size);
}

void* derail_aligned_alloc(std::size_t alignment, std::size_t size) {
  return derail::node_heap::aligned_alloc(alignment, size);
}

void derail_free(void* block) { derail::node_heap::free(block); }
