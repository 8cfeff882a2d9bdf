#pragma once

#include <derail/sim/report/internal/measurements.hpp>

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace derail::detail {

/// A timing against those before it. Both are shares: 0.1 is 10%.
struct Change {
  double slower = 0;
  double noise = 0;

  [[nodiscard]] bool is_regression() const { return slower > noise; }
};

struct SeriesPoint {
  std::size_t run = 0;  ///< Its index among the runs.
  const Timing* timing = nullptr;
  std::optional<Change> change;
};

/// How many times longer a peer took, in the runs that timed both.
struct PeerRatios {
  std::string peer;
  std::vector<std::pair<std::size_t, double>> by_run;
};

/// One benchmark over time.
struct Series {
  std::string name;
  std::vector<SeriesPoint> points;
  std::vector<PeerRatios> peers;
  bool is_peer = false;  ///< It times someone else's code, as hold/ns3/64 beside hold/derail/64.
  /// It was timed in the latest run, or hours before on the same commit, and has not failed since.
  bool current = false;

  [[nodiscard]] bool regressed() const;
};

/// `runs` are in order, and must outlive the result.
std::vector<Series> series_of(std::span<const BenchmarkRun> runs);

/// The benchmarks that the latest runs should have timed, and did not: those that failed or were
/// skipped, and our own that the runs before them had. A latest run with none at all is named too.
std::vector<Untimed> untimed_in(std::span<const BenchmarkRun> runs, std::span<const Series> series);

}  // namespace derail::detail
