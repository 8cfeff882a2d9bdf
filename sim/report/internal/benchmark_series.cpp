#include <derail/sim/engine/text.hpp>
#include <derail/sim/report/internal/benchmark_series.hpp>
#include <derail/sim/search/score/internal/statistics.hpp>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

namespace derail::detail {
namespace {

constexpr std::size_t baseline_runs = 7;
constexpr std::size_t runs_to_show_drift = 3;
constexpr double least_noise = 0.05;
constexpr double unmeasured_noise = 0.10;
constexpr std::chrono::hours one_session(12);
constexpr std::string_view own_name = "derail";

// Medians throughout, so that one bad night neither hides a regression nor raises a false one.
std::optional<Change> compare(const Timing& now, std::span<const SeriesPoint> earlier) {
  std::vector<double> medians, spreads;
  for (const SeriesPoint& point : earlier.last(std::min(earlier.size(), baseline_runs))) {
    if (point.timing->per_item != now.per_item) continue;
    medians.push_back(point.timing->median);
    spreads.push_back(point.timing->deviation / point.timing->median);
  }
  if (medians.empty()) return std::nullopt;
  const double baseline = median(medians);
  const bool shows_drift = medians.size() >= runs_to_show_drift;
  const double between_runs = shows_drift ? 3 * robust_deviation(medians) / baseline : 0;
  const double within_runs = 2 * std::hypot(now.deviation / now.median, median(spreads));
  const double floor = shows_drift || now.repetitions > 1 ? least_noise : unmeasured_noise;
  return Change{now.median / baseline - 1, std::max({floor, between_runs, within_runs})};
}

// Files of one sitting, such as one for each benchmark program, are of one commit and are dated
// within hours.
bool in_session_of(std::span<const BenchmarkRun> runs, std::size_t run) {
  const Provenance& one = runs[run].from;
  const Provenance& latest = runs.back().from;
  if (!one.commit.empty() && !latest.commit.empty() && one.commit != latest.commit) return false;
  return run + 1 == runs.size() ||
         (one.time && latest.time && *latest.time - *one.time < one_session);
}

void pair_up(Series& own, Series& peer, std::string_view peer_name) {
  peer.is_peer = true;
  PeerRatios ratios{std::string(peer_name)};
  for (const SeriesPoint& point : own.points) {
    const auto same = std::ranges::lower_bound(peer.points, point.run, {}, &SeriesPoint::run);
    if (same == peer.points.end() || same->run != point.run) continue;
    if (same->timing->per_item != point.timing->per_item) continue;
    ratios.by_run.emplace_back(point.run, same->timing->median / point.timing->median);
  }
  if (!ratios.by_run.empty()) own.peers.push_back(std::move(ratios));
}

}  // namespace

bool Series::regressed() const {
  const auto& change = points.back().change;
  return current && !is_peer && change && change->is_regression();
}

std::vector<Series> series_of(std::span<const BenchmarkRun> runs) {
  std::vector<Series> all;
  std::map<std::string, std::size_t, std::less<>> by_name;
  for (std::size_t run = 0; run < runs.size(); ++run) {
    for (const Timing& timing : runs[run].timings) {
      const auto [entry, added] = by_name.try_emplace(timing.name, all.size());
      Series& series = added ? all.emplace_back(Series{timing.name}) : all[entry->second];
      series.points.push_back({run, &timing, compare(timing, series.points)});
      series.current = in_session_of(runs, run);
    }
    for (const Untimed& untimed : runs[run].untimed) {
      if (by_name.contains(untimed.name)) all[by_name[untimed.name]].current = false;
    }
  }
  for (Series& series : all) {
    std::vector<std::string_view> parts = split(series.name, "/");
    for (std::string_view& part : parts) {
      const std::string_view peer = std::exchange(part, own_name);
      const auto own = peer == own_name ? by_name.end() : by_name.find(joined(parts, "/"));
      if (own != by_name.end()) pair_up(all[own->second], series, peer);
      part = peer;
    }
  }
  return all;
}

std::vector<Untimed> untimed_in(std::span<const BenchmarkRun> runs,
                                std::span<const Series> series) {
  if (runs.empty()) return {};
  std::size_t first = runs.size() - 1;
  while (first > 0 && in_session_of(runs, first - 1)) --first;
  std::vector<Untimed> all;
  for (const BenchmarkRun& run : runs.subspan(first)) {
    for (const Timing& timing : run.timings) {
      std::erase_if(all, [&](const Untimed& earlier) { return earlier.name == timing.name; });
    }
    all.insert(all.end(), run.untimed.begin(), run.untimed.end());
  }
  if (runs.back().timings.empty() && runs.back().untimed.empty()) {
    all.push_back({runs.back().from.file, "it holds no timing"});
  }
  for (const Series& one : series) {
    const std::size_t last = one.points.back().run;
    const bool dropped = !one.is_peer && last < first && in_session_of(runs.first(first), last);
    if (dropped && std::ranges::count(all, one.name, &Untimed::name) == 0) {
      all.push_back({one.name, "it was timed last time, and is missing now"});
    }
  }
  return all;
}

}  // namespace derail::detail
