#pragma once

#include <derail/scenarios/broadcast/checked_backlog.hpp>
#include <derail/scenarios/broadcast/station_ledger.hpp>
#include <derail/sim/engine/time.hpp>
#include <derail/sim/world/nodes/kept.hpp>

#include <cstddef>
#include <deque>
#include <functional>
#include <memory>

namespace derail {
class Disk;
class Node;
}  // namespace derail

namespace derail::scenarios {

class OutboxFile;
class Resender;
struct StationContext;

using MakeResender = std::shared_ptr<Resender> (*)(Node&, const StationContext&, const Outbox&);
using MakeOutboxFile = std::shared_ptr<OutboxFile> (*)(Disk, gate::StationId, std::size_t stations);

/// Owns what messages point to, since they outlive the station that sent them.
struct SharedEvents {
  std::deque<Posting> postings;
  std::deque<Outbox> outboxes;
};

/// What all stations of a run share.
struct StationContext {
  std::size_t stations;
  /// The first so many stations save a log of their deliveries, for others to read.
  std::size_t gateways;
  std::size_t capacity;
  std::size_t window;
  Duration resend_after;
  Duration event_gap;
  /// The tries of one call after which a station starts again.
  int tries;
  bool has_epochs;
  gate::EpochAddress first_epoch;
  /// How many events each station produced, and all delivered, before the run.
  std::uint64_t earlier_events;
  MakeResender make_resender;
  MakeOutboxFile make_outbox_file;
  Kept<SharedEvents> shared;

  Kept<StationLedger> ledger;
  BacklogChecks backlog_checks;
  Probe rival_epochs, saved_in_pieces;
};

}  // namespace derail::scenarios
