#include <derail/sim/search/internal/hunt.hpp>
#include <derail/sim/search/internal/packet.hpp>
#include <derail/sim/search/internal/runner.hpp>

#include <ctime>

namespace derail {
namespace {

Duration thread_cpu_time() {
  timespec used{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return std::chrono::seconds(used.tv_sec) + Duration(used.tv_nsec);
}

}  // namespace

Hunted hunt(const Target& target, const HuntBounds& bounds) {
  struct Progress {
    std::uint64_t runs;
    Duration cpu_time;
  };
  const Shared<Progress> progress;
  Child child([&](const Channel& parent) {
    const Watchdog watchdog(bounds.limits);
    const Duration start = thread_cpu_time();
    std::optional<Failure> failure;
    while (!failure && progress->runs < bounds.seeds && progress->cpu_time < bounds.cpu_time) {
      const std::uint64_t seed = bounds.first_seed + progress->runs++;
      failure = run_seed(target.setup(), target.settings, *target.strategy, seed).failure;
      progress->cpu_time = thread_cpu_time() - start;
    }
    parent.send(detail::packed(failure));
  });
  const auto answer = child.channel().receive();
  const auto failure = answer ? detail::Unpacker(*answer).take<std::optional<Failure>>()
                              : detail::cause_of_death(child);
  Hunted hunted{.runs = progress->runs, .cpu_time = progress->cpu_time};
  if (failure) hunted.sighting = {bounds.first_seed + hunted.runs - 1, *failure};
  return hunted;
}

}  // namespace derail
