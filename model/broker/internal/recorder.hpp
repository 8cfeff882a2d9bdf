#pragma once

#include <derail/model/broker/broker.hpp>
#include <derail/model/broker/internal/packed.hpp>
#include <derail/model/broker/records.hpp>
#include <derail/model/broker/settings.hpp>
#include <derail/model/broker/validation.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace derail::broker::internal {

enum class RecipientField { consumer, subscription, count };
using Recipient = Packed<RecipientField>;

/// Packed once for each subscription, and copied into the rows of its deliveries.
std::string pack_recipient(std::string_view consumer, std::string_view subscription);

enum class Step : std::uint8_t { accepted, reported, rejected, published, delivered };

struct RowHead {
  Cursor cursor;
  Violations violations;
  Step step;
};

/// The latest rows of one kind, as bytes: a RowHead, a Label and, for a delivery, a Recipient.
/// Rows fill one buffer while the one before it is kept, and then the two swap. So a row costs
/// a copy, and no allocation once the buffers have grown.
class RowLog {
 public:
  explicit RowLog(std::size_t kept_rows) : kept_rows_(kept_rows) {}

  void add(const RowHead& head, std::string_view label, std::string_view recipient = {});
  std::uint64_t total() const { return total_; }

  /// `decode(head, label, recipient)` makes a Row.
  template <class Row, class Decode>
  Rows<Row> read(std::size_t last, Decode decode) const;

 private:
  struct Generation {
    std::string space;
    std::size_t used = 0;
    std::size_t rows = 0;
  };

  std::size_t kept_rows_;
  std::uint64_t total_ = 0;
  Generation older_;
  Generation newer_;
};

/// Keeps a broker's records.
class Recorder {
 public:
  explicit Recorder(const Config& config);

  void validated(const Event& event, Violations violations);
  void published(const Event& event);
  void delivered(const Delivery& delivery, std::string_view recipient);

  Records read(std::size_t last) const;

 private:
  Mode mode_;
  std::uint64_t publications_ = 0;
  RowLog evidence_;
  RowLog lineage_;
  RowLog telemetry_;
};

}  // namespace derail::broker::internal
