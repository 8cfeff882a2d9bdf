#include <derail/sim/isolation/internal/packet.hpp>
#include <derail/sim/search/score/internal/hunt.hpp>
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
                                 Progress& progress) {
  const Watchdog watchdog(bounds.limits);
  const Duration start = thread_cpu_time() - progress.cpu_time;
  std::optional<Failure> failure;
  while (!failure && progress.runs < bounds.seeds && progress.cpu_time < bounds.cpu_time) {
    const std::uint64_t seed = bounds.first_seed + progress.runs++;
    failure = run_seed(target.setup(), target.settings, *target.strategy, seed).failure;
    progress.cpu_time = thread_cpu_time() - start;
  }
  return failure;
}

// In a new process, from where `progress` stands. A failure is that of the last run counted.
std::optional<Failure> hunt_on(const Target& target, const HuntBounds& bounds, Progress& progress) {
  Child child([&](const Channel& parent) {
    parent.send(detail::packed(run_seeds(target, bounds, progress)));
  });
  const auto answer = child.channel().receive();
  return answer ? detail::Unpacker(*answer).take<std::optional<Failure>>()
                : detail::cause_of_death(child);
}

}  // namespace

Hunted hunt(const Target& target, const HuntBounds& bounds) {
  const Shared<Progress> progress;
  std::uint64_t runs_before = 0;
  auto failure = hunt_on(target, bounds, *progress);
  // What earlier runs leaked may have used the memory up, so the last one gets another chance.
  while (failure && failure->law == memory_law && progress->runs > runs_before + 1) {
    runs_before = --progress->runs;
    failure = hunt_on(target, bounds, *progress);
  }
  Hunted hunted{.runs = progress->runs, .cpu_time = progress->cpu_time};
  if (failure) hunted.sighting = {bounds.first_seed + hunted.runs - 1, *failure};
  return hunted;
}

}  // namespace derail
