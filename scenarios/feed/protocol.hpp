#pragma once

#include <derail/model/projector/row.hpp>

#include <cstdint>
#include <string>
#include <string_view>

// The messages of the feed scenario.
namespace derail::scenarios::feeding {

/// From a writer to the host. It may come many times.
struct Write {
  /// No other write of this writer has it.
  int id = 0;
  std::uint32_t row = 0, key = 0;
  /// If above 0, the value is padded to so many bytes.
  std::uint32_t size = 0;
  bool final = false;

  [[nodiscard]] projector::RowId row_id() const { return projector::RowId{row}; }
  /// What the host must store. The value names the writer and the write.
  [[nodiscard]] projector::Content content(std::string_view writer) const;
  [[nodiscard]] std::string describe() const;
};

/// The host's answer: the write is stored, or else it is too large ever to be.
struct Written {
  int id = 0;
  bool too_large = false;

  [[nodiscard]] std::string describe() const;
};

/// From the operator to the indexer: empty the index, and make it again from the hot store.
struct Rebuild {};

}  // namespace derail::scenarios::feeding
