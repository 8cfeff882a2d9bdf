#pragma once

#include <derail/model/router/router.hpp>
#include <derail/scenarios/failover/ports.hpp>
#include <derail/sim/world/world.hpp>

namespace derail::scenarios::routing {

class Feeder;
class Host;
class Observer;
class Operator;
struct StoreSetup;

/// The types that each observer observes. The journal, which is first, has them all.
using Interests = std::vector<std::vector<router::TypeCode>>;

/// What an observer, counted from 1, does with an event before the store records it. It may block.
/// The fence does not cover it, so it must bear repeats, and late ones from an old owner.
using Effect = std::function<router::Status(Node&, std::uint32_t observer, const router::Event&)>;

std::shared_ptr<router::Router> shipped_router();
std::shared_ptr<Observer> usual_observer(Node&, const Deployment&, FencedStore&, std::uint32_t);
Address add_usual_host(World&, std::string_view name, const Deployment*, std::uint32_t index);
Address add_usual_operator(World&, std::string_view name, const Deployment*);
std::shared_ptr<Feeder> usual_feeder(Node&, const Deployment&, std::uint32_t source);
/// One of those in stores.hpp, as the setup says.
Connector usual_store(World&, const StoreSetup&);

/// The replaceable parts of the failover scenario.
struct Parts {
  /// Called at each start of a host, and whenever it discards its router.
  std::function<std::shared_ptr<router::Router>()> make_router = shipped_router;
  std::function<std::shared_ptr<Observer>(Node&, const Deployment&, FencedStore&, std::uint32_t)>
      make_observer = usual_observer;
  Address (*add_host)(World&, std::string_view name, const Deployment*,
                      std::uint32_t index) = add_usual_host;
  Guard guard = fence_and_position;
  Effect effect;
  std::function<std::shared_ptr<Feeder>(Node&, const Deployment&, std::uint32_t source)>
      make_feeder = usual_feeder;
  Address (*add_operator)(World&, std::string_view name, const Deployment*) = add_usual_operator;
  std::function<Connector(World&, const StoreSetup&)> make_store = usual_store;

  template <std::derived_from<Host> Logic>
  void host_with() {
    add_host = [](World& world, std::string_view name, const Deployment* deployment,
                  std::uint32_t index) { return world.add_node<Logic>(name, deployment, index); };
  }

  template <std::derived_from<Observer> Logic>
  void observe_with() {
    make_observer = [](auto&&... arguments) { return std::make_shared<Logic>(arguments...); };
  }

  template <std::derived_from<Feeder> Logic>
  void feed_with() {
    make_feeder = [](auto&&... arguments) { return std::make_shared<Logic>(arguments...); };
  }

  template <std::derived_from<Operator> Logic>
  void operate_with() {
    add_operator = [](World& world, std::string_view name, const Deployment* deployment) {
      return world.add_node<Logic>(name, deployment);
    };
  }
};

struct Options {
  /// Goes before the names of the nodes and the store.
  std::string prefix;
  std::size_t routers = 2;
  /// The nodes that feed the routers, each through one Feeder.
  std::vector<Address> sources;
  /// The types that each of the observers p1, p2 and so on observes.
  Interests observers;
  /// Every type that a source may emit.
  std::vector<router::TypeCode> types;
  std::string policy = "manual";
  bool on_disk = false;
  /// The silence after which a standby raises the alarm. Other timeouts follow from it.
  Duration patience = 100ms;
  /// Sources read their ticks from their clocks, so those within one such span collide.
  Duration tick_length = 20ms;
  /// The tries after which an event that cannot be decoded is parked.
  int tries = 2;
  /// The tick at which the sources' clocks start, and the term that the first owner succeeds.
  Tick first_tick = 0;
  Term earlier_term{};
  /// Whether the store's disk may be damaged. The store then has a witness.
  bool damage = false;
  // These three are explained in StoreOptions.
  std::size_t largest_batch = StoreOptions().largest_batch;
  std::size_t old_claims = 0;
  std::size_t writes_between_deletions = StoreOptions().writes_between_deletions;
};

struct Probes {
  Probe collision, identical_head, pinned_retry, offer_while_pinned, parked, resent_batch;
  Probe fenced_write, deposed_while_pinned, finished_by_successor, lost_claim, promoted_again;
  Probe by_operator, by_outage, by_threshold, vetoed, drained, too_large;
};

/// What the nodes of one run share. It does not change once the run has begun.
struct Deployment {
  /// The feeder that the parts name, for the source at that place in Options::sources.
  [[nodiscard]] std::shared_ptr<Feeder> feeder(Node& self, std::uint32_t source) const {
    return parts.make_feeder(self, *this, source);
  }

  Options options;
  Parts parts;
  Interests interests;
  std::vector<Address> hosts;
  Address operator_node;
  Kept<Ledger> ledger;
  Connector connect;
  Law as_reference;
  Probes probes;
};

/// The failover scenario without its computes, for a larger world: the hosts, their store and
/// operator, the laws, and the role "the active router". The result lasts as long as the world.
const Deployment& deploy(World& world, const Options& options, const Parts& parts);

}  // namespace derail::scenarios::routing
