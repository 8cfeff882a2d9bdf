#pragma once

#include <cstddef>

/// An allocator for C libraries, which have no destructors to free their memory in a crash.
/// Whatever a node has allocated here and not freed goes once the node has crashed and its
/// destructors have run, or with the end of the run. Outside a node these are the C library's own
/// functions.
///
/// `free` and `realloc` also take a block from plain `malloc`, but not the other way round.
namespace derail::node_heap {

void* malloc(std::size_t size);
void* calloc(std::size_t count, std::size_t size);
void* realloc(void* block, std::size_t size);
void* aligned_alloc(std::size_t alignment, std::size_t size);
void free(void* block);

// These fit the hooks that pass a pointer of the user's first.

inline void* malloc(void* /*user*/, std::size_t size) { return malloc(size); }
inline void* calloc(void* /*user*/, std::size_t count, std::size_t size) {
  return calloc(count, size);
}
inline void* realloc(void* /*user*/, void* block, std::size_t size) { return realloc(block, size); }
inline void* aligned_alloc(void* /*user*/, std::size_t alignment, std::size_t size) {
  return aligned_alloc(alignment, size);
}
inline void free(void* /*user*/, void* block) { free(block); }

}  // namespace derail::node_heap

// These are for a library with no hooks, which is compiled with -Dmalloc=derail_malloc and so on.
extern "C" {
void* derail_malloc(std::size_t size);
void* derail_calloc(std::size_t count, std::size_t size);
void* derail_realloc(void* block, std::size_t size);
void* derail_aligned_alloc(std::size_t alignment, std::size_t size);
void derail_free(void* block);
}
