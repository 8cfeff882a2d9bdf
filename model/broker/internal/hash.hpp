#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstdint>
#include <string_view>

namespace derail::broker::internal {

/// XXH3, which is stable across versions and platforms, so it may be stored.
inline std::uint64_t hash(std::string_view bytes) {
  return XXH3_64bits(bytes.data(), bytes.size());
}

}  // namespace derail::broker::internal
