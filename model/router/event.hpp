#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

namespace derail::router {

/// A position is an event's place in the stream. Each compute has its own tick and numbers its
/// events from 0.
struct Position {
  std::uint64_t tick = 0;
  std::uint64_t sequence = 0;

  auto operator<=>(const Position&) const = default;
};

/// Returns "3.1" for tick 3, sequence 1.
std::string to_string(Position position);

enum class TypeCode : std::uint32_t {};

/// A payload's bytes never change. Copies share them, so a copy costs the same at any size.
class Payload {
 public:
  Payload() = default;
  explicit Payload(std::string bytes)
      : bytes_(std::make_shared<const std::string>(std::move(bytes))) {}

  [[nodiscard]] std::string_view bytes() const { return bytes_ ? *bytes_ : std::string_view(); }

  bool operator==(const Payload& other) const {
    return bytes_ == other.bytes_ || bytes() == other.bytes();
  }

 private:
  std::shared_ptr<const std::string> bytes_;
};

inline std::string to_string(const Payload& payload) { return std::string(payload.bytes()); }

/// An event's identity is its type and payload.
struct Event {
  Position position;
  TypeCode type{};
  Payload payload;

  bool operator==(const Event&) const = default;
};

}  // namespace derail::router
