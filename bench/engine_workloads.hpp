#pragma once

#include <cstdint>

// The sizes that derail and its peer share in the engine benchmarks.
namespace derail::bench {

inline constexpr int hold_nodes = 64;
inline constexpr std::int64_t hold_deliveries = 2'000'000;
inline constexpr std::int64_t pingpong_messages = 1'000'000;
inline constexpr int world_nodes = 5;
inline constexpr std::int64_t world_in_flight = 5;
inline constexpr std::int64_t world_deliveries = 1000;

}  // namespace derail::bench
