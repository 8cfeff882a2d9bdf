#pragma once

#include <derail/scenarios/sinks/sink.hpp>

namespace derail::scenarios::sinking {

class Ledger;
class Worker;
struct Deployment;

using CoveragePointer = std::shared_ptr<coverage::CoverageStore>;

CoveragePointer shipped_memory_coverage();

/// Opens the file on the running node's disk. Null if that failed.
CoveragePointer shipped_sqlite_coverage();

Address add_usual_worker(World&, std::string_view name, const Deployment*);

/// The replaceable parts of the sinks scenario.
struct Parts {
  /// For `storage=memory`, once a run. The store outlives crashes, and the world makes it fail.
  std::function<CoveragePointer()> make_store = shipped_memory_coverage;
  /// For `storage=disk`, in the tracker, at each start until it gives a store.
  std::function<CoveragePointer()> open_store = shipped_sqlite_coverage;
  /// Goes around either, inside the tracker: it sees their failures, and dies in a crash.
  std::function<CoveragePointer(CoveragePointer)> wrap_store = std::identity();

  Address (*add_worker)(World&, std::string_view name, const Deployment*) = add_usual_worker;
  std::function<std::string(Span)> name_object = name_by_range;
  FileWriter write_file = replace_file;

  template <std::derived_from<Worker> Logic>
  void work_with() {
    add_worker = [](World& world, std::string_view name, const Deployment* deployment) {
      return world.add_node<Logic>(name, deployment);
    };
  }
};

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
};

struct Probes {
  Probe out_of_order, put_failed, record_failed, read_failed, written_again;
  Probe gap_replayed, hole_replayed, handed_over_busy, from_old_holder, worker_given_up, reopened;
};

/// What the nodes of one run share. It does not change once the run has begun.
struct Deployment {
  Options options;
  Parts parts;
  std::vector<Lane> lanes;
  std::vector<std::shared_ptr<Sink>> sinks;
  /// Null if it failed. Blocks.
  std::function<CoveragePointer()> open_store;
  std::vector<Address> workers;
  Address tracker;
  Kept<Ledger> ledger;
  Law covered_is_written, gaps_are_exact;
  Probes probes;
};

/// The sinks scenario without its log, for a larger world: the workers, the tracker, the stores
/// and the laws. The result lasts as long as the world.
const Deployment& deploy(World& world, const Options& options, const Parts& parts);

/// For laws: each durable object has the records that `records_at` gives for its offsets.
Verdict check_records(const Deployment& deployment,
                      const std::function<std::string(LaneRef, Range)>& records_at);

}  // namespace derail::scenarios::sinking
