#include <derail/scenarios/failover/deployment.hpp>
#include <derail/scenarios/failover/internal/stores.hpp>

namespace derail::scenarios::routing {
namespace {

/// Backs one standby at a time, and now and then has a router drained.
void operate(Node& self, const Deployment* deployment) {
  const Duration patience = deployment->options.patience;
  self.on_operation("drain", 10 * patience, [&self, deployment](int /*id*/) {
    self.send(deployment->hosts[self.choose("router", deployment->hosts.size())], Drain{});
  });
  self.on<Alarm>([&self, patience, backed = std::optional<Received<Alarm>>(),
                  backed_until = Time()](Alarm alarm, Address from) mutable {
    if (!backed || alarm.term > backed->message.term || self.now() >= backed_until) {
      backed = {alarm, from};
      backed_until = self.now() + 2 * patience;
    }
    self.send(from, Ruling{alarm.term, from == backed->from});
  });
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

}  // namespace derail::scenarios::routing
