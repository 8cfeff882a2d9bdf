#pragma once

#include <cstdint>
#include <limits>
#include <string>

namespace derail::projector {

enum class RowId : std::int64_t {};

/// This is the number of a write. Writes count from 1, so a cursor of 0 is before all of them.
enum class ChangeSeq : std::uint64_t {};

/// No write has a higher number than this.
inline constexpr ChangeSeq end_of_log{std::numeric_limits<std::uint64_t>::max()};

/// Returns the cursor from which `number`, which must be above 0, is the next to be read.
[[nodiscard]] constexpr ChangeSeq just_before(ChangeSeq number) {
  return ChangeSeq{static_cast<std::uint64_t>(number) - 1};
}

/// Each projector has its own bit of a row's mask. Further projectors take 4, 8 and so on.
enum class DeadLetterBit : std::uint32_t { feed = 1, peer = 2 };

/// Holds what a writer gives a row.
struct Content {
  std::string key;
  std::string value;
  /// Only a final row can be pruned. Once true, it stays true.
  bool final = false;

  bool operator==(const Content&) const = default;
};

struct Row {
  RowId id{};
  Content content;
  ChangeSeq change_seq{};
  /// Holds the bits of the projectors that gave up on this row.
  std::uint32_t mask = 0;

  [[nodiscard]] bool has(DeadLetterBit bit) const {
    return (mask & static_cast<std::uint32_t>(bit)) != 0;
  }

  bool operator==(const Row&) const = default;
};

/// Holds what a feed holds under a key, and the write that it came from.
struct Item {
  std::string value;
  ChangeSeq change_seq{};

  bool operator==(const Item&) const = default;
};

}  // namespace derail::projector
