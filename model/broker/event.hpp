#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

namespace derail::broker {

enum class Status : std::uint8_t { draft, active, deprecated };

/// An envelope shows an event's fields. It owns none of the text.
struct Envelope {
  std::string_view id;
  std::string_view type;
  std::string_view source;
  std::string_view datacontenttype;
  std::string_view time;
  std::string_view owner;
  std::string_view version;
  std::optional<std::string_view> deduplication_id;
  std::optional<std::string_view> ordering_scope;
  std::optional<std::string_view> correlation_id;
  std::optional<std::string_view> causation_id;
  std::optional<std::string_view> subject_id;
  std::optional<std::string_view> actor_id;
  Status lifecycle_status = Status::active;
  std::string_view data;  ///< It may hold any bytes. The broker never looks inside.

  friend bool operator==(const Envelope&, const Envelope&) = default;
};

/// An event never changes. It lies in one block of memory, which copies share: a publisher, the
/// buffer and every subscriber hold the same bytes. The views that it gives last as long as any
/// copy.
class Event {
 public:
  static constexpr std::size_t max_bytes = std::size_t{1} << 30;

  /// Copies the text. Throws std::length_error past `max_bytes`, as a string would.
  explicit Event(const Envelope& envelope = {});

  /// Returns the event whose `bytes()` these are, or nothing if they are no event's.
  static std::optional<Event> from_bytes(std::string_view bytes);

  [[nodiscard]] Envelope envelope() const;
  [[nodiscard]] std::string_view id() const;
  [[nodiscard]] std::string_view type() const;
  [[nodiscard]] std::optional<std::string_view> subject_id() const;
  [[nodiscard]] std::string_view data() const;

  /// Returns the block itself, which is the same on every platform.
  [[nodiscard]] std::string_view bytes() const;

  friend bool operator==(const Event& a, const Event& b) {
    return a.block_ == b.block_ || a.bytes() == b.bytes();
  }

 private:
  explicit Event(std::shared_ptr<const char[]> block) : block_(std::move(block)) {}

  std::shared_ptr<const char[]> block_;
};

}  // namespace derail::broker
