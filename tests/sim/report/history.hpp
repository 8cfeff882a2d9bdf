#pragma once

#include <derail/sim/campaign/results.hpp>
#include <derail/sim/report/internal/dashboard.hpp>

#include <chrono>
#include <string>
#include <utility>
#include <vector>

// Made-up campaigns and timings.
namespace derail::history {

inline std::chrono::sys_seconds start_of(int night) {
  using namespace std::chrono;
  return sys_days(2030y / January / 1) + days(night) + 2h;
}

inline campaign::ScenarioResults scenario(std::string name, const std::vector<std::string>& laws) {
  campaign::ScenarioResults results{.name = std::move(name),
                                    .totals = {.runs = 100, .active_runs = 100}};
  for (const std::string& law : laws) results.causes.push_back({.law = law, .count = 1});
  return results;
}

inline campaign::Results campaign_of(int night, std::vector<campaign::ScenarioResults> scenarios) {
  static int made = 0;
  const std::string name = std::to_string(++made);
  campaign::Results results{.build = name,
                            .started = start_of(night),
                            .finished = true,
                            .id = name,
                            .scenarios = std::move(scenarios)};
  judge(results);
  return results;
}

/// `spread` is a share of the median.
inline Timing timing(std::string name, double median, double spread = 0.01) {
  return {std::move(name), true, median, median * (1 - spread), median * (1 + spread),
          median * spread, 5};
}

inline BenchmarkRun timings_of(int night, std::vector<Timing> timings) {
  return {{.file = std::to_string(night), .time = start_of(night)}, std::move(timings)};
}

inline Dashboard dashboard_of(const std::vector<campaign::Results>& campaigns,
                              Measurements measurements = {}) {
  detail::Attachments attachments("index.html");
  return make_dashboard(campaigns, std::move(measurements), attachments);
}

}  // namespace derail::history
