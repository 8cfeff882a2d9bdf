#include <derail/sim/campaign/internal/worker.hpp>
#include <derail/sim/engine/hash.hpp>
#include <derail/sim/isolation/internal/packet.hpp>
#include <derail/sim/isolation/internal/usage.hpp>
#include <derail/sim/shrink/internal/repeat.hpp>
#include <derail/sim/world/settings/outline.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <concepts>

namespace derail::campaign {

using detail::packed;
using detail::Unpacker;
using detail::usage_of;
using detail::wall_clock;

void fields(auto& archive, ProbeCount& probe) { archive(probe.name, probe.runs); }

void fields(auto& archive, Sighting& seen) {
  archive(seen.count, seen.seed, seen.events, seen.law, seen.violation.cause,
          seen.violation.expected, seen.violation.actual);
}

void fields(auto& archive, Tally& tally) {
  archive(tally.totals, tally.probes, tally.sightings, tally.sample, tally.worn_out);
}

namespace {

/// One seed in this many is run twice, to see that it repeats.
constexpr std::uint64_t rerun_one_in = 200;
/// A batch's sample is the longest of its first few runs: long enough to do something, and
/// seldom one of the rare giants.
constexpr std::uint64_t sampled_runs = 8;
/// Labels with ids in them would make a batch's list of causes, and each look-up in it, long.
constexpr std::size_t most_sightings = 64;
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

void add_sighting(Tally& tally, Sighting sighting) {
  const auto same = std::ranges::find_if(tally.sightings, [&](const Sighting& other) {
    return other.law == sighting.law && other.violation.cause == sighting.violation.cause;
  });
  if (same == tally.sightings.end()) return tally.sightings.push_back(std::move(sighting));
  sighting.count = ++same->count;
  if (sighting.events < same->events) *same = std::move(sighting);
}

void add_run(Tally& tally, std::uint64_t seed, RunResult run) {
  if (tally.totals.runs < sampled_runs && run.events >= tally.sample.events) {
    tally.sample = {seed, run.digest, run.events};
  }
  tally.totals += {.runs = 1,
                   .events = run.events,
                   .digest = run.digest,
                   .simulated = run.simulated,
                   .faults = run.faults};
  add_probes(tally, run.probes);
  if (!run.failure) return;
  add_sighting(tally, {.seed = seed,
                       .events = run.events,
                       .law = std::move(run.failure->law),
                       .violation = std::move(run.failure->violation)});
}

Failure unrepeated(std::uint64_t first, std::uint64_t second) {
  return detail::nondeterminism(fmt::format("the digest {:016x} again", first),
                                fmt::format("{:016x}, from a second run in one process", second));
}

Tally run_batch(const Request& request, const Batch& batch, const std::atomic<bool>& stop,
                std::atomic<std::uint64_t>& position, std::predicate auto worn_out) {
  const Target& target = request.targets[batch.target];
  const Setup& setup = target.setup();
  const Seconds end = wall_clock() + batch.time;
  const Watchdog watchdog(batch.limits);
  Tally tally;
  for (std::uint64_t at = batch.positions.begin; at < batch.positions.end; ++at) {
    position.store(at, std::memory_order_relaxed);
    const std::uint64_t seed = request.share.seed_at(at);
    RunResult run = run_seed(setup, target.settings, *target.strategy, seed);
    // Past the memory limit, a run would be blamed for what it leaked the first time.
    if (scramble(~seed) % rerun_one_in == 0 && !worn_out()) {
      const std::uint64_t again = run_seed(setup, target.settings, *target.strategy, seed).digest;
      if (again != run.digest) run.failure = unrepeated(run.digest, again);
    }
    add_run(tally, seed, std::move(run));
    const std::size_t enough_sightings = request.fail_fast ? 1 : most_sightings;
    if (tally.sightings.size() >= enough_sightings || stop || wall_clock() > end) break;
  }
  return tally;
}

void serve(const Channel& supervisor, const Request& request, const std::atomic<bool>& stop,
           std::atomic<std::uint64_t>& position) {
  const std::uint64_t worn_out_at =
      usage_of().peak_memory + std::min(request.limits.memory / 2, most_growth);
  const auto worn_out = [&] { return usage_of().peak_memory > worn_out_at; };
  Seconds reported{};
  while (const auto message = supervisor.receive()) {
    Tally tally = run_batch(request, Unpacker(*message).take<Batch>(), stop, position, worn_out);
    tally.totals.cpu = usage_of().cpu - reported;
    reported += tally.totals.cpu;
    tally.worn_out = worn_out();
    supervisor.send(packed(tally));
  }
}

}  // namespace

Worker::Worker(const Request& request, const std::atomic<bool>& stop)
    : child_([&](const Channel& parent) { serve(parent, request, stop, whereabouts_->position); }) {
}

void Worker::begin(const Batch& batch) {
  whereabouts_->position = first_position_ = batch.positions.begin;
  ++batches_;
  child_.channel().send(packed(batch));
}

std::variant<Tally, Death> Worker::finish() {
  if (const auto message = child_.channel().receive()) return Unpacker(*message).take<Tally>();
  Ending ending = child_.wait();
  const std::uint64_t position = whereabouts_->position;
  return Death{position, std::move(ending.failure), batches_ == 1 && position == first_position_};
}

std::vector<std::vector<std::string>> declared_probes(const Request& request) {
  Child child([&](const Channel& parent) {
    const Watchdog watchdog(request.limits);
    for (const Target& target : request.targets) {
      parent.send(packed(outline(target.setup(), target.settings).probes));
    }
  });
  std::vector<std::vector<std::string>> probes;
  while (const auto message = child.channel().receive()) {
    probes.push_back(Unpacker(*message).take<std::vector<std::string>>());
  }
  child.wait();
  probes.resize(request.targets.size());
  return probes;
}

}  // namespace derail::campaign
