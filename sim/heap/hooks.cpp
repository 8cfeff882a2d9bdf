// The library derail::heap, which gives `new` and SQLite their memory from a BlockCache.

#include <derail/sim/heap/internal/block_cache.hpp>

#include <sqlite3.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <new>

// A sanitizer must see each block come and go.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define DERAIL_SANITIZED
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define DERAIL_SANITIZED
#endif
#endif

#ifndef DERAIL_SANITIZED

using derail::detail::block_cache;

void* operator new(std::size_t size) {
  for (;;) {
    if (void* const block = block_cache.take(size)) [[likely]]
      return block;
    const std::new_handler make_room = std::get_new_handler();
    if (make_room == nullptr) throw std::bad_alloc();
    make_room();
  }
}

void operator delete(void* block) noexcept { block_cache.give_back(block); }

void operator delete(void* block, std::size_t size) noexcept {
  if (block != nullptr) block_cache.give_back(block, size);
}

namespace {

/// SQLite asks for the size of a block, so that comes just before it.
using SqliteSize = std::int64_t;

int size_for_sqlite(void* bytes) { return static_cast<int>(static_cast<SqliteSize*>(bytes)[-1]); }

void* take_for_sqlite(int size) {
  void* const block = block_cache.take(sizeof(SqliteSize) + size);
  return block == nullptr ? nullptr : new (block) SqliteSize(size) + 1;
}

void give_back_for_sqlite(void* bytes) {
  block_cache.give_back(static_cast<SqliteSize*>(bytes) - 1,
                        sizeof(SqliteSize) + size_for_sqlite(bytes));
}

void* resize_for_sqlite(void* bytes, int size) {
  void* const moved = take_for_sqlite(size);
  if (moved == nullptr) return nullptr;
  std::memcpy(moved, bytes, std::min(size, size_for_sqlite(bytes)));
  give_back_for_sqlite(bytes);
  return moved;
}

// SQLite refuses both settings once it is in use, and then goes on as it was. Its count of memory
// would take a lock for each block.
[[maybe_unused]] const bool started = [] {
  block_cache.start();
  sqlite3_mem_methods methods{.xMalloc = take_for_sqlite,
                              .xFree = give_back_for_sqlite,
                              .xRealloc = resize_for_sqlite,
                              .xSize = size_for_sqlite,
                              .xRoundup = [](int size) { return (size + 7) & ~7; },
                              .xInit = [](void*) { return SQLITE_OK; },
                              .xShutdown = [](void*) {}};
  sqlite3_config(SQLITE_CONFIG_MALLOC, &methods);
  sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  return true;
}();

}  // namespace

#endif
