#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace derail::scenarios::piping {

/// The stations whose logs go down the pipeline.
inline constexpr std::uint32_t gateways = 2;

/// One line of a gateway's log, as it goes down the pipeline. Every hand-over is at least once, so
/// each names the entry by its place in that log.
struct Entry {
  std::uint32_t gateway = 0;
  std::uint32_t index = 0;
  std::string event;

  /// "g1:7"
  [[nodiscard]] std::string key() const;
  /// "0 7 3#1", which parse() reads back.
  [[nodiscard]] std::string bytes() const;
  static Entry parse(std::string_view bytes);
  [[nodiscard]] std::string describe() const { return key() + " = " + event; }
};

/// A partition for each gateway, from which the sinks are filled.
using Topic = std::vector<std::vector<std::string>>;

}  // namespace derail::scenarios::piping
