#pragma once

#include <derail/model/gate/text.hpp>

#include <compare>
#include <cstdint>
#include <string>

namespace derail::gate {

/// Names a sender or receiver of events: `StationId{1}`. Producers are numbered from 1.
enum class StationId : std::uint32_t {};

/// A stamp says when and where an event was made. Stamps are ordered by their fields, first to
/// last.
struct Stamp {
  std::uint64_t physical = 0;
  std::uint16_t logical = 0;
  std::uint16_t tag = 0;
  StationId station{};

  auto operator<=>(const Stamp&) const = default;
};

std::string to_string(StationId station);

/// Returns text such as "17.2@3" for physical 17, logical 2, station 3. A tag other than 0 shows as
/// in "17.2/5@3".
std::string to_string(const Stamp& stamp);

template <>
inline constexpr bool prints_by_to_string<StationId> = true;
template <>
inline constexpr bool prints_by_to_string<Stamp> = true;

}  // namespace derail::gate
