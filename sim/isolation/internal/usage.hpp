#pragma once

#include <sys/resource.h>

#include <chrono>
#include <cstdint>

// Clocks and meters of the real machine.
namespace derail::detail {

inline std::chrono::nanoseconds wall_clock() {
  return std::chrono::steady_clock::now().time_since_epoch();
}

/// What a process has used so far.
struct Usage {
  std::chrono::microseconds cpu{};
  std::uint64_t peak_memory = 0;  ///< In bytes.

  static Usage of(const rusage& used) {
    return {std::chrono::seconds(used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
                std::chrono::microseconds(used.ru_utime.tv_usec + used.ru_stime.tv_usec),
            static_cast<std::uint64_t>(used.ru_maxrss) * 1024};
  }
};

/// `who` is RUSAGE_SELF, or RUSAGE_CHILDREN for the processes that have been waited for.
inline Usage usage_of(int who = RUSAGE_SELF) {
  rusage used{};
  getrusage(who, &used);
  return Usage::of(used);
}

/// That of this process, and of those that it has waited for.
inline std::chrono::microseconds cpu_time_with_children() {
  return usage_of().cpu + usage_of(RUSAGE_CHILDREN).cpu;
}

}  // namespace derail::detail
