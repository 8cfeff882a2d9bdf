// `report-history NIGHTS` prints the dashboard of a made-up history, for the browser tests.

#include "sim/report/history.hpp"

#include <derail/sim/engine/dice.hpp>
#include <derail/sim/engine/text.hpp>

#include <fmt/format.h>

namespace {

using namespace derail;

/// `value`, give or take `percent`.
double about(Dice& dice, double value, int percent) {
  return value * (1 + static_cast<double>(dice.between(-100, 100) * percent) / 10'000);
}

campaign::ScenarioResults scenario_of(Dice& dice, const std::string& name, int night) {
  campaign::ScenarioResults results{.name = name};
  campaign::Totals& totals = results.totals;
  totals.runs = static_cast<std::uint64_t>(about(dice, 4e7 + 5e4 * night, 8));
  totals.active_runs = totals.runs;
  totals.events = totals.runs * 1900;
  totals.cpu = campaign::Seconds(about(dice, 9000, 2));
  totals.simulated = campaign::Seconds(static_cast<double>(totals.runs) * 2.5);
  std::uint64_t fired = totals.runs * 3;
  for (std::uint64_t& count : totals.faults.values) count = fired = fired * 2 / 3;
  for (int probe = 0; probe < 4 + night / 90; ++probe) {
    results.probes.push_back({fmt::format("probe {}", probe), dice.below(25)});
  }
  return results;
}

// `left` nights follow this one.
campaign::Results night_of(Dice& dice, int night, int left) {
  campaign::Results results = history::campaign_of(night, {});
  results.commit = fmt::format("{:012x}", dice.bits() >> 16);
  for (const char* name : {"broadcast", "failover", "outbox"}) {
    results.scenarios.push_back(scenario_of(dice, name, night));
  }
  const auto fail = [&](std::size_t scenario, const std::string& law, const char* label) {
    results.scenarios[scenario].causes.push_back(
        {.law = law,
         .label = label,
         .count = 1 + dice.below(900),
         .expected = "event 7 after event 6",
         .actual = "event 7 after event 5",
         .replay =
             fmt::format("derail replay {} --seed {}", results.scenarios[scenario].name, night)});
  };
  if (left == 0) fail(0, "delivery is causal", "event early");
  if (left < 9) fail(1, "each event is routed", "event skipped");
  if (left == 1 || left == 5) fail(2, "each row is published", "row lost");
  if (left > 20 && night % 30 < 4) fail(2, fmt::format("law {}", night / 30), "does not hold");
  judge(results);
  return results;
}

BenchmarkRun timings_of(Dice& dice, int night, int left) {
  BenchmarkRun run = history::timings_of(night, {});
  const auto add = [&](std::string name, double median) {
    run.timings.push_back(history::timing(std::move(name), about(dice, median, 2), 0.02));
  };
  for (const int size : {64, 1024, 65536}) {
    add(fmt::format("hold/derail/{}", size), 20 + size / 2000.0 - night / 60.0);
    add(fmt::format("hold/ns3/{}", size), 150 + size / 90.0);
  }
  add("pingpong/derail", 24);
  add("pingpong/ns3", 110);
  add("engine/store_calls", left == 0 ? 95 : 60);
  add("gate/reversed", left == 0 ? 2100 : 3300);
  return run;
}

ScoreRun score_of(Dice& dice, int night, const std::string& strategy, double cost) {
  ScoreRun score{{.file = strategy + std::to_string(night), .time = history::start_of(night)},
                 strategy};
  for (const char* bug : {"lost_ack", "stale_lease", "early_commit", "torn_cursor"}) {
    const double seconds = about(dice, cost *= 9, 20);
    score.bugs.push_back({bug, "failover", seconds > 9 ? 3U : 5U, 5, seconds, 4});
  }
  return score;
}

}  // namespace

int main(int argc, char** argv) {
  const auto nights = static_cast<int>(parse_integer(argc > 1 ? argv[1] : "").value_or(1));
  Dice dice(1, 0);
  std::vector<campaign::Results> campaigns;
  Measurements measurements;
  for (int night = 0; night < nights; ++night) {
    const int left = nights - 1 - night;
    campaigns.push_back(night_of(dice, night, left));
    measurements.benchmarks.push_back(timings_of(dice, night, left));
    if (left % 14 != 0) continue;
    measurements.scores.push_back(score_of(dice, night, "aimed", 3e-4));
    measurements.scores.push_back(score_of(dice, night, "uniform", 2e-3));
  }
  fmt::print("{}", history::dashboard_of(campaigns, measurements).html);
}
