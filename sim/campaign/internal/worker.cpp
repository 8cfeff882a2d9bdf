#include <derail/sim/campaign/internal/worker.hpp>
#include <derail/sim/engine/hash.hpp>
#include <derail/sim/isolation/internal/packet.hpp>
#include <derail/sim/isolation/internal/usage.hpp>
#include <derail/sim/shrink/internal/repeat.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <concepts>
#include <set>
#include <tuple>

namespace derail::campaign {

using detail::packed;
using detail::Unpacker;
using detail::usage_of;
using detail::wall_clock;

namespace {

/// One seed in this many is run twice, to see that it repeats.
constexpr std::uint64_t rerun_one_in = 200;
/// A batch's sample is the longest of its first few runs: long enough to do something, and
/// seldom one of the rare giants.
constexpr std::uint64_t sampled_runs = 8;
constexpr std::uint64_t most_growth = 512 << 20;

void add_probes(Tally& tally, const std::vector<ProbeResult>& probes) {
  for (std::size_t i = 0; i < probes.size(); ++i) {
    // Runs nearly always declare the same probes in the same order.
    if (i < tally.probes.size() && tally.probes[i].name == probes[i].name) {
      tally.probes[i].runs += probes[i].reached ? 1 : 0;
    } else {
      count_probe(tally.probes, probes[i].name, probes[i].reached ? 1 : 0);
    }
  }
}

void add_failure(Tally& tally, FailureGroup group) {
  const auto same = std::ranges::find_if(tally.failures, [&](const FailureGroup& other) {
    return other.law == group.law && other.violation.cause == group.violation.cause;
  });
  if (same == tally.failures.end()) return tally.failures.push_back(std::move(group));
  group.count = ++same->count;
  if (group.events < same->events) *same = std::move(group);
}

void add_run(Tally& tally, std::uint64_t seed, RunResult run) {
  if (tally.totals.runs < sampled_runs && run.events >= tally.sample.events) {
    tally.sample = {seed, run.digest, run.events};
  }
  tally.totals += totals_of(run);
  add_probes(tally, run.probes);
  for (const std::string& call : run.missing_calls) count_probe(tally.missing_calls, call, 1);
  if (!run.failure) return;
  add_failure(tally, {.seed = seed,
                      .events = run.events,
                      .law = std::move(run.failure->law),
                      .violation = std::move(run.failure->violation)});
}

Failure unrepeated(std::uint64_t first, std::uint64_t second) {
  return detail::nondeterminism(fmt::format("the digest {:016x} again", first),
                                fmt::format("{:016x}, from a second run in one process", second));
}

using SeenCauses = std::set<std::tuple<std::size_t, std::string, std::string>>;

Tally run_batch(const Request& request, const Batch& batch, const std::atomic<bool>& stop,
                const RunMarker& marker, SeenCauses& seen, std::predicate auto has_grown) {
  const Target& target = request.targets[batch.target];
  const Setup& setup = target.setup();
  const Seconds end = wall_clock() + batch.time;
  const Watchdog watchdog(batch.limits);
  Tally tally;
  for (std::uint64_t at = batch.positions.begin; at < batch.positions.end; ++at) {
    marker.begin(at);
    const std::uint64_t seed = request.share.seed_at(at);
    RunResult run = run_seed(setup, target.settings, *target.strategy, seed);
    // Past the memory limit, a run would be blamed for what it leaked the first time.
    if (scramble(~seed) % rerun_one_in == 0 && !has_grown()) {
      const std::uint64_t again = run_seed(setup, target.settings, *target.strategy, seed).digest;
      if (again != run.digest) run.failure = unrepeated(run.digest, again);
    }
    // A new cause is reported at once, since a later run of the batch may never end.
    const bool is_new =
        run.failure &&
        seen.emplace(batch.target, run.failure->law, run.failure->violation.cause).second;
    add_run(tally, seed, std::move(run));
    if (is_new || stop || wall_clock() > end) break;
  }
  return tally;
}

void serve(const Channel& supervisor, const Request& request, const std::atomic<bool>& stop,
           const RunMarker& marker) {
  const std::uint64_t grown_at =
      usage_of().peak_memory + std::min(request.limits.memory / 2, most_growth);
  const auto has_grown = [&] { return usage_of().peak_memory > grown_at; };
  Seconds reported{};
  SeenCauses seen;
  while (const auto message = supervisor.receive()) {
    Tally tally =
        run_batch(request, Unpacker(*message).take<Batch>(), stop, marker, seen, has_grown);
    tally.totals.cpu = usage_of().cpu + usage_of(RUSAGE_CHILDREN).cpu - reported;
    reported += tally.totals.cpu;
    tally.has_grown = has_grown();
    supervisor.send(packed(tally));
  }
}

}  // namespace

Worker::Worker(const Request& request, const std::atomic<bool>& stop)
    : child_([&](const Channel& parent) { serve(parent, request, stop, marker_); }) {}

void Worker::begin(const Batch& batch) {
  marker_.expect(batch.positions.begin);
  child_.channel().send(packed(batch));
}

std::variant<Tally, Death> Worker::finish() {
  if (const auto message = child_.channel().receive()) return Unpacker(*message).take<Tally>();
  return marker_.death_of(child_);
}

}  // namespace derail::campaign
