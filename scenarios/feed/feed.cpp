#include <derail/scenarios/feed/feed.hpp>
#include <derail/scenarios/feed/internal/indexing.hpp>
#include <derail/scenarios/feed/internal/workload.hpp>
#include <derail/scenarios/internal/parameters.hpp>

namespace derail::scenarios {

void feed(World& world, const FeedParts& parts) {
  const bool on_disk = world.parameter("storage", {{"memory", 32}, "disk"},
                                       "whether the stores are SQLite on the disk") == "disk";
  const FeedWorkload workload{
      .writers = draw_count(world, "writers", between(1, 4).allowing(1, 1000), "how many writers"),
      .rows = draw_count(world, "rows", between(2, 8).allowing(1, 1'000'000),
                         "the rows that writers change"),
      .keys = draw_count(world, "keys", between(1, 4).allowing(1, 1'000'000),
                         "the keys that those rows share"),
      .write_gap = world.parameter("write_gap", between(20ms, 20ms).allowing(1us, 24h).slow_below(),
                                   "a writer makes at most one change for each such span")};

  const FeedSystem& system = add_feed_system(
      world, parts, on_disk ? std::optional(world.disk("host")) : std::nullopt, Duration::max(),
      {.overlapping_writes = true,
       .large_values = true,
       .large_pages = true,
       .damage = true,
       .most_old_rows = 16'384});
  const Address host = parts.add_host(world, "host", &system);
  world.role("the host", [host] { return host; });
  add_writers(world, system, host, workload);
  add_indexer(world, system);

  const auto old_rows = static_cast<std::size_t>(system.settings.old_rows);
  world.fault_phase(100ms, 3s);
  // Each jump back of the host's clock holds up its sweeps by as much. Idle sweeps are minutes
  // apart, and may all be spent on rows that are too large.
  world.settle_within(system.settings.too_large == TooLarge::applies ? 8h : 6h);
  world.step_budget(200'000 * workload.writers + 200 * old_rows);
  limit_history(world, {"writers", "duration"}, "write_gap", 2e6);
}

}  // namespace derail::scenarios
