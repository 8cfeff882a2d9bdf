#include <derail/scenarios/internal/parameters.hpp>
#include <derail/scenarios/sinks/sinks.hpp>

#include <algorithm>

namespace derail::scenarios {
namespace sinking {
namespace {

struct Append {
  std::size_t partition = 0;
  Offset records = 0;

  [[nodiscard]] std::string describe() const {
    return fmt::format("{} to partition {}", records, partition);
  }
};

struct Workload {
  std::size_t most_records;
  Duration gap;
  bool overlaps;
  Probe overtaken;
};

void append_in_transaction(Store<Log> log, Append append, Probe overtaken) {
  struct Taken {
    std::size_t partition;
    Range offsets;

    [[nodiscard]] std::string describe() const { return to_string(offsets); }
  };
  const auto begin = [](Log& contents, Append added) {
    return Taken{added.partition, contents.begin(added.partition, added.records)};
  };
  const auto commit = [](Log& contents, Taken taken, Append /*added*/) {
    contents.commit(taken.partition, taken.offsets);
    return taken.offsets;
  };
  const auto roll_back = [](Log& contents, Taken taken) {
    contents.roll_back(taken.partition, taken.offsets);
  };
  const StoreResult<Range> offsets = log.transact("append", begin, commit, roll_back, append);
  overtaken.reach_if(offsets && log.peek().stable_end(append.partition) < offsets->start);
}

void produce(Node& self, Store<Log> log, Workload workload) {
  self.on_operation("append", workload.gap, [=, &self](int /*id*/) {
    const std::size_t partition = self.choose("partition", log.peek().partitions());
    const Append append{
        partition, static_cast<Offset>(1 + self.choose("more records", workload.most_records))};
    if (workload.overlaps) {
      return self.spawn("append", [=] { append_in_transaction(log, append, workload.overtaken); });
    }
    const auto grow = [](Log& contents, Append added) {
      contents.append(added.partition, added.records);
    };
    static_cast<void>(log.write("append", grow, append));
  });
}

/// Draws how old the deployment is, and whether its disks can be damaged.
void draw_wear(World& world, const Parts& parts, Options& options) {
  // On a disk each old range costs a transaction.
  constexpr int fewer_on_disk = 16;
  constexpr int old_gaps_for_each_writer = 64;
  constexpr Duration time_for_each_old_gap = 500us;

  const bool damage =
      world.parameter("damage", {"none", {"some", 3}}, "whether disks can be damaged") == "some";
  options.damage = damage && options.on_disk;
  const auto first_offset = static_cast<Offset>(
      world.aged("first_offset", 0, std::uint64_t{1} << 62, "the offset of the first append"));
  const int old_ranges = world.aged_size(
      "old_ranges", 8192, "the ranges that the coverage store begins with; a sixteenth on a disk");
  const bool are_replayed =
      world.parameter("old_ranges_are", {{"retired", 7}, "replayed"},
                      "whether those are a former topic's, or lie between the first lane's gaps") ==
      "replayed";
  if (options.on_disk && !parts.open_store.takes_place()) return;

  (are_replayed ? options.old_gaps : options.retired_ranges) =
      options.on_disk ? (old_ranges + fewer_on_disk - 1) / fewer_on_disk : old_ranges;
  options.first_offset = std::max(first_offset, 2 * options.old_gaps);
  // Each handover and audit reads all gaps, so a run with many has few handovers and ends soon.
  options.handover_gap = std::max(options.handover_gap, time_for_each_old_gap * options.old_gaps);
  options.writers = std::max(
      options.writers,
      static_cast<std::size_t>(std::min<Offset>(options.old_gaps / old_gaps_for_each_writer, 32)));
}

}  // namespace
}  // namespace sinking

void sinks(World& world, const SinksParts& parts) {
  using namespace sinking;
  Options options{
      .workers = draw_count(world, "workers", between(2, 3).allowing(1, 1000), "how many workers"),
      .writers = draw_count(world, "writers", between(1, 4).allowing(1, 64),
                            "spans that a worker writes at once"),
      .longest_span = world.parameter("span", between(1, 6).allowing(1, 10000),
                                      "the most records in one object"),
      .on_disk = world.parameter("storage", {{"memory", 16}, "disk"},
                                 "whether sinks are files, and coverage is in SQLite") == "disk",
      .patience = world.parameter(
          "patience", between(160ms, 160ms).allowing(1ms, 1h).timeout().slow_above().slow_below(),
          "the silence after which a worker loses its lanes"),
      .handover_gap =
          world.parameter("handover_gap", between(5ms, 80ms).allowing(1us, 24h).slow_below(),
                          "there is at most one planned handover for each such span"),
  };
  const std::size_t sink_count =
      draw_count(world, "sinks", between(1, 3).allowing(1, 100).slow_above(), "how many sinks");
  for (std::size_t number = 1; number <= sink_count; ++number) {
    options.sinks.push_back(fmt::format("sink{}", number));
  }
  // Two topics take turns, so that keys differ in each of their three parts.
  const int partitions = world.parameter("partitions", between(1, 3).allowing(1, 1000).slow_above(),
                                         "partitions of all topics");
  for (int place = 0; place < partitions; ++place) {
    options.partitions.push_back({place % 2 == 0 ? "orders" : "stock", place / 2});
  }
  const std::size_t most_records =
      draw_count(world, "batch", between(3, 8).allowing(1, 10000).slow_above(),
                 "the most records in one append");
  const Duration gap =
      world.parameter("append_gap", between(50ms, 50ms).allowing(1us, 24h).slow_below(),
                      "there is at most one append for each such span");
  const bool overlaps =
      world.parameter("commits", {{"serial", 2}, "overlapping"},
                      "whether appends overlap, and records to a store in memory") == "overlapping";
  const int connections =
      world.knob("connections", 4, 2, "the most records that are open at once, if they overlap");
  // SQLite takes one write at a time.
  if (overlaps && !options.on_disk) options.connections = static_cast<std::size_t>(connections);
  options.largest_object = static_cast<std::size_t>(
      world.knob("largest_object", 10'000, 1, "the most records that a sink takes in one object"));
  const int largest_page =
      world.knob("largest_page", 10'000, 1, "the most offsets that the log gives in one read");
  draw_wear(world, parts, options);

  world.fault_phase(100ms, 2s);
  world.settle_within(16s + 2ms * options.old_gaps);
  world.step_budget(200'000 * (options.workers + sink_count * options.partitions.size()) +
                    200 * static_cast<std::size_t>(options.old_gaps));
  limit_timeout(world, "patience", 4, 20);
  limit_history(world, {"duration"}, "handover_gap", 2e6);
  limit_history(world, {"sinks", "duration"}, "append_gap", 1e6);
  limit_history(world, {"sinks", "batch", "duration"}, "append_gap", 4e6);

  const auto log = world.store<Log>("log", options.partitions.size(), options.first_offset)
                       .refuse_above(static_cast<std::size_t>(largest_page));
  options.source = parts.make_reader(log, largest_page);
  const Deployment& deployment = deploy(world, options, parts);
  world.eventually("the sinks hold the log's records", [&deployment, log] {
    return check_records(deployment, [log](LaneRef lane, Range range) {
      return log.peek().records(lane->partition, range);
    });
  });
  const Workload workload{most_records, gap, overlaps,
                          world.sometimes("an append commits before an earlier one")};
  world.spare(world.add_node("producer", produce, log, workload));
}

}  // namespace derail::scenarios
