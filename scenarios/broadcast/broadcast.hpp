#pragma once

#include <derail/model/gate/and.hpp>
#include <derail/model/gate/gates.hpp>
#include <derail/scenarios/broadcast/station.hpp>

#include <concepts>
#include <functional>
#include <string_view>

namespace derail::scenarios {

/// How a posting becomes a G::Dep, for the shipped gates and any derived from one.
template <class G>
typename G::Dep usual_dep(const Posting& posting) {
  using Dep = typename G::Dep;
  if constexpr (std::derived_from<G, gate::Quorum>) {
    return posting.stations_heard();
  } else if constexpr (std::same_as<Dep, std::uint64_t>) {
    return posting.id.number;
  } else if constexpr (std::same_as<Dep, gate::VersionVector>) {
    return posting.knowledge;
  } else if constexpr (std::same_as<Dep, gate::EpochAddress>) {
    return posting.epoch;
  } else if constexpr (requires { gate::And(G{}); }) {
    return []<class Left, class Right>(gate::And<Left, Right>, const Posting& of) {
      return Dep(usual_dep<Left>(of), usual_dep<Right>(of));
    }(G{}, posting);
  } else {
    static_assert(sizeof(G) == 0, "pass through_gate a function that makes this gate's Dep");
  }
}

/// The replaceable parts of the broadcast scenario.
struct BroadcastParts {
  laws::DeliveryPromise promise;
  bool has_epochs = false;
  std::function<std::unique_ptr<Backlog>(const BacklogChecks&)> make_backlog;
  Address (*add_station)(World&, std::string_view name, const StationContext*,
                         Store<SavedState>) = add<Station>;

  template <std::derived_from<Station> Logic>
  static Address add(World& world, std::string_view name, const StationContext* context,
                     Store<SavedState> store) {
    return world.add_node<Logic>(name, context, store);
  }
};

/// Stations that deliver through G, which must keep `promise`. `Ideal` holds their events.
template <gate::Gate G, template <class, class> class Ideal = gate::Ideal>
BroadcastParts through_gate(laws::DeliveryPromise promise,
                            typename G::Dep (*make_dep)(const Posting&) = usual_dep<G>) {
  return {.promise = promise,
          .has_epochs = std::same_as<typename G::Progress, gate::EpochProgress>,
          .make_backlog = [make_dep](const BacklogChecks& checks) {
            return std::make_unique<CheckedBacklog<G, Ideal<G, const Posting*>>>(checks, make_dep);
          }};
}

/// One of the shipped gates, by the parameter `gate`.
BroadcastParts through_shipped_gate(World& world);

struct StationSizes {
  int usual_most = 9;
  Duration event_gap = 25ms;
  std::size_t gateways = 0;
};

struct Stations {
  const StationContext& context;
  std::vector<Store<SavedState>> stores;
};

/// The stations with their parameters and laws, for a larger world. They must be its first nodes.
Stations add_stations(World& world, const BroadcastParts& parts, const StationSizes& sizes);

/// Stations produce events and deliver each other's through a gate, with bounded backlogs,
/// retransmission, and restarts from saved state.
void broadcast(World& world, const BroadcastParts& parts);

}  // namespace derail::scenarios
