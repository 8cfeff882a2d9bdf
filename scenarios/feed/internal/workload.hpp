#pragma once

#include <derail/scenarios/feed/internal/feed_system.hpp>

#include <cstddef>

namespace derail::scenarios {

struct FeedWorkload {
  std::size_t writers;
  std::size_t rows;
  std::size_t keys;
  Duration write_gap;
};

/// Adds the writers' nodes, which draw changes and give each to the part that sends it, and the
/// laws about the answers that they get.
void add_writers(World& world, const FeedSystem& system, Address host,
                 const FeedWorkload& workload);

}  // namespace derail::scenarios
