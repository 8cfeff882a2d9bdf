#pragma once

#include <derail/scenarios/pubsub/internal/ledger.hpp>
#include <derail/scenarios/pubsub/internal/segments.hpp>
#include <derail/scenarios/pubsub/internal/stored_files.hpp>
#include <derail/scenarios/pubsub/service.hpp>

#include <boost/container/flat_map.hpp>

#include <optional>

namespace derail::scenarios {

struct BrokerService {
  struct Laws {
    Law delivery, cursors, contents, duplicates, expiry, retention, errors;
  };
  struct Probes {
    Probe duplicate, rejected, write_failed, undo_failed, timed_out, revocation_failed, surfaced,
        from_journal, fell_back, pruned, expired, torn_tail, redelivering, passed_over;
  };
  /// The event that each publisher is waiting to hear of.
  using Unanswered = boost::container::flat_map<Address, std::optional<broker::Event>>;

  Address address;
  broker::BrokerFactory open;
  broker::Settings settings;
  Duration prune_gap;
  /// Where the journal is, unless it is on the node's disk.
  std::optional<Store<FileVolume>> volume;
  Kept<broker::Catalog> catalog;

  Kept<BrokerLedger> ledger;
  Kept<SegmentLedger> segments;
  Kept<Unanswered> unanswered;
  Laws laws;
  Probes probes;
};

}  // namespace derail::scenarios
