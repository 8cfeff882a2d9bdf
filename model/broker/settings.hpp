#pragma once

#include <derail/model/broker/cursor.hpp>
#include <derail/model/broker/records.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>

namespace derail::broker {

class Witness;

/// Says what becomes of an event that fails validation.
enum class Mode {
  migration,    ///< It is reported and published.
  enforcement,  ///< It is quarantined and refused.
};

struct Config {
  std::chrono::milliseconds retention_window = std::chrono::minutes(5);
  /// A subscription may queue this many events. It loses none by passing the limit.
  std::size_t max_queue_len = 1024;
  /// A type's buffer holds at most this many events. One that is pushed out has expired.
  std::size_t max_buffer_len = std::size_t{1} << 20;
  Mode mode = Mode::migration;
  /// This many rows of each kind of record are kept. With 0 they are only counted.
  std::size_t record_rows = default_record_rows;
};

struct JournalConfig {
  /// A segment that has reached this size or age takes no more records.
  std::uint64_t segment_bytes = std::uint64_t{64} << 20;
  std::chrono::seconds segment_age = std::chrono::minutes(10);
  /// `prune` keeps what lies within these limits. If neither is set, it keeps everything.
  std::optional<std::chrono::seconds> keep_age;
  std::optional<std::uint64_t> keep_bytes;
  /// A replay reads about this much at a time, and the index has an entry for each such block.
  std::uint64_t block_bytes = 4096;
  /// A new journal numbers its records from the next sequence, as one does that replaces another.
  Cursor start_after;
  /// If this is set, opening notices records that are lost whole. It must outlive the journal.
  Witness* witness = nullptr;
};

/// Holds everything that can be chosen about a broker. Only `broker` matters unless it is
/// `durable`.
struct Settings {
  Config broker;
  bool durable = false;
  JournalConfig journal;
  std::chrono::milliseconds write_timeout = std::chrono::seconds(2);
};

}  // namespace derail::broker
