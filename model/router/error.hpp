#pragma once

#include <derail/model/router/event.hpp>

#include <string>
#include <string_view>
#include <variant>

namespace derail::router {

enum class State { passive, active, draining };

/// Returns "Passive", "Active" or "Draining".
std::string_view to_string(State state);

struct NotActive {
  State state{};
  bool operator==(const NotActive&) const = default;
};

/// `last` is the pin if there is one, else the cursor.
struct SequenceBackward {
  Position last, incoming;
  bool operator==(const SequenceBackward&) const = default;
};

struct SequenceGap {
  Position last, incoming;
  bool operator==(const SequenceGap&) const = default;
};

/// Another event already has this position.
struct PositionConflict {
  Position at;
  bool operator==(const PositionConflict&) const = default;
};

// The other three come from projections, never from the router itself.

struct Storage {
  std::string message;
  bool operator==(const Storage&) const = default;
};

struct DecodeFailed {
  std::string message;
  bool operator==(const DecodeFailed&) const = default;
};

struct MissingRow {
  bool operator==(const MissingRow&) const = default;
};

using Error = std::variant<NotActive, SequenceBackward, SequenceGap, PositionConflict, Storage,
                           DecodeFailed, MissingRow>;

/// Returns the name of the variant, such as "SequenceGap".
std::string_view name_of(const Error& error);

/// Returns text such as "SequenceGap: 3.2 cannot follow 3.0".
std::string to_string(const Error& error);

}  // namespace derail::router
