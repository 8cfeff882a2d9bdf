#pragma once

#include <derail/sim/engine/label.hpp>

#include <array>
#include <cstdint>
#include <string>

namespace derail::detail {

/// A small, trivially copyable message itself, or a pointer to any other.
struct Payload {
  std::array<std::uint64_t, 3> words;
};

/// What the engine knows about one C++ type of message.
struct MessageKind {
  Label name;
  /// Dense numbers for table lookups: one for each type, and one for each distinct name.
  /// They depend on link order, so they never reach a digest or a decision.
  std::uint32_t type_number;
  std::uint32_t name_number;
  void (*destroy)(Payload&);
  Payload (*copy)(const Payload&);
  std::string (*describe)(const Payload&);
};

}  // namespace derail::detail
