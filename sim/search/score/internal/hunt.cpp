#include <derail/sim/isolation/internal/packet.hpp>
#include <derail/sim/isolation/internal/usage.hpp>
#include <derail/sim/search/score/internal/hunt.hpp>
#include <derail/sim/search/score/internal/run_marker.hpp>
#include <derail/sim/shrink/internal/runner.hpp>

#include <ctime>

namespace derail {
namespace {

Duration thread_cpu_time() {
  timespec used{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return std::chrono::seconds(used.tv_sec) + Duration(used.tv_nsec);
}

struct Progress {
  std::uint64_t runs;
  Duration cpu_time;
};

std::optional<Failure> run_seeds(const Target& target, const HuntBounds& bounds,
                                 const RunMarker& marker, Progress& progress) {
  const Watchdog watchdog(bounds.limits);
  const Duration start = thread_cpu_time() - progress.cpu_time;
  std::optional<Failure> failure;
  Duration of_programs{};
  while (!failure && progress.runs < bounds.seeds && progress.cpu_time < bounds.cpu_time) {
    marker.begin(progress.runs);
    const std::uint64_t seed = bounds.first_seed + progress.runs++;
    RunResult run = run_seed(target.setup(), target.settings, *target.strategy, seed);
    if (bounds.on_run) bounds.on_run(run);
    failure = std::move(run.failure);
    if (run.system_calls > 0) of_programs = detail::usage_of(RUSAGE_CHILDREN).cpu;
    progress.cpu_time = thread_cpu_time() - start + of_programs;
  }
  return failure;
}

// A failure is that of the last run that `progress` counts.
std::optional<Failure> first_failure(const Target& target, const HuntBounds& bounds,
                                     Progress& progress) {
  while (true) {
    const RunMarker marker;
    Child child([&](const Channel& parent) {
      parent.send(detail::packed(run_seeds(target, bounds, marker, progress)));
    });
    if (const auto answer = child.channel().receive()) {
      return detail::Unpacker(*answer).take<std::optional<Failure>>();
    }
    const Death death = marker.death_of(child);
    if (death.killed) throw Killed();
    if (death.failure) return death.failure;
    progress.runs = death.run;
  }
}

}  // namespace

Hunted hunt(const Target& target, const HuntBounds& bounds) {
  const Shared<Progress> progress;
  const auto failure = first_failure(target, bounds, *progress);
  Hunted hunted{.runs = progress->runs, .cpu_time = progress->cpu_time};
  if (failure) hunted.sighting = {bounds.first_seed + hunted.runs - 1, *failure};
  return hunted;
}

}  // namespace derail
