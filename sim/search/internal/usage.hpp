#pragma once

#include <derail/sim/campaign/results.hpp>

#include <sys/resource.h>

// Clocks and meters of the real machine.
namespace derail::campaign {

inline Seconds wall_clock() { return std::chrono::steady_clock::now().time_since_epoch(); }

/// `who` is RUSAGE_SELF, or RUSAGE_CHILDREN for the processes that have been waited for.
inline Seconds cpu_used(int who) {
  rusage usage{};
  getrusage(who, &usage);
  return std::chrono::seconds(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
         std::chrono::microseconds(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);
}

inline Seconds cpu_used_with_children() {
  return cpu_used(RUSAGE_SELF) + cpu_used(RUSAGE_CHILDREN);
}

inline std::uint64_t peak_memory() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss * 1024;
}

}  // namespace derail::campaign
