#pragma once

#include <derail/model/broker/cursor.hpp>

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

// What a broker remembers of its work. None of it holds a payload or a subject.
namespace derail::broker {

inline constexpr std::size_t default_record_rows = 10'000;
inline constexpr std::size_t all_rows = std::numeric_limits<std::size_t>::max();

/// Holds the latest rows of one kind, oldest first, and how many there have ever been.
template <class Row>
struct Rows {
  std::uint64_t total = 0;
  std::vector<Row> latest;
};

/// Describes one validation rule that an event broke.
struct Diagnostic {
  std::string code;
  std::string path;
  std::string severity = "error";
  std::string hint;
  std::string type;
  std::string version;
};

/// Records an event that failed validation.
struct Evidence {
  std::string type;
  std::string version;
  std::vector<Diagnostic> diagnostics;
};

/// Records one delivery.
struct Lineage {
  std::string type;
  std::string version;
  std::string id;
  std::string owner;
  std::string consumer;
  std::string subscription;
  Cursor cursor;
};

/// Records one validation, publication or delivery.
struct Telemetry {
  std::string operation;
  std::string outcome;
  std::string type;
  std::string version;
  std::string id;
  std::optional<std::string> deduplication_id;
  std::optional<std::string> ordering_scope;
  std::optional<std::string> correlation_id;
  std::optional<std::string> causation_id;
  std::optional<std::string> consumer;
  std::optional<Cursor> cursor;
  std::uint32_t retry_count = 0;
  std::uint64_t latency_ms = 0;
};

struct Metrics {
  std::uint64_t publications = 0;
  std::uint64_t deliveries = 0;
  std::uint64_t validation_failures = 0;
  std::uint64_t quarantines = 0;
};

/// Holds all of a broker's records at one moment.
struct Records {
  Metrics metrics;
  Rows<Evidence> evidence;
  Rows<Evidence> quarantine;
  Rows<Lineage> lineage;
  Rows<Telemetry> telemetry;
};

/// Records a publish whose outcome is in doubt, or an end of the journal that opening cut off.
struct AuditEntry {
  std::string
      kind;        ///< "journal_write_timeout", "journal_revocation_failed" or "journal_tail_cut".
  std::string id;  ///< The event's. For a cut, the sequences that were given up, such as "7-7".
  std::string type;
};

}  // namespace derail::broker
