#include <derail/scenarios/failover/failover.hpp>
#include <derail/scenarios/failover/feeder.hpp>

#include <array>

namespace derail::scenarios {
namespace routing {
namespace {

constexpr std::array event_types{router::TypeCode{0}, router::TypeCode{1}, router::TypeCode{2}};

/// Backs one standby at a time, and now and then has a router drained.
void operate(Node& self, const Deployment* deployment) {
  const Duration patience = deployment->options.patience;
  self.on_operation("drain", 10 * patience, [&self, deployment](int /*id*/) {
    self.send(deployment->hosts[self.choose("router", deployment->hosts.size())], Drain{});
  });
  std::optional<Received<Alarm>> backed;
  Time backed_until{};
  while (true) {
    const Received<Alarm> alarm = self.receive<Alarm>();
    if (!backed || alarm.message.term > backed->message.term || self.now() >= backed_until) {
      backed = alarm;
      backed_until = self.now() + 2 * patience;
    }
    self.send(alarm.from, Ruling{alarm.message.term, alarm.from == backed->from});
  }
}

/// Events come from a small stock, so that two computes can begin with the same one.
void compute(Node& self, const Deployment* deployment, std::uint32_t source,
             std::size_t most_events, Duration gap, bool with_poison) {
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
  const std::size_t in_stock = stock.size() - (with_poison ? 0 : 1);
  Feeder feeder(self, *deployment, source);
  for (const int id : self.operations("compute", gap)) {
    std::vector<Item> items(1 + self.choose("more events", most_events));
    for (Item& item : items) item = stock[self.choose("event", in_stock)];
    feeder.emit(static_cast<std::uint32_t>(id), std::move(items));
  }
}

Ledger::Laws declare_laws(World& world) {
  return {
      .once_in_order = world.always("each event reaches each observer once and in order"),
      .whole_computes = world.always("each tick holds one whole compute"),
      .single_writer = world.always("only the latest owner writes"),
      .acknowledged = world.always("an acknowledged batch has been applied"),
      .parking = world.always("only an undecodable event is parked"),
      .durable = world.always("the fenced store keeps its writes"),
  };
}

Probes declare_probes(World& world) {
  return {
      .collision = world.sometimes("two computes collide in one tick"),
      .identical_head = world.sometimes("a colliding head passes for a redelivery"),
      .pinned_retry = world.sometimes("a pinned event is retried"),
      .offer_while_pinned = world.sometimes("a batch meets another's pin"),
      .parked = world.sometimes("an undecodable event is parked"),
      .resent_batch = world.sometimes("an applied batch is offered again"),
      .fenced_write = world.sometimes("a write is fenced"),
      .deposed_while_pinned = world.sometimes("an owner is deposed in mid-batch"),
      .finished_by_successor = world.sometimes("a successor finishes a batch"),
      .lost_claim = world.sometimes("a claim is lost"),
      .promoted_again = world.sometimes("a demoted router is promoted again"),
      .by_operator = world.sometimes("the operator orders a promotion"),
      .by_outage = world.sometimes("a long outage allows a promotion"),
      .by_threshold = world.sometimes("key shares allow a promotion"),
      .vetoed = world.sometimes("a projection vetoes a transition"),
      .drained = world.sometimes("the active router drains"),
  };
}

}  // namespace

const Deployment& deploy(World& world, const Options& options, const Parts& parts) {
  Interests interests{options.types};
  interests.insert(interests.end(), options.observers.begin(), options.observers.end());
  std::vector<Address> hosts;
  hosts.reserve(options.routers);
  for (std::size_t number = 1; number <= options.routers; ++number) {
    hosts.push_back(world.address(fmt::format("{}r{}", options.prefix, number)));
  }
  const std::size_t sources = options.sources.size();
  const auto ledger = world.keep<Ledger>(declare_laws(world), interests, hosts.size(), sources);
  const StoreSetup store{Contents(interests.size(), sources), parts.guard, ledger};
  const std::string store_name = options.prefix + "store";

  const Deployment& deployment = *world.keep<Deployment>(Deployment{
      .options = options,
      .parts = parts,
      .interests = std::move(interests),
      .hosts = hosts,
      .operator_node = world.address(options.prefix + "operator"),
      .ledger = ledger,
      .connect = options.on_disk ? sqlite_store(world.disk(store_name), store)
                                 : memory_store(world, store_name, store),
      .as_reference = world.always("the router does as the reference does"),
      .probes = declare_probes(world),
  });
  for (std::uint32_t index = 0; index < hosts.size(); ++index) {
    parts.add_host(world, world.name_of(hosts[index]), &deployment, index);
  }
  world.spare(world.add_node(world.name_of(deployment.operator_node), operate, &deployment));

  const auto owner = [&deployment] { return deployment.hosts[deployment.ledger->lease().owner]; };
  world.role("the active router", owner);
  world.eventually("a router takes over", [&world, ledger, owner] {
    return ledger->check_owner_is_active(world.is_running(owner()));
  });
  world.eventually("every batch is applied", [ledger] { return ledger->check_all_applied(); });
  return deployment;
}

}  // namespace routing

void failover(World& world, const FailoverParts& parts) {
  using namespace routing;
  const auto size = [&](const char* name, ParameterRange<int> range, const char* help) {
    return static_cast<std::size_t>(world.parameter(name, range, help));
  };
  Options options{
      .routers = size("routers", between(2, 4).allowing(1, 500), "how many routers"),
      .types = {event_types.begin(), event_types.end()},
      .policy = std::string(world.parameter(
          "policy", {{"manual", 2}, {"after_60min", 4}, {"threshold_hsm", 2}, "unknown"},
          "when a standby is promoted")),
      .on_disk = world.parameter("storage", {{"memory", 27}, "disk"},
                                 "whether the fenced store is SQLite on the disk") == "disk",
      .patience = world.parameter("patience", between(100ms, 100ms).allowing(1ms, 1h),
                                  "the silence after which a standby raises the alarm"),
      .tick_length = world.parameter("tick_length", between(10ms, 80ms).allowing(1us, 1h),
                                     "computes within one such span share a tick"),
      .tries = world.parameter("tries", between(2, 4).allowing(1, 100),
                               "the tries after which an undecodable event is parked"),
  };
  // p1 observes the first two types, p2 only the first, and so on round. A type may
  // have no observer, or be listed twice.
  const std::size_t projections =
      size("projections", between(1, 3).allowing(1, 100), "how many projections");
  const Interests interests{{event_types[0], event_types[1]},
                            {event_types[0]},
                            {event_types[2], event_types[0], event_types[2]}};
  for (std::size_t i = 0; i < projections; ++i) {
    options.observers.push_back(interests[i % interests.size()]);
  }
  const std::size_t computes =
      size("computes", between(1, 4).allowing(1, 500), "how many nodes run computes");
  const std::size_t most_events =
      size("batch", between(2, 4).allowing(1, 1000), "the most events of one compute");
  const Duration gap =
      world.parameter("compute_gap", between(15ms, 15ms).allowing(1us, 24h),
                      "all nodes together run about one compute for each such span");
  const bool with_poison =
      world.parameter("poison", {{"none", 3}, "some"},
                      "whether computes emit events that cannot be decoded") == "some";
  for (std::size_t number = 1; number <= computes; ++number) {
    options.sources.push_back(world.address(fmt::format("c{}", number)));
  }

  world.fault_phase(100ms, 2s);
  world.settle_within(200 * options.patience);
  world.step_budget(100'000 * (options.routers + computes));
  const Deployment& deployment = deploy(world, options, parts);
  for (std::uint32_t source = 0; source < computes; ++source) {
    world.add_node(world.name_of(options.sources[source]), compute, &deployment, source,
                   most_events, gap * static_cast<int>(computes), with_poison);
  }
}

}  // namespace derail::scenarios
