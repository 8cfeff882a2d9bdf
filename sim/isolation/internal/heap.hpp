#pragma once

#include <cstdint>

namespace derail::detail {

/// A fork repeats its parent's addresses. This leaves holes of many sizes for the next
/// allocations to fill, out of order. Each odd pattern is the mirror image of the one before, so
/// that two objects of one size change places.
/// It leaks, so it is for processes that are about to end.
void shuffle_heap(std::uint64_t pattern);

}  // namespace derail::detail
