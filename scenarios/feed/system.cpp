#include <derail/scenarios/feed/internal/stores.hpp>
#include <derail/scenarios/internal/parameters.hpp>

namespace derail::scenarios {
namespace {

FeedSystem draw_feed_system(World& world, const FeedParts& parts, Duration poison_lasts) {
  const auto time = [&](const char* name, ParameterRange<Duration> range, const char* help) {
    return std::chrono::ceil<std::chrono::milliseconds>(world.parameter(name, range, help));
  };
  const projector::FeedOptions first{
      .max_attempts = draw_count<std::uint32_t>(world, "max_attempts",
                                                between(1, 4).allowing(0, 100).slow_above(),
                                                "the failures in a row that make a dead letter"),
      .sweep_interval =
          time("sweep_interval", between(10ms, 100ms).allowing(0ms, 10min).slow_above(),
               "the least time between two sweeps")};
  projector::FeedOptions second = first;
  second.id = "peer";
  second.bit = projector::DeadLetterBit::peer;

  return {
      .parts = parts,
      .runtime = {.limit =
                      draw_count<std::uint32_t>(world, "limit", between(1, 6).allowing(1, 100'000),
                                                "the rows in one pass or sweep"),
                  .idle_sleep =
                      time("idle_sleep", between(10ms, 40ms).allowing(1ms, 1min).slow_above(),
                           "the shortest sleep of idle projectors"),
                  .prune_interval =
                      time("prune_interval", between(20ms, 400ms).allowing(0ms, 10min).slow_above(),
                           "the time between two prunes")},
      .projectors = {first, second},
      .poison_odds =
          draw_count<std::uint32_t>(world, "poison_odds", between(2, 16).allowing(2, 1'000'000'000),
                                    "one in so many changes is poison to a projector"),
      .poison_lasts = poison_lasts,
      .laws = FeedLaws(world),
      .truth = world.keep<FeedGroundTruth>(
          FeedGroundTruth{.ledgers = {laws::FeedLedger(first.id, first.bit),
                                      laws::FeedLedger(second.id, second.bit)}}),
  };
}

// Reading a whole feed is costly, so the ledgers are asked first.
Verdict check_feeds_settled(const FeedSystem& system) {
  const auto& ledgers = system.truth->ledgers;
  for (const laws::FeedLedger& ledger : ledgers) {
    if (Verdict drained = ledger.check_drained(); !drained.holds()) return drained;
  }
  for (const laws::FeedLedger& ledger : ledgers) {
    if (Verdict cleaned = ledger.check_cleaned_up(); !cleaned.holds()) return cleaned;
  }
  for (std::size_t feed = 0; feed < ledgers.size(); ++feed) {
    if (system.truth->converged[feed]) continue;
    const auto items = system.stores->items(feed);
    if (!items) {
      return broken("feed unreadable", system.projectors[feed].id + " can be read",
                    items.error().message);
    }
    if (Verdict latest = ledgers[feed].check_converged(*items); !latest.holds()) return latest;
    system.truth->converged[feed] = true;
  }
  return {};
}

}  // namespace

const FeedSystem& add_feed_system(World& world, const FeedParts& parts, std::optional<Disk> disk,
                                  Duration poison_lasts) {
  FeedSystem& system = *world.keep<FeedSystem>(draw_feed_system(world, parts, poison_lasts));
  limit_latencies(world, 1min, 10s);
  system.stores = disk ? feed_stores_on_disk(*disk, system) : feed_stores_in_memory(world, system);
  world.eventually("the feeds converge, and the hot store is cleaned up",
                   [&system] { return check_feeds_settled(system); });
  return system;
}

}  // namespace derail::scenarios
