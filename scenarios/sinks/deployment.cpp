#include <derail/model/coverage/memory.hpp>
#include <derail/model/coverage/sqlite.hpp>
#include <derail/scenarios/sinks/deployment.hpp>
#include <derail/scenarios/sinks/internal/coverage_service.hpp>
#include <derail/scenarios/sinks/internal/ledger.hpp>
#include <derail/scenarios/sinks/internal/sink_stores.hpp>
#include <derail/scenarios/sinks/internal/tracker.hpp>

namespace derail::scenarios::sinking {
namespace {

Probes declare_probes(World& world) {
  return {
      .out_of_order = world.sometimes("coverage has a hole"),
      .put_failed = world.sometimes("a write to a sink fails"),
      .record_failed = world.sometimes("recording a span fails"),
      .read_failed = world.sometimes("reading the gaps fails"),
      .written_again = world.sometimes("a span is written again"),
      .gap_replayed = world.sometimes("recovery replays a gap"),
      .hole_replayed = world.sometimes("recovery replays several gaps"),
      .handed_over_busy = world.sometimes("a lane is handed over with spans waiting"),
      .from_old_holder = world.sometimes("a former holder records a span"),
      .worker_given_up = world.sometimes("a silent worker is given up"),
      .reopened = world.sometimes("a restarted tracker finds a hole"),
  };
}

Verdict check_settled(const Deployment& deployment) {
  Ledger& ledger = *deployment.ledger;
  for (const Lane& lane : deployment.lanes) {
    Verdict closed = ledger.check_closed(lane, deployment.options.source->peek_end(lane.partition));
    if (!closed.holds()) return closed;
  }
  // A write that landed late may have replaced an object since its writer looked.
  for (const Lane& lane : deployment.lanes) {
    deployment.covered_is_written.check(ledger.inspect_all(lane, *deployment.sinks[lane.sink]));
  }
  return {};
}

}  // namespace

CoveragePointer shipped_memory_coverage() { return std::make_shared<coverage::InMemoryCoverage>(); }

CoveragePointer shipped_sqlite_coverage() {
  return coverage::SqliteCoverage::open("coverage.db").value_or(nullptr);
}

const Deployment& deploy(World& world, const Options& options, const Parts& parts) {
  std::vector<Lane> lanes;
  std::vector<std::shared_ptr<Sink>> sinks;
  for (const std::string& sink : options.sinks) {
    for (std::size_t place = 0; const auto& [topic, number] : options.partitions) {
      lanes.push_back({{sink, topic, number}, lanes.size(), sinks.size(), place++});
    }
    const std::string name = options.prefix + sink;
    sinks.push_back(options.on_disk ? disk_sink(world.disk(name), parts.write_file)
                                    : memory_sink(world, name));
  }
  std::function<CoveragePointer()> open_store = parts.open_store;
  if (!options.on_disk) {
    open_store = [service = as_service(world, options.prefix + "coverage", parts.make_store())] {
      return service;
    };
  }
  std::vector<Address> workers;
  workers.reserve(options.workers);
  for (std::size_t number = 1; number <= options.workers; ++number) {
    workers.push_back(world.address(fmt::format("{}w{}", options.prefix, number)));
  }

  const auto ledger = world.keep<Ledger>(lanes.size());
  const Deployment& deployment = *world.keep<Deployment>(Deployment{
      .options = options,
      .parts = parts,
      .lanes = std::move(lanes),
      .sinks = std::move(sinks),
      .open_store = std::move(open_store),
      .workers = workers,
      .tracker = world.address(options.prefix + "tracker"),
      .ledger = ledger,
      .covered_is_written = world.always("covered means durably written"),
      .gaps_are_exact = world.always("gaps are exact"),
      .probes = declare_probes(world),
  });
  for (const Address worker : workers) parts.add_worker(world, world.name_of(worker), &deployment);
  world.add_node<Tracker>(world.name_of(deployment.tracker), &deployment);
  world.eventually("every gap closes", [&deployment] { return check_settled(deployment); });
  return deployment;
}

Verdict check_records(const Deployment& deployment,
                      const std::function<std::string(LaneRef, Range)>& records_at) {
  for (const Lane& lane : deployment.lanes) {
    for (const auto& [name, range] : deployment.ledger->objects(lane)) {
      const std::optional<Object> object = deployment.sinks[lane.sink]->peek_durable(name);
      if (!object) continue;
      const std::string expected = records_at(lane, object->range);
      if (object->records != expected)
        return broken("wrong records in a sink", expected, object->records);
    }
  }
  return {};
}

}  // namespace derail::scenarios::sinking
