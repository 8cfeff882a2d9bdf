#include <derail/scenarios/pipeline/joints.hpp>
#include <derail/sim/engine/text.hpp>

namespace derail::scenarios::piping {

Entry Entry::parse(std::string_view bytes) {
  const auto words = split(bytes, " ");
  const auto number = [&](std::size_t place) {
    return static_cast<std::uint32_t>(parse_integer(words.at(place)).value());
  };
  return {number(0), number(1), std::string(words.at(2))};
}

void Joints::relay(const std::function<void()>& publish,
                   const std::function<void()>& save_cursor) const {
  publish();
  save_cursor();
}

bool Joints::is_stored(const Entry& asked, const std::optional<Entry>& answer) const {
  return answer && answer->gateway == asked.gateway && answer->index == asked.index;
}

bool Joints::append(Store<Topic> topic, const Entry& entry) const {
  const auto if_next = [](Topic& partitions, const Entry& added) {
    auto& partition = partitions[added.gateway];
    if (partition.size() == added.index) partition.push_back(added.event);
  };
  return topic.write("append", if_next, entry).has_value();
}

}  // namespace derail::scenarios::piping
