#pragma once

#include <derail/model/gate/and.hpp>
#include <derail/model/gate/gates.hpp>
#include <derail/scenarios/broadcast/station.hpp>

#include <concepts>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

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

/// Whether a progress is made of counters, so that one release can take it as far as any number.
template <class Progress>
inline constexpr bool is_counters =
    std::same_as<Progress, gate::VersionVector> || std::same_as<Progress, gate::EpochProgress>;
template <class Left, class Right>
inline constexpr bool is_counters<gate::AndProgress<Left, Right>> =
    is_counters<Left> && is_counters<Right>;

/// The replaceable parts of the broadcast scenario.
struct BroadcastParts {
  laws::DeliveryPromise promise;
  bool has_epochs = false;
  /// Whether `advance` can take the gate straight to an event of any number, for an aged start.
  bool can_skip = false;
  std::function<std::unique_ptr<Backlog>(const BacklogChecks&)> make_backlog;
  Address (*add_station)(World&, std::string_view name, const StationContext*,
                         Store<SavedState>) = add<Station>;
  MakeResender make_resender = resender<Resender>;
  MakeOutboxFile make_outbox_file = outbox_file<OutboxFile>;
  SaveGuard guard = newest_save_only;

  template <std::derived_from<Station> Logic>
  void station_with() {
    add_station = add<Logic>;
  }
  template <std::derived_from<Resender> Logic>
  void resend_with() {
    make_resender = resender<Logic>;
  }
  template <std::derived_from<OutboxFile> Logic>
  void file_with() {
    make_outbox_file = outbox_file<Logic>;
  }

  template <std::derived_from<Station> Logic>
  static Address add(World& world, std::string_view name, const StationContext* context,
                     Store<SavedState> store) {
    // No override runs in a constructor, so the station starts once it is whole.
    struct Started {
      Started(Node& self, const StationContext* shared, Store<SavedState> saved)
          : logic(self, shared, saved) {
        logic.start();
      }
      Logic logic;
    };
    return world.add_node<Started>(name, context, store);
  }
  template <std::derived_from<Resender> Logic>
  static std::shared_ptr<Resender> resender(Node& self, const StationContext& context,
                                            const Outbox& outbox) {
    return std::make_shared<Logic>(self, context, outbox);
  }
  template <std::derived_from<OutboxFile> Logic>
  static std::shared_ptr<OutboxFile> outbox_file(Disk disk, gate::StationId station,
                                                 std::size_t stations) {
    return std::make_shared<Logic>(disk, station, stations);
  }
};

/// Stations that deliver through G, which must keep `promise`. `Ideal` holds their events.
template <gate::Gate G, template <class, class> class Ideal = gate::Ideal>
BroadcastParts through_gate(laws::DeliveryPromise promise,
                            typename G::Dep (*make_dep)(const Posting&) = usual_dep<G>) {
  return {.promise = promise,
          .has_epochs = std::same_as<typename G::Progress, gate::EpochProgress>,
          .can_skip = is_counters<typename G::Progress>,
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
  /// Whether some runs start with high event numbers, generations and clocks.
  bool aged = false;
  /// The most events that a station may hold as the run begins.
  int most_history = 0;
  /// Whether some runs lower the limits on saves, retries and remembered gaps.
  bool limited = false;
  /// Whether each station keeps its outbox on its own disk.
  bool on_disk = false;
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
