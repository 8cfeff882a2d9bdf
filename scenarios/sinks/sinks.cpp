#include <derail/scenarios/internal/answers.hpp>
#include <derail/scenarios/internal/parameters.hpp>
#include <derail/scenarios/sinks/sinks.hpp>

namespace derail::scenarios {
namespace sinking {
namespace {

/// A record is one letter, which follows from its offset.
std::string letters_at(Range range) {
  std::string records;
  for (Offset offset = range.start; offset < range.end; ++offset) {
    records += static_cast<char>('a' + offset % 26);
  }
  return records;
}

class Log final : public Source {
 public:
  explicit Log(Store<Ends> ends) : ends_(ends) {}

  std::optional<Ends> ends() const override {
    return answer_of(ends_.read("ends", [](const Ends& all) { return all; }));
  }

  std::optional<Offset> end(std::size_t partition) const override {
    const auto end_of = [](const Ends& all, std::size_t of) { return all[of]; };
    return answer_of(ends_.read("ends", end_of, partition));
  }

  std::optional<std::string> fetch(Span span) const override {
    const auto letters = [](const Ends& /*all*/, Span of) { return letters_at(of.range); };
    return answer_of(ends_.read("fetch", letters, span));
  }

  [[nodiscard]] Offset peek_end(std::size_t partition) const override {
    return ends_.peek()[partition];
  }

 private:
  Store<Ends> ends_;
};

struct Append {
  std::size_t partition = 0;
  Offset records = 0;

  [[nodiscard]] std::string describe() const {
    return fmt::format("{} to partition {}", records, partition);
  }
};

void produce(Node& self, Store<Ends> ends, std::size_t most_records, Duration gap) {
  self.on_operation("append", gap, [=, &self](int /*id*/) {
    const std::size_t partition = self.choose("partition", ends.peek().size());
    const auto records = static_cast<Offset>(1 + self.choose("more records", most_records));
    const auto grow = [](Ends& all, Append append) { all[append.partition] += append.records; };
    static_cast<void>(ends.write("append", grow, Append{partition, records}));
  });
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

  world.fault_phase(100ms, 2s);
  world.settle_within(16s);
  world.step_budget(200'000 * (options.workers + sink_count * options.partitions.size()));
  limit_timeout(world, "patience", 4, 20);
  limit_history(world, {"duration"}, "handover_gap", 2e6);
  limit_history(world, {"sinks", "duration"}, "append_gap", 1e6);
  limit_history(world, {"sinks", "batch", "duration"}, "append_gap", 4e6);

  const auto ends = world.store<Ends>("log", Ends(options.partitions.size()));
  options.source = std::make_shared<Log>(ends);
  const Deployment& deployment = deploy(world, options, parts);
  world.eventually("the sinks hold the log's records", [&deployment] {
    return check_records(deployment,
                         [](LaneRef /*lane*/, Range range) { return letters_at(range); });
  });
  world.spare(world.add_node("producer", produce, ends, most_records, gap));
}

}  // namespace derail::scenarios
