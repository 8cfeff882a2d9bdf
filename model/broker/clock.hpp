#pragma once

#include <chrono>
#include <cstdint>
#include <functional>

namespace derail::broker {

using Instant = std::chrono::sys_time<std::chrono::milliseconds>;

/// Tells the time. It may stand still or jump either way. A broker shared between threads calls
/// it from each of them.
using Clock = std::function<Instant()>;

/// This is the Clock of a real deployment.
inline Instant wall_clock() {
  return std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
}

/// Returns whether `now` is more than `limit` after `then`, with no overflow for any two instants.
inline bool has_passed(std::chrono::milliseconds limit, Instant then, Instant now) {
  const auto ticks = [](Instant at) {
    return static_cast<std::uint64_t>(at.time_since_epoch().count());
  };
  return now > then && ticks(now) - ticks(then) > static_cast<std::uint64_t>(limit.count());
}

}  // namespace derail::broker
