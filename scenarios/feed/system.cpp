#include <derail/scenarios/feed/internal/stores.hpp>
#include <derail/scenarios/internal/parameters.hpp>

#include <algorithm>
#include <limits>
#include <string_view>

namespace derail::scenarios {
namespace {

FeedSettings draw_projectors(World& world, Duration poison_lasts) {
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
  };
}

// SQLite takes one write at a time.
void draw_overlap(World& world, bool on_disk, FeedSettings& settings) {
  const bool overlap =
      world.parameter("commits", {{"serial", 2}, "overlapping"},
                      "whether writes to a hot store in memory overlap") == "overlapping";
  const int connections = world.knob("connections", 8, 1, "the most writes that are open at once");
  settings.hole_timeout = world.parameter(
      "hole_timeout", between(20ms, 200ms).allowing(0ms, 10min).timeout().slow_above(),
      "how long a projector waits at a hole before it aborts that write");
  settings.writes_overlap = overlap && !on_disk;
  if (settings.writes_overlap) settings.connections = connections;
}

void draw_size_limit(World& world, const FeedReach& reach, bool on_disk, FeedSettings& settings) {
  constexpr std::string_view help = "what a store refuses as too large";
  const std::uint32_t pages = reach.large_pages ? 1 : 0;
  const std::string_view limited =
      reach.large_values
          ? world.parameter("too_large", {{"nothing", 9}, "writes", "applies", {"pages", pages}},
                            help)
          : world.parameter("too_large", {{"nothing", 9}, "pages"}, help);
  if (limited == "writes") settings.too_large = TooLarge::writes;
  if (limited == "applies") settings.too_large = TooLarge::applies;
  if (limited == "pages" && reach.large_pages && !on_disk) settings.too_large = TooLarge::pages;
  settings.largest_page = static_cast<std::size_t>(
      world.knob("largest_page", 4, 1, "the most rows in one read, if pages can be too large"));
}

void draw_damage(World& world, const FeedParts& parts, bool on_disk, FeedSettings& settings) {
  const auto is = []<class Function>(const std::function<Function>& part, Function* ours) {
    Function* const* const held = part.template target<Function*>();
    return held != nullptr && *held == ours;
  };
  const bool detected =
      parts.stores_detect_damage || (is(parts.open_hot_store, FeedParts::our_hot_store) &&
                                     is(parts.open_feed, FeedParts::our_feed));
  const bool wanted =
      world.parameter("hot_damage", {"off", {"on", detected ? 3U : 0U}},
                      "whether the files of the hot store and the feeds come to harm") == "on";
  settings.damage = wanted && on_disk;
}

void draw_age(World& world, int most_old_rows, bool on_disk, FeedSettings& settings) {
  using OldRows = FeedSettings::OldRows;
  // On a disk each old row costs three transactions.
  constexpr int fewer_on_disk = 16;
  settings.first_change = projector::ChangeSeq{
      world.aged("first_change", 1, std::uint64_t{1} << 62, "the number of the first write")};
  const int old_rows = world.aged_size(
      "old_rows", most_old_rows, "the rows that the hot store starts with; a sixteenth on a disk");
  const std::string_view state =
      world.parameter("old_rows_are", {"consumed", "pending", "dead_letters"},
                      "how far the projectors have got with those");
  const auto limit = static_cast<std::size_t>(
      world.knob("backlog_limit", 256, 16, "the least `limit` of a run that has old rows"));

  settings.old_rows = on_disk ? (old_rows + fewer_on_disk - 1) / fewer_on_disk : old_rows;
  if (state == "pending") settings.old_rows_are = OldRows::pending;
  if (state == "dead_letters") settings.old_rows_are = OldRows::dead_letters;
  if (old_rows > 0) settings.runtime.limit = std::max(settings.runtime.limit, limit);
}

FeedGroundTruth truth_of_empty_stores(const FeedSettings& settings) {
  const std::size_t largest = settings.too_large == TooLarge::applies
                                  ? largest_feed_value
                                  : std::numeric_limits<std::size_t>::max();
  const auto& [first, second] = settings.projectors;
  return {.ledger = laws::HotStoreLedger({laws::FeedLedger(first.id, first.bit, largest),
                                          laws::FeedLedger(second.id, second.bit, largest)}),
          .cursors = {laws::SavedCursor(first.id), laws::SavedCursor(second.id)}};
}

// Reading a whole store is costly, so the ledgers are asked first.
Verdict check_feeds_settled(const FeedSystem& system) {
  const auto& ledgers = system.truth->ledger.feeds();
  for (const laws::FeedLedger& ledger : ledgers) {
    if (Verdict drained = ledger.check_drained(); !drained.holds()) return drained;
  }
  for (const laws::FeedLedger& ledger : ledgers) {
    if (Verdict cleaned = ledger.check_cleaned_up(); !cleaned.holds()) return cleaned;
  }
  bool changed = false;
  for (std::size_t feed = 0; feed < ledgers.size(); ++feed) {
    if (system.truth->converged[feed]) continue;
    if (Verdict latest = system.stores->check_converged(feed); !latest.holds()) return latest;
    system.truth->converged[feed] = changed = true;
  }
  if (changed) system.stores->audit_at_rest();
  return {};
}

}  // namespace

const FeedSystem& add_feed_system(World& world, const FeedParts& parts, std::optional<Disk> disk,
                                  Duration poison_lasts, const FeedReach& reach) {
  const bool on_disk = disk.has_value();
  FeedSettings settings = draw_projectors(world, poison_lasts);
  if (reach.overlapping_writes) draw_overlap(world, on_disk, settings);
  if (reach.large_values || reach.large_pages) draw_size_limit(world, reach, on_disk, settings);
  if (reach.damage) draw_damage(world, parts, on_disk, settings);
  if (reach.most_old_rows > 0) draw_age(world, reach.most_old_rows, on_disk, settings);

  FeedSystem& system = *world.keep<FeedSystem>(
      FeedSystem{.world = &world,
                 .parts = parts,
                 .settings = settings,
                 .laws = FeedLaws(world, reach),
                 .truth = world.keep<FeedGroundTruth>(truth_of_empty_stores(settings))});
  limit_latencies(world, 1min, 10s);
  system.stores =
      disk ? feed_stores_on_disk(world, *disk, system) : feed_stores_in_memory(world, system);
  world.eventually("the feeds converge, and the hot store is cleaned up",
                   [&system] { return check_feeds_settled(system); });
  return system;
}

const FeedSettings& settings_of(const FeedSystem& system) { return system.settings; }

const FeedParts& parts_of(const FeedSystem& system) { return system.parts; }

FeedConnections connect_stores(Node& self, const FeedSystem& system) {
  return system.stores->connect(self);
}

}  // namespace derail::scenarios
