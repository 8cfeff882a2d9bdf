#pragma once

#include <derail/model/broker/open.hpp>
#include <derail/scenarios/pubsub/ledger.hpp>
#include <derail/scenarios/pubsub/stored_files.hpp>
#include <derail/sim/world/world.hpp>

#include <initializer_list>
#include <map>
#include <optional>

namespace derail::scenarios {

/// A broker's node, as it and its clients know it. It lasts as long as the world.
struct BrokerService {
  struct Laws {
    Law delivery, cursors, contents, duplicates, expiry, errors;
  };
  struct Probes {
    Probe duplicate, rejected, write_failed, undo_failed, timed_out, revocation_failed, surfaced,
        from_journal, fell_back, pruned, expired, torn_tail, redelivering, passed_over;
  };
  /// The event that each publisher is waiting to hear of.
  using Unanswered = std::map<Address, std::optional<broker::Event>>;

  Address address;
  broker::BrokerFactory open;
  broker::Settings settings;
  Duration prune_gap;
  /// Where the journal is, unless it is on the node's disk.
  std::optional<Store<FileVolume>> volume;
  Kept<broker::Catalog> catalog;

  Kept<BrokerLedger> ledger;
  Kept<Unanswered> unanswered;
  Laws laws;
  Probes probes;
};

enum class Pruning { drawn, never };

/// Adds a durable broker's node, with its parameters, laws and probes. A world can have one.
const BrokerService& add_broker(World& world, std::string_view name, broker::BrokerFactory open,
                                bool on_disk, std::initializer_list<broker::CatalogEntry> types,
                                Pruning pruning = Pruning::drawn);

}  // namespace derail::scenarios
