#pragma once

#include <derail/scenarios/pubsub/internal/ledger.hpp>
#include <derail/scenarios/pubsub/internal/segments.hpp>
#include <derail/scenarios/pubsub/internal/stored_consumer.hpp>
#include <derail/scenarios/pubsub/internal/stored_files.hpp>
#include <derail/scenarios/pubsub/service.hpp>

#include <boost/container/flat_map.hpp>

#include <optional>
#include <vector>

namespace derail::scenarios {

/// Says where a broker's journal is, which is either on a disk or in a volume.
struct BrokerStorage {
  std::optional<Disk> disk;
  std::optional<Store<FileVolume>> volume;
  /// There is one in the runs that can damage the disk.
  std::optional<Store<broker::Extent>> witness;
  std::optional<std::uint64_t> size_limit;
};

/// Holds the journal from before the run while it is being written.
struct HistoryDraft {
  broker::MemoryFiles files;
  int events = 0;
  broker::Cursor last;
  bool is_installed = false;
};

/// Holds what the broker's node knows of one consumer before it has loaded anything.
struct ConsumerSite {
  struct Probes {
    Probe recovered, from_now, sought, redelivered, out_of_order, unrecorded, overtaken, expired;
  };

  Address client;
  /// It is the consumer's place in the ledger.
  std::size_t place;
  brokering::ConsumerConfig config;
  brokering::ConsumerFactory open;
  Store<ConsumerRecord> store;
  Probes probes;
};

struct BrokerService {
  struct Laws {
    Law delivery, cursors, contents, duplicates, redelivery, expiry, retention, errors;
  };
  struct Probes {
    Probe duplicate, rejected, write_failed, undo_failed, timed_out, revocation_failed, surfaced,
        from_journal, fell_back, pruned, expired, torn_tail, redelivering, passed_over, overlapped;
    std::optional<Probe> too_large, damage_found;
  };
  /// The event that each publisher is waiting to hear of.
  using Unanswered = boost::container::flat_map<Address, std::optional<broker::Event>>;

  Address address;
  broker::BrokerFactory open;
  brokering::ServerRole serve;
  broker::Settings settings;
  int tasks;
  Duration prune_gap;
  BrokerStorage storage;
  BrokerHistory history;
  std::function<broker::Event(int number)> backlog_event;
  Kept<HistoryDraft> draft;
  Kept<std::vector<ConsumerSite>> consumers;
  Kept<broker::Catalog> catalog;

  Kept<BrokerLedger> ledger;
  Kept<SegmentLedger> segments;
  Kept<Unanswered> unanswered;
  Laws laws;
  Probes probes;
};

}  // namespace derail::scenarios
