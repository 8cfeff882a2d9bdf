#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace derail::broker {

/// A cursor is an event's place in its type or, in a durable broker, in the journal. Zero is before
/// them all.
struct Cursor {
  std::uint64_t value = 0;

  friend auto operator<=>(Cursor, Cursor) = default;
};

inline std::string to_string(Cursor cursor) { return std::to_string(cursor.value); }

/// Reads a decimal that fits 64 bits. White space around it, one `+` and leading zeros are allowed.
std::optional<Cursor> parse_cursor(std::string_view text);

}  // namespace derail::broker
