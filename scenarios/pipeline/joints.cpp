#include <derail/scenarios/pipeline/joints.hpp>
#include <derail/sim/engine/text.hpp>

#include <fmt/compile.h>

namespace derail::scenarios::piping {

std::string Entry::key() const { return fmt::format(FMT_COMPILE("g{}:{}"), gateway + 1, index); }

std::string Entry::bytes() const {
  return fmt::format(FMT_COMPILE("{} {} {}"), gateway, index, event);
}

Entry Entry::parse(std::string_view bytes) {
  const auto take_number = [&bytes] {
    const std::size_t space = bytes.find(' ');
    const auto number = static_cast<std::uint32_t>(parse_integer(bytes.substr(0, space)).value());
    bytes.remove_prefix(space + 1);
    return number;
  };
  const std::uint32_t gateway = take_number();
  const std::uint32_t index = take_number();
  return {gateway, index, std::string(bytes)};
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
