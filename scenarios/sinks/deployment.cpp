#include <derail/scenarios/sinks/deployment.hpp>
#include <derail/scenarios/sinks/internal/coverage_stores.hpp>
#include <derail/scenarios/sinks/internal/ledger.hpp>

#include <stdexcept>

namespace derail::scenarios::sinking {
namespace {

Laws declare_laws(World& world) {
  return {
      .covered_is_written = world.always("covered means durably written"),
      .gaps_are_exact = world.always("gaps are exact"),
      .confirmations = world.always("the tracker confirms only what is recorded"),
      .replays = world.always("nothing that is recorded is assigned again"),
      .writes = world.always("a worker writes only what it was assigned"),
      .refusals = world.always("a store or a sink refuses only with cause"),
      .moves = world.always("a lane moves only with cause"),
  };
}

Probes declare_probes(World& world, const Options& options) {
  const auto only_if = [&world](bool can_happen, std::string_view name) {
    const Probe probe = world.sometimes(name);
    if (!can_happen) world.never({name});
    return probe;
  };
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
      .too_large = only_if(options.largest_object != Options().largest_object,
                           "an object is too large for its sink"),
      .record_overtaken = only_if(options.connections > 1, "a record is overtaken by a later one"),
      .store_damaged = only_if(options.damage, "the coverage store is found damaged"),
      .loss_found = only_if(options.damage, "the scrubber finds a loss"),
  };
}

void require_consistent(const Options& options, const Parts& parts) {
  if (options.damage && !options.on_disk) throw std::invalid_argument("damage needs on_disk");
  if (options.old_gaps < 0 || options.oldest_gap() < 0) {
    throw std::invalid_argument("old_gaps must be from 0 to half of first_offset");
  }
  if (options.on_disk && options.is_aged() && !parts.open_store.takes_place()) {
    throw std::invalid_argument("an aged run needs an open_store that takes a StorePlace");
  }
}

Verdict check_settled(const Deployment& deployment) {
  Ledger& ledger = *deployment.ledger;
  for (const Lane& lane : deployment.lanes) {
    Verdict closed = ledger.check_closed(lane, deployment.options.source->peek_end(lane.partition));
    if (!closed.holds()) return closed;
  }
  // A write that landed late may have replaced an object since its writer looked.
  for (const Lane& lane : deployment.lanes) {
    deployment.laws.covered_is_written.check(
        ledger.inspect_all(lane, *deployment.sinks[lane.sink]));
  }
  return {};
}

// The world excuses this law for as long as a node reports the damage.
Verdict check_nothing_lost(const Deployment& deployment) {
  const Options& options = deployment.options;
  for (const Lane& lane : deployment.lanes) {
    const Range copied{options.first_offset, options.source->peek_end(lane.partition)};
    Verdict kept = deployment.ledger->check_kept({lane, copied}, *deployment.sinks[lane.sink]);
    if (!kept.holds()) return kept;
  }
  return {};
}

void expose_sinks(World& world, const Deployment& deployment) {
  for (const std::shared_ptr<Sink>& sink : deployment.sinks) {
    if (const auto disk = sink->disk()) world.allow_damage({.disks = {std::string(disk->name())}});
  }
  deployment.parts.add_scrubber(world, deployment.options.prefix + "scrubber", &deployment);
  world.eventually("a loss from a sink is reported",
                   [&deployment] { return check_nothing_lost(deployment); });
}

}  // namespace

const Deployment& deploy(World& world, const Options& options, const Parts& parts) {
  require_consistent(options, parts);
  std::vector<Lane> lanes;
  std::vector<std::shared_ptr<Sink>> sinks;
  for (const std::string& sink : options.sinks) {
    for (std::size_t place = 0; const auto& [topic, number] : options.partitions) {
      lanes.push_back({{sink, topic, number}, lanes.size(), sinks.size(), place++});
    }
    sinks.push_back(parts.make_sink(
        world, {options.prefix + sink, options.on_disk, options.largest_object, parts.write_file}));
  }
  std::vector<Address> workers;
  workers.reserve(options.workers);
  for (std::size_t number = 1; number <= options.workers; ++number) {
    workers.push_back(world.address(fmt::format("{}w{}", options.prefix, number)));
  }

  const auto ledger = world.keep<Ledger>(lanes.size());
  Deployment& deployment = *world.keep<Deployment>(Deployment{
      .options = options,
      .parts = parts,
      .lanes = std::move(lanes),
      .sinks = std::move(sinks),
      .workers = workers,
      .tracker = world.address(options.prefix + "tracker"),
      .probes = declare_probes(world, options),
      .ledger = ledger,
      .laws = declare_laws(world),
  });
  deployment.open_store = add_coverage_store(world, deployment);
  for (const Address worker : workers) parts.add_worker(world, world.name_of(worker), &deployment);
  parts.add_tracker(world, world.name_of(deployment.tracker), &deployment);
  world.eventually("every gap closes", [&deployment] { return check_settled(deployment); });
  if (options.damage) expose_sinks(world, deployment);
  return deployment;
}

Verdict check_records(const Deployment& deployment,
                      const std::function<std::string(LaneRef, Range)>& records_at) {
  for (const Lane& lane : deployment.lanes) {
    for (const auto& [name, range] : deployment.ledger->objects(lane)) {
      const std::optional<Object> object = deployment.sinks[lane.sink]->peek_durable(name);
      if (!object) continue;
      const std::string expected = records_at(lane, object->range);
      if (object->records == expected) continue;
      return broken("wrong records in a sink",
                    fmt::format("{} holds {:?}", Span{lane, object->range}.describe(), expected),
                    fmt::format("the object {} holds {:?}", name, object->records));
    }
  }
  return {};
}

}  // namespace derail::scenarios::sinking
