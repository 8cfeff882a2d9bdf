#include <derail/scenarios/feed/system.hpp>
#include <derail/scenarios/internal/parameters.hpp>
#include <derail/scenarios/pipeline/internal/final_state.hpp>
#include <derail/scenarios/pipeline/internal/watched_hops.hpp>
#include <derail/scenarios/pipeline/pipeline.hpp>

namespace derail::scenarios {
namespace piping {
namespace {

void add_routers(World& world, const PipelineParts& parts, bool on_disk,
                 const BrokerService& service) {
  routing::Options options{
      .observers = {{entry_code}, {entry_code}},
      .types = {entry_code},
      .policy = std::string(world.parameter("policy", {"manual", "after_60min", "threshold_hsm"},
                                            "when the standby is promoted")),
      .on_disk = on_disk,
      .patience = world.parameter(
          "patience", between(60ms, 160ms).allowing(1ms, 1h).timeout().slow_above().slow_below(),
          "the silence after which the standby raises the alarm")};
  for (std::uint32_t gateway = 0; gateway < gateways; ++gateway) {
    options.sources.push_back(world.address(fmt::format("bridge{}", gateway + 1)));
  }
  limit_retries(world, "patience");
  FailoverParts router_parts = parts.routers;
  router_parts.effect = watched_hand_over(world, parts);
  const routing::Deployment& routers = routing::deploy(world, options, router_parts);
  for (std::uint32_t gateway = 0; gateway < gateways; ++gateway) {
    parts.add_bridge(world, gateway, service, routers, parts.broker.subscriber);
  }
}

// A clock that jumps back would hold up sweeps for as long, while the routers' heartbeats go on.
FeedParts on_steady_time(const World& world, FeedParts parts) {
  parts.run_projectors = [&world, run = parts.run_projectors](
                             const auto& hot_store, const auto& projectors, projector::Host host,
                             const projector::RuntimeOptions& options) {
    host.now = [&world] {
      return std::chrono::floor<projector::Timestamp>(world.now().time_since_epoch());
    };
    run(hot_store, projectors, host, options);
  };
  return parts;
}

void add_warehouse(World& world, const PipelineParts& parts, bool on_disk, Store<Topic> topic) {
  const Duration poison_lasts =
      world.parameter("poison_lasts", between(50ms, 1s).allowing(0ms, 24h),
                      "how long a change stays poison to a projector");
  const FeedParts steady = on_steady_time(world, parts.feed);
  const FeedSystem& feed = add_feed_system(
      world, steady, on_disk ? std::optional(world.disk("warehouse")) : std::nullopt, poison_lasts,
      {.overlapping_writes = true, .large_pages = true, .damage = true, .most_old_rows = 512});
  const auto most_waiting = static_cast<std::uint32_t>(
      world.knob("most_waiting", 32, 2, "how far ahead of its export the warehouse takes entries"));
  parts.add_warehouse(world, "warehouse", {&feed, topic, most_waiting});
}

const sinking::Deployment& add_archive(World& world, const SinksParts& parts, bool on_disk,
                                       Store<Topic> topic) {
  const sinking::Options options{
      .source = as_source(topic),
      .partitions = {{"log", 0}, {"log", 1}},
      .sinks = {"archive"},
      .writers = draw_count(world, "writers", between(2, 4).allowing(1, 64),
                            "spans that a worker writes at once"),
      .longest_span = world.parameter("span", between(1, 2).allowing(1, 10000),
                                      "the most records in one object"),
      .on_disk = on_disk,
      .patience = world.parameter("worker_patience",
                                  between(320ms, 320ms).allowing(1ms, 1h).timeout().slow_above(),
                                  "the silence after which a worker loses its lanes"),
      .handover_gap =
          world.parameter("handover_gap", between(40ms, 160ms).allowing(1us, 24h).slow_below(),
                          "there is at most one planned handover for each such span")};
  limit_timeout(world, "worker_patience", 4, 20);
  limit_history(world, {"duration"}, "handover_gap", 2e6);
  return sinking::deploy(world, options, parts);
}

constexpr Duration longest_fault_phase = 5s;

// A gate that delivers every repeat logs each retransmission, and they can come faster than the
// warehouse takes entries. This is how long the most that a fault phase can leave takes to drain.
Duration time_for_repeats(const StationContext& stations) {
  constexpr Duration per_entry = 50ms, longest = 24h;
  const auto rounds = static_cast<std::size_t>(longest_fault_phase / stations.resend_after);
  const std::size_t entries = gateways * (stations.stations - 1) * stations.window * rounds;
  return per_entry * std::min(static_cast<std::int64_t>(entries), longest / per_entry);
}

}  // namespace
}  // namespace piping

void pipeline(World& world, const PipelineParts& parts) {
  using namespace piping;
  const bool on_disk = world.parameter("storage", {{"memory", 24}, "disk"},
                                       "whether every store is on a simulated disk") == "disk";
  const BroadcastParts station_parts =
      parts.stations ? *parts.stations : through_shipped_gate(world);
  const Stations stations = add_stations(
      world, station_parts, {.usual_most = 4, .event_gap = 150ms, .gateways = gateways});

  const BrokerService& service =
      add_broker(world, "broker", parts.broker.open_broker, on_disk, {{.type = entry_type}},
                 Pruning::never, {.serve = parts.broker.server, .damage = true});
  add_relays(world, parts, stations, service);
  add_routers(world, parts, on_disk, service);

  const auto topic = world.store<Topic>("topic", gateways);
  add_warehouse(world, parts, on_disk, topic);
  const sinking::Deployment& sinks = add_archive(world, parts.sinks, on_disk, topic);

  world.eventually("the sinks hold what the gateways delivered",
                   [=, &sinks] { return check_final_state(stations, topic.peek(), sinks); });
  world.never({"an event is rejected", "a segment is pruned", "a subscriber is told of an expiry",
               "an undecodable event is parked", "a colliding head passes for a redelivery"});
  const std::size_t size = stations.stores.size();
  world.fault_phase(300ms, longest_fault_phase);
  limit_history(world, {"stations", "duration"}, "event_gap", 100e3);
  world.settle_within(
      30s * size + (station_parts.promise.exactly_once ? 0s : time_for_repeats(stations.context)));
  world.step_budget(100'000 * size * size * (size / 8 + 1));
}

}  // namespace derail::scenarios
