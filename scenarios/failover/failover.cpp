#include <derail/scenarios/failover/failover.hpp>
#include <derail/scenarios/failover/feeder.hpp>
#include <derail/scenarios/internal/parameters.hpp>

#include <algorithm>
#include <array>
#include <utility>

namespace derail::scenarios {
namespace routing {
namespace {

constexpr std::array event_types{router::TypeCode{0}, router::TypeCode{1}, router::TypeCode{2}};

/// What the computes emit.
struct Workload {
  std::size_t most_events;
  Duration gap;
  bool with_poison;
  std::uint32_t first_number;
  /// The first compute of c1 has so many events beyond those that it draws.
  std::size_t long_tail;
};

/// Events come from a small stock, so that two computes can begin with the same one.
void compute(Node& self, const Deployment* deployment, std::uint32_t source, Workload workload) {
  const auto [first, second, third] = event_types;
  const router::Payload a("a");
  const router::Payload b("b");
  const router::Payload undecodable;
  const std::array<Item, 7> stock{{{first, a},
                                   {first, b},
                                   {second, a},
                                   {second, b},
                                   {third, a},
                                   {third, b},
                                   {first, undecodable}}};
  const std::size_t decodable = stock.size() - 1;
  const std::size_t in_stock = workload.with_poison ? stock.size() : decodable;
  const std::shared_ptr<Feeder> feeder = deployment->feeder(self, source);
  for (const int id : self.operations("compute", workload.gap)) {
    std::vector<Item> items(1 + self.choose("more events", workload.most_events));
    for (Item& item : items) item = stock[self.choose("event", in_stock)];
    for (std::size_t added = 0; source == 0 && id == 0 && added < workload.long_tail; ++added) {
      items.push_back(stock[added % decodable]);
    }
    feeder->emit(workload.first_number + static_cast<std::uint32_t>(id), std::move(items));
  }
}

/// Draws how old the deployment is, how tight its limits are, and whether its disk can be damaged.
void draw_wear(World& world, Options& options) {
  constexpr std::uint64_t oldest_counter = std::uint64_t{1} << 62;
  options.first_tick = world.aged("first_tick", 0, oldest_counter, "the tick as the run begins");
  const auto old_claims = static_cast<std::size_t>(
      world.aged_size("old_claims", 4096, "the rows that a store on disk begins with"));
  options.old_claims = options.on_disk ? old_claims : 0;
  const std::uint64_t terms =
      world.aged("earlier_terms", 0, oldest_counter, "the terms that passed before the run");
  options.earlier_term = Term{std::max<std::uint64_t>(terms, options.old_claims)};
  options.largest_batch = static_cast<std::size_t>(
      world.knob("largest_batch", 2048, 1, "the most events that the store takes in one batch"));
  options.writes_between_deletions = static_cast<std::size_t>(
      world.knob("delete_after", static_cast<int>(options.writes_between_deletions), 1,
                 "the writes between deletions of superseded ones on disk"));
  options.damage = world.parameter("damage", {"none", "some"},
                                   "whether a store on disk can be damaged") == "some";
}

}  // namespace
}  // namespace routing

void failover(World& world, const FailoverParts& parts) {
  using namespace routing;
  Options options{
      .routers = draw_count(world, "routers", between(2, 4).allowing(1, 500), "how many routers"),
      .types = {event_types.begin(), event_types.end()},
      .policy = std::string(world.parameter(
          "policy", {{"manual", 2}, {"after_60min", 4}, {"threshold_hsm", 2}, "unknown"},
          "when a standby is promoted")),
      .on_disk = world.parameter("storage", {{"memory", 27}, "disk"},
                                 "whether the fenced store is SQLite on the disk") == "disk",
      .patience = world.parameter(
          "patience", between(100ms, 100ms).allowing(1ms, 1h).timeout().slow_above().slow_below(),
          "the silence after which a standby raises the alarm"),
      .tick_length = world.parameter("tick_length", between(10ms, 80ms).allowing(1us, 1h),
                                     "computes within one such span share a tick"),
      .tries = world.parameter("tries", between(2, 4).allowing(1, 100).slow_above(),
                               "the tries after which an undecodable event is parked"),
  };
  // p1 observes the first two types, p2 only the first, and so on round. A type may
  // have no observer, or be listed twice.
  const std::size_t projections = draw_count(
      world, "projections", between(1, 3).allowing(1, 100).slow_above(), "how many projections");
  const Interests interests{{event_types[0], event_types[1]},
                            {event_types[0]},
                            {event_types[2], event_types[0], event_types[2]}};
  for (std::size_t i = 0; i < projections; ++i) {
    options.observers.push_back(interests[i % interests.size()]);
  }
  const std::size_t computes =
      draw_count(world, "computes", between(1, 4).allowing(1, 500), "how many nodes run computes");
  const std::size_t most_events =
      draw_count(world, "batch", between(2, 4).allowing(1, 1000).slow_above(),
                 "the most events of one compute");
  const Duration gap =
      world.parameter("compute_gap", between(15ms, 15ms).allowing(1us, 24h).slow_below(),
                      "all nodes together run about one compute for each such span");
  const bool with_poison =
      world.parameter("poison", {{"none", 3}, "some"},
                      "whether computes emit events that cannot be decoded") == "some";
  draw_wear(world, options);
  const auto first_number = static_cast<std::uint32_t>(world.aged(
      "first_batch", 0, std::uint64_t{1} << 31, "the number of each source's first batch"));
  const int long_tail =
      world.aged_size("long_compute", 512, "the events that c1 adds to its first compute");
  const Workload workload{most_events, gap * static_cast<int>(computes), with_poison, first_number,
                          static_cast<std::size_t>(long_tail)};
  for (std::size_t number = 1; number <= computes; ++number) {
    options.sources.push_back(world.address(fmt::format("c{}", number)));
  }

  world.fault_phase(100ms, 2s);
  world.settle_within(20s + 200ms * long_tail);
  world.step_budget(100'000 * (options.routers + computes) + 1'000 * workload.long_tail);
  limit_latencies(world, 1h, 1h);
  limit_retries(world, "patience");
  limit_history(world, {"duration"}, "compute_gap", 2e6);
  limit_history(world, {"batch", "projections", "duration"}, "compute_gap", 20e6);
  const Deployment& deployment = deploy(world, options, parts);
  for (std::uint32_t source = 0; source < computes; ++source) {
    world.add_node(world.name_of(options.sources[source]), compute, &deployment, source, workload);
  }
}

}  // namespace derail::scenarios
