#include <derail/sim/isolation/internal/usage.hpp>
#include <derail/sim/search/score/internal/hunt.hpp>
#include <derail/sim/search/score/internal/score.hpp>
#include <derail/sim/search/score/internal/statistics.hpp>
#include <derail/sim/shrink/investigation.hpp>

#include <algorithm>
#include <chrono>
#include <vector>

namespace derail {
namespace {

using detail::median;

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

    const Duration start = detail::cpu_time_with_children();
    const Case smallest = investigate(target, hunted.sighting->seed, hunted.sighting->failure,
                                      {.budget = options.shrink_time})
                              .smallest;
    shrink_seconds.push_back(in_seconds(detail::cpu_time_with_children() - start));
    decisions.push_back(static_cast<double>(smallest.decisions.size()));
    cases.most_decisions = std::max<std::uint64_t>(cases.most_decisions, smallest.decisions.size());
    if (!target.bug.empty() && replay_isolated(sound, smallest).failure) ++cases.fail_without_bug;
  }
  score.median_cpu_seconds = median(cpu_seconds);
  score.median_runs = median(runs);
  if (!decisions.empty()) {
    cases.median_decisions = median(decisions);
    cases.median_seconds = median(shrink_seconds);
    score.cases = cases;
  }
  return score;
}

}  // namespace derail
