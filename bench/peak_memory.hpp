#pragma once

#include <benchmark/benchmark.h>
#include <malloc.h>

#include <fstream>
#include <string>

namespace derail::bench {

/// Reports as `peak_bytes` how far the process's memory rose while this lived.
class PeakMemory {
 public:
  explicit PeakMemory(benchmark::State& state) : state_(state) {
    malloc_trim(0);
    std::ofstream("/proc/self/clear_refs") << "5";  // Resets the peak.
    at_start_ = peak();
  }
  PeakMemory(const PeakMemory&) = delete;
  PeakMemory& operator=(const PeakMemory&) = delete;
  ~PeakMemory() { state_.counters["peak_bytes"] = peak() - at_start_; }

 private:
  static double peak() {
    std::ifstream status("/proc/self/status");
    for (std::string word; status >> word && word != "VmHWM:";) continue;
    double kibibytes = 0;
    status >> kibibytes;
    return kibibytes * 1024;
  }

  benchmark::State& state_;
  double at_start_ = 0;
};

}  // namespace derail::bench
