#include <derail/scenarios/pipeline/entry.hpp>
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

}  // namespace derail::scenarios::piping
