#include <derail/model/router/error.hpp>
#include <derail/model/router/event.hpp>

#include <fmt/format.h>

#include <array>

namespace derail::router {
namespace {

std::string detail(const NotActive& error) {
  return fmt::format("the router is {}", to_string(error.state));
}
std::string detail(const SequenceBackward& error) {
  return fmt::format("{} is before {}", to_string(error.incoming), to_string(error.last));
}
std::string detail(const SequenceGap& error) {
  return fmt::format("{} cannot follow {}", to_string(error.incoming), to_string(error.last));
}
std::string detail(const PositionConflict& error) {
  return fmt::format("another event is at {}", to_string(error.at));
}
std::string detail(const Storage& error) { return error.message; }
std::string detail(const DecodeFailed& error) { return error.message; }
std::string detail(const MissingRow& /*error*/) { return "a projection lacks a row that it needs"; }

}  // namespace

std::string to_string(Position position) {
  return fmt::format("{}.{}", position.tick, position.sequence);
}

std::string_view to_string(State state) {
  constexpr std::array<std::string_view, 3> names{"Passive", "Active", "Draining"};
  return names.at(static_cast<std::size_t>(state));
}

std::string_view name_of(const Error& error) {
  constexpr std::array<std::string_view, std::variant_size_v<Error>> names{
      "NotActive", "SequenceBackward", "SequenceGap", "PositionConflict",
      "Storage",   "DecodeFailed",     "MissingRow"};
  return names.at(error.index());
}

std::string to_string(const Error& error) {
  return fmt::format("{}: {}", name_of(error),
                     std::visit([](const auto& variant) { return detail(variant); }, error));
}

}  // namespace derail::router
