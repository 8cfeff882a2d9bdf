#include <derail/scenarios/failover/deployment.hpp>
#include <derail/scenarios/failover/internal/ledger.hpp>
#include <derail/scenarios/failover/stores.hpp>

namespace derail::scenarios::routing {
namespace {

Ledger::Laws declare_laws(World& world) {
  return {
      .once_in_order = world.always("each event reaches each observer once and in order"),
      .whole_computes = world.always("each tick holds one whole compute"),
      .single_writer = world.always("only the latest owner writes"),
      .acknowledged = world.always("an acknowledged batch has been applied"),
      .parking = world.always("only an undecodable event is parked"),
      .durable = world.always("the fenced store keeps its writes"),
      .hosts = {.handovers = world.always("a router takes over or steps down only with cause"),
                .confirmed = world.always("an observer stays past its confirmed position")},
      .offers = {.refusals = world.always("a host refuses a batch only with cause"),
                 .resending = world.always("a feeder resends nothing that was acknowledged")},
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
      .too_large = world.sometimes("a batch is too large for the store"),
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
  Contents initial(interests.size(), options.sources.size());
  initial.lease.term = options.earlier_term;
  const auto ledger = world.keep<Ledger>(
      declare_laws(world),
      Ledger::Shape{interests, hosts.size(), initial, options.patience, options.largest_batch});
  const StoreSetup store{.name = options.prefix + "store",
                         .initial = std::move(initial),
                         .guard = parts.guard,
                         .options = {.on_disk = options.on_disk,
                                     .largest_batch = options.largest_batch,
                                     .has_witness = options.damage,
                                     .old_claims = options.old_claims,
                                     .writes_between_deletions = options.writes_between_deletions},
                         .port = StorePort(ledger)};

  const Deployment& deployment = *world.keep<Deployment>(Deployment{
      .options = options,
      .parts = parts,
      .interests = std::move(interests),
      .hosts = hosts,
      .operator_node = world.address(options.prefix + "operator"),
      .ledger = ledger,
      .connect = parts.make_store(world, store),
      .as_reference = world.always("the router does as the reference does"),
      .probes = declare_probes(world),
  });
  for (std::uint32_t index = 0; index < hosts.size(); ++index) {
    parts.add_host(world, world.name_of(hosts[index]), &deployment, index);
  }
  world.spare(parts.add_operator(world, world.name_of(deployment.operator_node), &deployment));
  if (options.on_disk && options.damage) world.allow_damage({.disks = {store.name}});
  if (options.largest_batch == StoreOptions().largest_batch) {
    world.never({"a batch is too large for the store"});
  }

  const auto owner = [&deployment] { return deployment.hosts[deployment.ledger->lease().owner]; };
  world.role("the active router", owner);
  world.eventually("a router takes over", [&world, ledger, owner] {
    return ledger->check_owner_is_active(world.is_running(owner()));
  });
  world.eventually("every batch is applied", [ledger] { return ledger->check_all_applied(); });
  return deployment;
}

}  // namespace derail::scenarios::routing
