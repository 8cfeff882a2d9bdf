#pragma once

#include <derail/model/broker/broker.hpp>
#include <derail/model/broker/internal/packed.hpp>
#include <derail/model/broker/records.hpp>
#include <derail/model/broker/settings.hpp>
#include <derail/model/broker/validation.hpp>

#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace derail::broker::internal {

enum class RecipientField { consumer, subscription, count };
using Recipient = Packed<RecipientField>;

/// Packed once for each subscription, and copied into the rows of its deliveries.
std::string pack_recipient(std::string_view consumer, std::string_view subscription);

enum class Step : std::uint8_t { turned_away, published, delivered };

struct RowHead {
  /// How many telemetry rows came before, which orders rows of different logs.
  std::uint64_t ordinal;
  Cursor cursor;
  Violations violations;
  Step step;
};

/// A row where it lies. Only a delivery has a recipient.
struct RowView {
  RowHead head;
  Label label;

  Recipient recipient() const { return Recipient(label.end()); }
};

/// The latest rows of one kind, as bytes: a RowHead, a Label and, for a delivery, a Recipient.
/// Rows fill pages, and the oldest page is filled again once its rows may go. So a row costs a
/// copy, and no allocation once there are pages enough.
class RowLog {
 public:
  explicit RowLog(std::size_t kept_rows) : kept_rows_(kept_rows) {}

  void add(const RowHead& head, std::string_view label, std::string_view recipient = {});
  std::uint64_t total() const { return total_; }

  /// Oldest first. They last until the next `add`.
  std::vector<RowView> latest(std::size_t count) const;

 private:
  struct Page {
    std::unique_ptr<char[]> space;
    std::size_t capacity = 0;
    std::size_t used = 0;
    std::size_t rows = 0;
  };

  /// Makes the last page an empty one of at least `size` bytes.
  void turn_page(std::size_t size);

  std::size_t kept_rows_;
  std::uint64_t total_ = 0;
  std::size_t held_rows_ = 0;
  std::list<Page> pages_;
};

/// Keeps a broker's records. Rows that would repeat a label share one: a delivery is both lineage
/// and telemetry, and a publication implies the validation before it.
class Recorder {
 public:
  explicit Recorder(const Config& config);

  /// A validation, and what became of the event.
  void attempted(const Event& event, Violations violations, Step step);
  void delivered(const Delivery& delivery, std::string_view recipient);

  Records read(std::size_t last) const;

 private:
  std::uint64_t telemetry_total() const {
    return attempts_.total() + publications_ + deliveries_.total();
  }
  std::vector<Telemetry> latest_telemetry(std::size_t count) const;

  Mode mode_;
  std::size_t kept_rows_;
  std::uint64_t publications_ = 0;
  RowLog evidence_;
  RowLog attempts_;
  RowLog deliveries_;
};

}  // namespace derail::broker::internal
