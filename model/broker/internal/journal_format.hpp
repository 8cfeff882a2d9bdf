#pragma once

#include <derail/model/broker/cursor.hpp>
#include <derail/model/broker/internal/packed.hpp>
#include <derail/model/broker/journal.hpp>
#include <derail/model/result.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

// The journal's bytes and file names, as docs/broker.md sets them out.
namespace derail::broker::internal {

inline constexpr std::uint16_t format_version = 1;
inline constexpr std::size_t header_size = 32;

struct Revocation {
  Cursor sequence;
};

/// It borrows the bytes that it was read or made from.
struct Record {
  Cursor sequence;
  std::chrono::sys_seconds written;
  std::variant<EventView, Revocation> body;
};

enum class Flaw {
  unreadable,    ///< Cut short or failing a checksum, as a crash can leave a record.
  malformed,     ///< Whole, but nothing that a journal writes.
  newer_format,  ///< Whole, but from a later version.
};

/// Replaces `bytes` with the record's.
void encode(const Record& record, std::string& bytes);

/// Reads the record that `bytes` start with and, if it is sound, moves them past it.
Result<Record, Flaw> take_record(std::string_view& bytes);

/// Moves `bytes` past a record, checking only its header.
bool skip_record(std::string_view& bytes);

/// Whether `tail`, which starts with an unreadable record that should be `sequence`, holds
/// nothing written after it. Only the last write can be torn.
bool is_last_write(std::string_view tail, Cursor sequence);

/// Tells how many records, from `sequence` on, such a tail may have held before it was damaged.
std::uint64_t most_records_in(std::string_view tail, Cursor sequence);

std::string segment_name(Cursor first);

/// Gives nothing if the file is not a segment.
std::optional<Cursor> first_sequence_in(std::string_view name);

/// A gap is noted by an empty file, whose creation no crash can tear.
std::string gap_name(Gap gap);

/// Gives nothing if the file does not note a gap.
std::optional<Gap> gap_in(std::string_view name);

}  // namespace derail::broker::internal
