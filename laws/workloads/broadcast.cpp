// Judges a history of the broadcast workload. A node's list only grows, so its last says it all.

#include <derail/laws/workloads/internal/checking.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

namespace derail::workloads {
namespace {

class BroadcastChecker {
 public:
  explicit BroadcastChecker(const HistoryOf<Broadcast>& history)
      : history_(history),
        writes_(Writes::of<Broadcast::Produce>(history)),
        nodes_(history.client_count()) {}

  Assessment assess() {
    Assessment result;
    std::optional<Contradiction>& found = result.contradiction;
    for (const OperationId id : history_.successes()) {
      if (!found) found = take_reply(id);
    }
    std::erase_if(nodes_, [](const Deliveries& node) { return !node.last_read; });
    for (const Deliveries& producer : nodes_) {
      result.shows_a_write |= !producer.list.empty();
      for (const Deliveries& node : nodes_) {
        if (!found) found = check_order(producer, node);
      }
    }
    if (!found) found = check_everywhere(result.unconfirmed);
    if (!found) found = check_finished();
    return result;
  }

 private:
  struct Deliveries {
    struct OfValue {
      std::size_t first_place = 0;
      std::size_t count = 0;
    };

    std::optional<OperationId> last_read;
    std::span<const Value> list;
    std::vector<OperationId> first_reads;  // For each place, this read first showed it.
    std::unordered_map<Value, OfValue> values;
  };

  void owe(Value value, OperationId witness) {
    if (owed_values_.insert(value).second) owed_.emplace_back(value, witness);
  }

  std::optional<Contradiction> take_reply(OperationId id) {
    if (const auto* const produce = request_as<Broadcast::Produce>(history_, id)) {
      owe(produce->value, id);
      return std::nullopt;
    }
    const std::span<const Value> list = *reply_to<Broadcast::Delivered>(history_, id);
    const std::string& name = history_.client_of(id);
    Deliveries& node = nodes_[history_[id].client];
    if (const auto [old, now] = std::ranges::mismatch(node.list, list); old != node.list.end()) {
      const std::size_t place = old - node.list.begin();
      return Contradiction{
          Broadcast::kept_law,
          {cause::delivery_undone,
           fmt::format("{} stays at place {} of {}'s list", *old, place + 1, name),
           now == list.end() ? "the list ends before that" : fmt::format("{} is there", *now)},
          {node.first_reads[place], id}};
    }
    for (std::size_t place = node.list.size(); place < list.size(); ++place) {
      const Value value = list[place];
      if (auto found = writes_.check_source(Broadcast::once_law, value, id)) return found;
      const std::span<const OperationId> writes = writes_.possible(value);
      auto& count = node.values.try_emplace(value, Deliveries::OfValue{place}).first->second.count;
      if (count == writes.size() || history_[writes[count]].begin > history_[id].end) {
        return Contradiction{Broadcast::once_law,
                             {cause::repeated, fmt::format("{} delivers {} once", name, value),
                              fmt::format("it does so again, at place {}", place + 1)},
                             {writes.front(), id}};
      }
      ++count;
      node.first_reads.push_back(id);
      owe(value, id);
    }
    node.list = list;
    node.last_read = id;
    return std::nullopt;
  }

  // A value that was produced more than once has no one place, so its order is not judged.
  std::optional<Contradiction> check_order(const Deliveries& producer,
                                           const Deliveries& node) const {
    constexpr std::size_t nowhere = std::numeric_limits<std::size_t>::max();
    const ClientId client = history_[*producer.last_read].client;
    // Of the values so far in the producer's list, this one is the furthest back in the node's.
    Value furthest = 0;
    std::size_t furthest_place = 0;
    for (std::size_t at = 0; at < producer.list.size(); ++at) {
      const Value value = producer.list[at];
      const std::span<const OperationId> writes = writes_.possible(value);
      if (writes.size() > 1) continue;
      const auto found = node.values.find(value);
      const std::size_t place = found == node.values.end() ? nowhere : found->second.first_place;
      if (place >= furthest_place) {
        furthest = value;
        furthest_place = place;
      } else if (history_[writes.front()].client == client) {
        const OperationId read = node.first_reads[place];
        return Contradiction{Broadcast::order_law,
                             {cause::not_causal,
                              fmt::format("{} comes after {}, as it does at its producer, {}",
                                          value, furthest, history_.name_of(client)),
                              fmt::format("{} delivers it first", history_.client_of(read))},
                             {writes.front(), producer.first_reads[at], read}};
      }
    }
    return std::nullopt;
  }

  std::optional<Contradiction> check_everywhere(std::size_t& unconfirmed) const {
    for (const auto& [value, witness] : owed_) {
      bool is_everywhere = true;
      for (const Deliveries& node : nodes_) {
        if (node.values.contains(value)) continue;
        is_everywhere = false;
        const OperationId read = *node.last_read;
        if (!writes_.counts_as_final(read) || history_[read].begin < history_[witness].end)
          continue;
        return Contradiction{
            Broadcast::loss_law,
            {cause::not_delivered,
             fmt::format(
                 "{}, which {} {}, is delivered everywhere", value, history_.client_of(witness),
                 request_as<Broadcast::Produce>(history_, witness) ? "produced" : "delivered"),
             fmt::format("{} lacks it in the end", history_.client_of(read))},
            {writes_.possible(value).front(), witness, read}};
      }
      if (!is_everywhere) ++unconfirmed;
    }
    return std::nullopt;
  }

  // Each client is a part of the system, so every one must answer.
  std::optional<Contradiction> check_finished() const {
    const auto succeeded = [&](OperationId id) { return history_[id].succeeded(); };
    for (const std::vector<OperationId>& reads : final_reads_by_client(history_)) {
      if (reads.empty() || std::ranges::any_of(reads, succeeded)) continue;
      return unfinished(Broadcast::finish_law, history_, reads.back());
    }
    return std::nullopt;
  }

  const HistoryOf<Broadcast>& history_;
  const Writes writes_;
  std::vector<Deliveries> nodes_;
  /// Each value that was acknowledged or delivered, with the first reply that says so.
  std::vector<std::pair<Value, OperationId>> owed_;
  std::unordered_set<Value> owed_values_;
};

}  // namespace

Assessment assess(const HistoryOf<Broadcast>& history) {
  return BroadcastChecker(history).assess();
}

}  // namespace derail::workloads
