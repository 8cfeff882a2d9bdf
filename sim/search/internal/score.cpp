#include <derail/sim/search/internal/hunt.hpp>
#include <derail/sim/search/internal/score.hpp>
#include <derail/sim/search/investigation.hpp>

#include <algorithm>
#include <chrono>
#include <vector>

namespace derail {
namespace {

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

double in_seconds(Duration time) { return std::chrono::duration<double>(time).count(); }

}  // namespace

SearchScore score_bug(const Target& target, const ScoreOptions& options) {
  Target sound = target;
  sound.bug.clear();
  SearchScore score;
  SearchScore::Cases cases;
  std::vector<double> cpu_seconds, runs, decisions, shrink_seconds;
  for (std::uint64_t trial = 0; trial < options.trials; ++trial) {
    const Hunted hunted =
        hunt(target, {.first_seed = options.first_seed + trial * ScoreOptions::seeds_a_trial,
                      .seeds = ScoreOptions::seeds_a_trial,
                      .cpu_time = options.cpu_time});
    cpu_seconds.push_back(in_seconds(hunted.sighting ? hunted.cpu_time : options.cpu_time));
    runs.push_back(static_cast<double>(hunted.runs));
    if (!hunted.sighting) continue;
    if (score.found++ == 0) score.law = hunted.sighting->failure.law;
    if (options.shrink_time == 0ns) continue;

    const auto start = std::chrono::steady_clock::now();
    const Case smallest = investigate(target, hunted.sighting->seed, hunted.sighting->failure,
                                      {.budget = options.shrink_time})
                              .smallest;
    shrink_seconds.push_back(in_seconds(std::chrono::steady_clock::now() - start));
    decisions.push_back(static_cast<double>(smallest.decisions.size()));
    cases.most_decisions = std::max<std::uint64_t>(cases.most_decisions, smallest.decisions.size());
    if (replay_isolated(sound, smallest).failure) ++cases.fail_without_bug;
  }
  score.median_cpu_seconds = median_of(cpu_seconds);
  score.median_runs = median_of(runs);
  if (!decisions.empty()) {
    cases.median_decisions = median_of(decisions);
    cases.median_seconds = median_of(shrink_seconds);
    score.cases = cases;
  }
  return score;
}

}  // namespace derail
