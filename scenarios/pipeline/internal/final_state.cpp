#include <derail/scenarios/pipeline/internal/final_state.hpp>
#include <derail/scenarios/pipeline/warehouse.hpp>

namespace derail::scenarios::piping {
namespace {

// The reference model of the whole pipeline is a copy: each partition is its gateway's log.
Verdict check_topic_follows(const SavedState& station, const std::vector<std::string>& partition,
                            std::uint32_t gateway) {
  const auto at = [gateway](std::size_t index) {
    return fmt::format("g{}:{}", gateway + 1, index);
  };
  for (std::size_t index = 0; index < std::max(partition.size(), station.log.size()); ++index) {
    const std::string logged =
        index < station.log.size() ? to_string(station.log[index]->id) : "nothing";
    const std::string copied = index < partition.size() ? partition[index] : "nothing";
    if (logged == copied) continue;
    return broken(index < partition.size() ? "wrong entry in the topic" : "entry never arrives",
                  fmt::format("the topic is a copy of s{}'s log, which has {} at {}", gateway + 1,
                              logged, at(index)),
                  fmt::format("the topic has {} there", copied));
  }
  return {};
}

}  // namespace

Verdict check_final_state(const Stations& stations, const Topic& topic,
                          const sinking::Deployment& sinks) {
  for (std::uint32_t gateway = 0; gateway < gateways; ++gateway) {
    const SavedState& saved = stations.stores[gateway].peek();
    const std::size_t delivered = stations.context.ledger->deliveries(gate::StationId{gateway + 1});
    if (saved.checkpoint->deliveries != delivered) {
      return broken("deliveries never logged",
                    fmt::format("s{} logs all its {} deliveries", gateway + 1, delivered),
                    fmt::format("its log has {} of them", saved.checkpoint->deliveries));
    }
    if (Verdict copy = check_topic_follows(saved, topic[gateway], gateway); !copy.holds())
      return copy;
  }
  return check_records(sinks, [&](sinking::LaneRef lane, sinking::Range range) {
    return records_of(topic[lane->partition], range);
  });
}

}  // namespace derail::scenarios::piping
