#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// The JSON files that Google Benchmark and `derail score` write, as plain values.
namespace derail {

/// When and of what a file's measurements were taken, as far as it says.
struct Provenance {
  std::string file;
  std::optional<std::chrono::sys_seconds> time;
  std::string commit;
};

/// One benchmark over its repetitions, in nanoseconds for each item or iteration.
struct Timing {
  std::string name;
  bool per_item = false;
  double median = 0;
  double low = 0, high = 0;  ///< The extremes; with aggregates only, one deviation either way.
  double deviation = 0;  ///< A standard deviation, estimated so that one outlier does not count.
  std::uint64_t repetitions = 1;
  std::optional<double> peak_bytes;  ///< The largest value of the counter of that name.
};

/// A benchmark that gave no timing.
struct Untimed {
  std::string name, why;
  bool errored = false;  ///< It reported an error, rather than being skipped or left out.
};

struct BenchmarkRun {
  Provenance from;
  std::vector<Timing> timings;
  std::vector<Untimed> untimed;
};

struct BugScore {
  std::string name;
  std::string scenario;
  std::uint64_t found = 0, trials = 0;
  std::optional<double> median_cpu_seconds, median_decisions;
};

struct ScoreRun {
  Provenance from;
  std::string strategy;
  std::vector<BugScore> bugs;
};

struct Measurements {
  std::vector<BenchmarkRun> benchmarks;
  std::vector<ScoreRun> scores;

  /// Adds a file of either kind. Throws InputError, naming the file and the cause.
  void read(const std::string& file);
};

}  // namespace derail
