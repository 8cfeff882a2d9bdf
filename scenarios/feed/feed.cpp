#include <derail/scenarios/feed/feed.hpp>
#include <derail/scenarios/feed/internal/writers.hpp>
#include <derail/scenarios/internal/parameters.hpp>

namespace derail::scenarios {

void feed(World& world, const FeedParts& parts) {
  const bool on_disk = world.parameter("storage", {{"memory", 80}, "disk"},
                                       "whether the stores are SQLite on the disk") == "disk";
  const std::size_t writers =
      draw_count(world, "writers", between(1, 4).allowing(1, 1000), "how many writers");
  const FeedWorkload workload{
      .rows = draw_count(world, "rows", between(2, 8).allowing(1, 1'000'000),
                         "the rows that writers change"),
      .keys = draw_count(world, "keys", between(1, 4).allowing(1, 1'000'000),
                         "the keys that those rows share"),
      .write_gap = world.parameter("write_gap", between(20ms, 20ms).allowing(1us, 24h).slow_below(),
                                   "a writer makes at most one change for each such span"),
      .waiting = world.keep<FeedWorkload::Writers>()};

  world.fault_phase(100ms, 3s);
  // Each jump back of the host's clock holds up its sweeps by as much.
  world.settle_within(6h);
  world.step_budget(200'000 * writers);
  limit_history(world, {"writers", "duration"}, "write_gap", 2e6);

  const FeedSystem& system =
      add_feed_system(world, parts, on_disk ? std::optional(world.disk("host")) : std::nullopt);
  const Address host = world.add_node<FeedServer>("host", &system);
  for (std::size_t number = 1; number <= writers; ++number) {
    world.add_node(fmt::format("w{}", number), write_rows, host, workload);
  }

  const auto waiting_writer = [waiting = workload.waiting]() -> std::optional<Address> {
    if (waiting->empty()) return std::nullopt;
    return *waiting->begin();
  };
  world.role("the host", [host] { return host; });
  world.role("a waiting writer", waiting_writer);
  world.eventually("every write is acknowledged", [&world, waiting_writer]() -> Verdict {
    const std::optional<Address> writer = waiting_writer();
    if (!writer) return {};
    return broken("write never acknowledged",
                  fmt::format("{} gets an answer", world.name_of(*writer)), "it still waits");
  });
}

}  // namespace derail::scenarios
