#include <derail/model/gate/stamp.hpp>

#include <fmt/format.h>

namespace derail::gate {

std::string to_string(StationId station) {
  return std::to_string(static_cast<std::uint32_t>(station));
}

std::string to_string(const Stamp& stamp) {
  const std::string tag = stamp.tag == 0 ? "" : fmt::format("/{}", stamp.tag);
  return fmt::format("{}.{}{}@{}", stamp.physical, stamp.logical, tag, stamp.station);
}

}  // namespace derail::gate
