#include <derail/scenarios/failover/feeder.hpp>
#include <derail/scenarios/feed/system.hpp>
#include <derail/scenarios/pipeline/pipeline.hpp>
#include <derail/scenarios/pipeline/warehouse.hpp>
#include <derail/scenarios/pubsub/clients.hpp>

namespace derail::scenarios {
namespace piping {
namespace {

constexpr std::uint32_t gateways = 2;
constexpr const char* entry_type = "event.delivered";
constexpr router::TypeCode entry_code{0};
constexpr Duration relay_poll = 20ms;
constexpr Duration longest_relay_poll = 500ms;
constexpr Duration put_patience = 50ms;

std::string subject_of(std::uint32_t gateway) { return fmt::format("g{}", gateway + 1); }

broker::Event event_of(const Entry& entry) {
  const std::string id = entry.key();
  const std::string subject = subject_of(entry.gateway);
  const std::string bytes = entry.bytes();
  broker::Envelope envelope{.id = id,
                            .source = subject,
                            .datacontenttype = "text/plain",
                            .time = "2026-01-01T00:00:00Z",
                            .owner = "stations",
                            .version = "1.0.0",
                            .deduplication_id = id,
                            .ordering_scope = subject,
                            .correlation_id = id,
                            .causation_id = id,
                            .data = bytes};
  envelope.type = entry_type;
  envelope.subject_id = subject;
  return broker::Event(envelope);
}

/// Publishes a gateway's log, from a cursor of its own.
void relay(Node& self, std::uint32_t gateway, Store<SavedState> station,
           Store<std::uint32_t> cursor, const BrokerService* service, const Joints* joints) {
  const auto line_at = [](const SavedState& state, std::uint32_t index) {
    return index < state.log.size() ? to_string(state.log[index]->id) : "";
  };
  const auto raise = [](std::uint32_t& saved, std::uint32_t to) { saved = std::max(saved, to); };
  Publisher publisher(self, *service);
  const auto start = cursor.read("load", [](std::uint32_t saved) { return saved; });
  if (!start) self.restart(relay_poll);
  Duration pause = relay_poll;
  for (std::uint32_t index = *start;;) {
    const std::string line = station.read("read", line_at, index).value_or("");
    if (line.empty()) {
      self.sleep(std::exchange(pause, std::min(2 * pause, longest_relay_poll)));
      continue;
    }
    joints->relay(
        [&] { publisher.publish(static_cast<int>(index), event_of({gateway, index, line})); },
        [&] { static_cast<void>(cursor.write("save", raise, index + 1)); });
    ++index;
    pause = relay_poll;
  }
}

/// The routers' first observer stores each entry in the warehouse, and must meet them in order.
auto storing_effect(World& world, const Joints& joints) {
  const Address warehouse = world.address("warehouse");
  const Law in_order = world.always("entries first reach the warehouse in their log's order");
  const auto met = world.keep<std::array<std::uint32_t, gateways>>();
  return [=, &joints](Node& self, std::uint32_t observer,
                      const router::Event& event) -> router::Status {
    if (observer != 1) return {};
    const Entry entry = Entry::parse(event.payload.bytes());
    std::uint32_t& next = (*met)[entry.gateway];
    if (entry.index >= next) in_order.check_equal("entry skipped", next++, entry.index);
    self.send(warehouse, Put{entry});
    for (;;) {
      const auto reply = self.receive<Stored>(put_patience);
      if (joints.is_stored(entry, reply ? std::optional(reply->message.entry) : std::nullopt))
        return {};
      if (!reply) return fail(router::Storage{"the warehouse is silent"});
    }
  };
}

/// Feeds the routers from the broker. They take a number that does not rise for a repeat.
void add_bridge(World& world, std::uint32_t gateway, const BrokerService& service,
                const routing::Deployment& routers) {
  const auto feeder = std::make_shared<std::optional<routing::Feeder>>();
  add_subscriber(
      world, std::string(world.name_of(routers.options.sources[gateway])), service,
      {.filter = {.type = entry_type, .subject_id = subject_of(gateway)},
       .on_start = [=, &routers](Node& self) { feeder->emplace(self, routers, gateway); },
       .handle =
           [=](Node& /*self*/, const broker::Delivery& delivery) {
             const std::string_view bytes = delivery.event.data();
             (*feeder)->emit(Entry::parse(bytes).index,
                             {{entry_code, router::Payload(std::string(bytes))}});
           }});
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

// The reference model of the whole pipeline is a copy: each partition is its gateway's log.
Verdict check_topic_follows(const SavedState& station, const std::vector<std::string>& partition,
                            std::uint32_t gateway) {
  const auto at = [gateway](std::size_t index) {
    return fmt::format("g{}:{}", gateway + 1, index);
  };
  for (std::size_t index = 0; index < std::max(partition.size(), station.log.size()); ++index) {
    const std::string logged =
        index < station.log.size() ? to_string(station.log[index]->id) : "nothing";
    const std::string copied = index < partition.size() ? partition[index] : "nothing";
    if (logged == copied) continue;
    return broken(index < partition.size() ? "wrong entry in the topic" : "entry never arrives",
                  fmt::format("{} is {}", at(index), logged),
                  fmt::format("{} is {}", at(index), copied));
  }
  return {};
}

Verdict check_final_state(const Stations& stations, const Topic& topic,
                          const sinking::Deployment& sinks) {
  for (std::uint32_t gateway = 0; gateway < gateways; ++gateway) {
    const SavedState& saved = stations.stores[gateway].peek();
    const std::size_t delivered =
        stations.context.chronicle->graph.delivery_count(gate::StationId{gateway + 1});
    if (saved.checkpoint->deliveries != delivered) {
      return broken("deliveries never logged", describe(delivered),
                    describe(saved.checkpoint->deliveries));
    }
    if (Verdict copy = check_topic_follows(saved, topic[gateway], gateway); !copy.holds())
      return copy;
  }
  for (const sinking::Lane& lane : sinks.lanes) {
    for (const auto& [name, range] : sinks.ledger->objects(lane)) {
      const auto object = sinks.sinks[lane.sink]->peek_durable(name);
      const std::string expected = records_of(topic[lane.partition], range);
      if (object && object->records != expected) {
        return broken("wrong records in a sink", expected, object->records);
      }
    }
  }
  return {};
}

}  // namespace
}  // namespace piping

void pipeline(World& world, const PipelineParts& parts) {
  using namespace piping;
  const bool on_disk = world.parameter("storage", {{"memory", 30}, "disk"},
                                       "whether every store is on a simulated disk") == "disk";
  const Joints& joints = **world.keep<std::shared_ptr<const Joints>>(parts.joints);
  const Stations stations =
      add_stations(world, parts.stations ? *parts.stations : through_shipped_gate(world),
                   {.usual_most = 4, .event_gap = 150ms, .gateways = gateways});

  const BrokerService& service = add_broker(world, "broker", parts.broker.open_broker, on_disk,
                                            {{.type = entry_type}}, Pruning::never);
  routing::Options routing{
      .observers = {{entry_code}, {entry_code}},
      .types = {entry_code},
      .policy = std::string(world.parameter("policy", {"manual", "after_60min", "threshold_hsm"},
                                            "when the standby is promoted")),
      .on_disk = on_disk,
      .patience = 200ms};
  for (std::uint32_t gateway = 0; gateway < gateways; ++gateway) {
    const std::string name = fmt::format("relay{}", gateway + 1);
    world.add_node(name, relay, gateway, stations.stores[gateway],
                   world.store<std::uint32_t>(name + "-cursor"), &service, &joints);
    routing.sources.push_back(world.address(fmt::format("bridge{}", gateway + 1)));
  }
  FailoverParts router_parts = parts.routers;
  router_parts.effect = storing_effect(world, joints);
  const routing::Deployment& routers = routing::deploy(world, routing, router_parts);
  for (std::uint32_t gateway = 0; gateway < gateways; ++gateway) {
    add_bridge(world, gateway, service, routers);
  }

  const auto topic = world.store<Topic>("topic", gateways);
  const FeedSystem& feed =
      add_feed_system(world, on_steady_time(world, parts.feed),
                      on_disk ? std::optional(world.disk("warehouse")) : std::nullopt);
  world.add_node<Warehouse>("warehouse", &feed, topic, &joints);
  const sinking::Deployment& sinks = sinking::deploy(world,
                                                     {.source = as_source(topic),
                                                      .partitions = {{"log", 0}, {"log", 1}},
                                                      .sinks = {"archive"},
                                                      .longest_span = 2,
                                                      .on_disk = on_disk,
                                                      .patience = 320ms},
                                                     parts.sinks);

  world.eventually("the sinks hold what the gateways delivered",
                   [=, &sinks] { return check_final_state(stations, topic.peek(), sinks); });
  world.never({"an event is rejected", "a segment is pruned", "a subscriber is told of an expiry",
               "an undecodable event is parked", "a colliding head passes for a redelivery"});
  const std::size_t size = stations.stores.size();
  world.fault_phase(300ms, 5s);
  world.settle_within(30s * size);
  world.step_budget(100'000 * size * size * (size / 8 + 1));
}

}  // namespace derail::scenarios
