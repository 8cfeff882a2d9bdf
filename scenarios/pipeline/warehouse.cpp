#include <derail/scenarios/internal/answers.hpp>
#include <derail/scenarios/pipeline/warehouse.hpp>
#include <derail/sim/engine/text.hpp>

namespace derail::scenarios::piping {
namespace {

constexpr Duration shortest_poll = 20ms;
constexpr Duration longest_poll = 1s;

using sinking::Ends;

class TopicSource final : public sinking::Source {
 public:
  explicit TopicSource(Store<Topic> topic) : topic_(topic) {}

  std::optional<Ends> ends() const override {
    const auto ends_of = [](const Topic& topic) {
      Ends all;
      all.reserve(topic.size());
      for (const auto& partition : topic) all.push_back(std::ssize(partition));
      return all;
    };
    return answer_of(topic_.read("ends", ends_of));
  }

  std::optional<sinking::Offset> end(std::size_t partition) const override {
    const auto end_of = [](const Topic& topic, std::size_t of) { return std::ssize(topic[of]); };
    return answer_of(topic_.read("ends", end_of, partition));
  }

  std::optional<std::string> fetch(sinking::Span span) const override {
    const auto slice = [](const Topic& topic, sinking::Span of) {
      return records_of(topic[of.lane->partition], of.range);
    };
    return answer_of(topic_.read("fetch", slice, span));
  }

  [[nodiscard]] sinking::Offset peek_end(std::size_t partition) const override {
    return std::ssize(topic_.peek()[partition]);
  }

 private:
  Store<Topic> topic_;
};

}  // namespace

Warehouse::Warehouse(Node& self, const WarehouseLinks& links)
    : self_(self), links_(links), host_(self, *links.feed) {
  for (int task = 0; task < settings_of(*links.feed).connections; ++task) {
    self.spawn("entries", [this] { take_entries(); });
  }
  for (std::uint32_t gateway = 0; gateway < gateways; ++gateway) {
    self.spawn("export", [this, gateway] { export_entries(gateway); });
  }
}

// An entry has a row and a key of its own, so a repeat changes nothing, however late it comes.
// Each gateway also has a row that keeps changing, and those share the key of the latest entry.
void Warehouse::take_entries() {
  for (;;) {
    const auto [put, from] = self_.receive<Put>();
    const Entry& entry = put.entry;
    if (entry.index >= exported_[entry.gateway] + links_.most_waiting) continue;
    const std::int64_t gateway_row = 1 + entry.gateway;
    const projector::RowId own_row{gateway_row + (std::int64_t{entry.index} + 1) * gateways};
    const std::string key = entry.key();
    const bool stored =
        host_.put(own_row, {.key = key, .value = entry.event, .final = true}).has_value();
    stored_.notify();
    if (!stored) continue;
    self_.send(from, Stored{entry});
    static_cast<void>(host_.put(projector::RowId{gateway_row}, {.key = "latest", .value = key}));
  }
}

void Warehouse::export_entries(std::uint32_t gateway) {
  const auto if_next = [](Topic& partitions, const Entry& added) {
    auto& partition = partitions[added.gateway];
    if (partition.size() == added.index) partition.push_back(added.event);
  };
  for (std::uint32_t index = await_topic_end(gateway);; ++index) {
    const Entry entry = await_in_feed(gateway, index);
    while (!links_.topic.write("append", if_next, entry)) self_.sleep(shortest_poll);
    self_.note("exports g{}:{}", gateway + 1, index);
  }
}

std::uint32_t Warehouse::await_topic_end(std::uint32_t gateway) {
  std::optional<sinking::Offset> end;
  while (!(end = TopicSource(links_.topic).end(gateway))) self_.sleep(shortest_poll);
  if (self_.restarts() > 0) self_.landmark("resumes its export at g{}:{}", gateway + 1, *end);
  return static_cast<std::uint32_t>(*end);
}

Entry Warehouse::await_in_feed(std::uint32_t gateway, std::uint32_t index) {
  exported_[gateway] = index;
  const std::string key = Entry{gateway, index}.key();
  for (Duration pause = shortest_poll;;) {
    const auto item = host_.find(key);
    if (item && *item) return {gateway, index, (*item)->value};
    pause = stored_.wait(pause) ? shortest_poll : std::min(2 * pause, longest_poll);
    self_.sleep(shortest_poll);
  }
}

std::string records_of(const std::vector<std::string>& partition, sinking::Range range) {
  return joined(std::span(partition).subspan(range.start, range.end - range.start), " ");
}

std::shared_ptr<const sinking::Source> as_source(Store<Topic> topic) {
  return std::make_shared<TopicSource>(topic);
}

}  // namespace derail::scenarios::piping
