#pragma once

#include <derail/scenarios/sinks/parts.hpp>

#include <limits>

namespace derail::scenarios::sinking {

class Ledger;

struct Partition {
  std::string topic;
  std::int32_t number = 0;
};

struct Options {
  /// Goes before the names of the nodes and the stores.
  std::string prefix;
  std::shared_ptr<const Source> source;
  /// In the source's order.
  std::vector<Partition> partitions;
  std::vector<std::string> sinks;
  std::size_t workers = 2;
  /// The spans that one worker writes at once.
  std::size_t writers = 2;
  Offset longest_span = 4;
  bool on_disk = false;
  /// The silence after which a worker loses its lanes. Other timeouts follow from it.
  Duration patience = 160ms;
  /// There is at most one planned handover for each such span.
  Duration handover_gap = 160ms;

  /// The spans that the tracker records at once. If there are several, a coverage store in memory
  /// can hold one open, or roll it back, while later ones commit.
  std::size_t connections = 1;
  /// Sinks refuse an object with more bytes of records. It must be enough for any one record.
  std::size_t largest_object = std::numeric_limits<std::size_t>::max();
  /// Whether the disks of the sinks and the tracker may be damaged. It needs `on_disk`.
  bool damage = false;

  // What the run begins with. On disk these need an `open_store` that takes a StorePlace.

  /// Each partition has so many records, which were copied, recorded and then moved out of the
  /// sinks.
  Offset first_offset = 0;
  /// In the first lane, so many of the last of those were missed: every second one.
  Offset old_gaps = 0;
  /// The coverage store also has so many ranges of a topic that is no longer copied.
  Offset retired_ranges = 0;

  [[nodiscard]] bool is_aged() const { return first_offset > 0 || retired_ranges > 0; }
  /// Gives the offset below which every lane is whole from the start.
  [[nodiscard]] Offset oldest_gap() const { return first_offset - 2 * old_gaps; }
};

struct Probes {
  Probe out_of_order, put_failed, record_failed, read_failed, written_again;
  Probe gap_replayed, hole_replayed, handed_over_busy, from_old_holder, worker_given_up, reopened;
  Probe too_large, record_overtaken, store_damaged, loss_found;
};

/// Only the ports check these.
struct Laws {
  Law covered_is_written, gaps_are_exact, confirmations, replays, writes, refusals, moves;
};

/// What the nodes of one run share. It does not change once the run has begun.
struct Deployment {
  Options options;
  Parts parts;
  std::vector<Lane> lanes;
  std::vector<std::shared_ptr<Sink>> sinks;
  std::vector<Address> workers;
  Address tracker;
  Probes probes;

  // The rest is for the ports.

  std::function<OpenedCoverage()> open_store;
  Kept<Ledger> ledger;
  Laws laws;
};

/// The sinks scenario without its log, for a larger world: the workers, the tracker, the stores
/// and the laws, and with damage the scrubber. The result lasts as long as the world. Throws
/// std::invalid_argument if the options contradict each other.
const Deployment& deploy(World& world, const Options& options, const Parts& parts);

/// For laws: each durable object has the records that `records_at` gives for its offsets.
Verdict check_records(const Deployment& deployment,
                      const std::function<std::string(LaneRef, Range)>& records_at);

}  // namespace derail::scenarios::sinking
