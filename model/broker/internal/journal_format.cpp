#include <derail/model/broker/internal/hash.hpp>
#include <derail/model/broker/internal/journal_format.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <limits>

namespace derail::broker::internal {
namespace {

constexpr std::size_t name_digits = 20;
constexpr std::string_view name_suffix = ".journal";
constexpr std::string_view gap_suffix = ".gap";
constexpr std::size_t smallest_record = header_size + sizeof(std::uint64_t);

// Where each field of a header starts. The first two keep their meaning in every version.
constexpr std::size_t header_checksum_at = 0;
constexpr std::size_t version_at = 4;
constexpr std::size_t kind_at = 6;
constexpr std::size_t body_size_at = 8;
constexpr std::size_t body_checksum_at = 12;
constexpr std::size_t sequence_at = 16;
constexpr std::size_t written_at = 24;

constexpr std::uint16_t event_kind = 1;
constexpr std::uint16_t revocation_kind = 2;

/// The times that a clock of 64-bit milliseconds can show. Their differences cannot overflow.
constexpr std::int64_t most_seconds = std::numeric_limits<std::int64_t>::max() / 1000 + 1;

std::uint32_t checksum(std::string_view bytes) { return static_cast<std::uint32_t>(hash(bytes)); }

std::uint32_t header_checksum(std::string_view header) {
  return checksum(header.substr(version_at, header_size - version_at));
}

bool starts_with_header(std::string_view bytes) {
  return bytes.size() >= header_size &&
         load<std::uint32_t>(&bytes[header_checksum_at]) == header_checksum(bytes);
}

std::size_t record_size(std::string_view header) {
  return header_size + load<std::uint32_t>(&header[body_size_at]);
}

/// Of a record that has passed its checksums.
Result<Record, Flaw> decode(std::string_view header, std::string_view body) {
  using Decoded = Result<Record, Flaw>;
  const Cursor sequence{load<std::uint64_t>(&header[sequence_at])};
  const auto seconds = load<std::int64_t>(&header[written_at]);
  if (sequence.value == 0 || seconds < -most_seconds || seconds > most_seconds)
    return fail(Flaw::malformed);
  const std::chrono::sys_seconds written{std::chrono::seconds(seconds)};

  const auto kind = load<std::uint16_t>(&header[kind_at]);
  if (kind == event_kind && EventView::is_sound(body))
    return Decoded(tl::in_place, sequence, written, EventView(body));
  if (kind == revocation_kind && body.size() == sizeof(std::uint64_t)) {
    const Cursor revoked{load<std::uint64_t>(&body.front())};
    if (revoked < sequence) return Decoded(tl::in_place, sequence, written, Revocation{revoked});
  }
  return fail(Flaw::malformed);
}

std::string name_of_sequence(Cursor sequence, std::string_view rest) {
  const fmt::format_int digits(sequence.value);
  std::string name(name_digits + rest.size(), '0');
  std::copy_n(digits.data(), digits.size(), &name[name_digits - digits.size()]);
  rest.copy(&name[name_digits], rest.size());
  return name;
}

/// Reads the sequence that a file's name starts with, if exactly `rest` follows it.
std::optional<Cursor> sequence_before(std::string_view rest, std::string_view name) {
  if (name.size() != name_digits + rest.size() || !name.ends_with(rest)) return {};
  Cursor sequence;
  const std::string_view digits = name.substr(0, name_digits);
  const auto [stop, error] = std::from_chars(digits.begin(), digits.end(), sequence.value);
  if (error != std::errc{} || stop != digits.end()) return {};
  return sequence;
}

}  // namespace

void encode(const Record& record, std::string& bytes) {
  const auto* const event = std::get_if<EventView>(&record.body);
  bytes.resize(header_size);
  if (event != nullptr) {
    bytes += event->bytes();
  } else {
    bytes.resize(smallest_record);
    store(bytes.data() + header_size, std::get<Revocation>(record.body).sequence.value);
  }
  const std::string_view body = std::string_view(bytes).substr(header_size);
  char* const header = bytes.data();
  store(header + version_at, format_version);
  store(header + kind_at, event != nullptr ? event_kind : revocation_kind);
  store(header + body_size_at, static_cast<std::uint32_t>(body.size()));
  store(header + body_checksum_at, checksum(body));
  store(header + sequence_at, record.sequence.value);
  store<std::int64_t>(header + written_at, record.written.time_since_epoch().count());
  store(header + header_checksum_at, header_checksum(bytes));
}

Result<Record, Flaw> take_record(std::string_view& bytes) {
  if (!starts_with_header(bytes)) return fail(Flaw::unreadable);
  const std::string_view header = bytes.substr(0, header_size);
  if (const auto version = load<std::uint16_t>(&header[version_at]); version != format_version) {
    return fail(version > format_version ? Flaw::newer_format : Flaw::malformed);
  }
  const std::size_t size = record_size(header);
  if (size > bytes.size()) return fail(Flaw::unreadable);
  const std::string_view body = bytes.substr(header_size, size - header_size);
  if (checksum(body) != load<std::uint32_t>(&header[body_checksum_at])) {
    return fail(Flaw::unreadable);
  }
  Result<Record, Flaw> record = decode(header, body);
  if (record) bytes.remove_prefix(size);
  return record;
}

bool skip_record(std::string_view& bytes) {
  if (!starts_with_header(bytes) || record_size(bytes) > bytes.size()) return false;
  bytes.remove_prefix(record_size(bytes));
  return true;
}

bool is_last_write(std::string_view tail, Cursor sequence) {
  if (starts_with_header(tail)) return record_size(tail) >= tail.size();
  // Its size is lost, so a later record could start at any byte.
  for (std::string_view rest = tail; rest.size() >= header_size; rest.remove_prefix(1)) {
    const auto later = load<std::uint64_t>(&rest[sequence_at]);
    const bool plausible = later > sequence.value && later - sequence.value < tail.size();
    if (plausible && starts_with_header(rest)) return false;
  }
  return true;
}

std::uint64_t most_records_in(std::string_view tail, Cursor sequence) {
  if (tail.size() < header_size) return 1;
  if (starts_with_header(tail)) {
    // A sound header with an earlier sequence was never the record that belongs here.
    return load<std::uint64_t>(&tail[sequence_at]) < sequence.value ? 0 : 1;
  }
  // What is left of a damaged header may still show that the tail is one record.
  const bool is_one =
      record_size(tail) == tail.size() ||
      load<std::uint32_t>(&tail[body_checksum_at]) == checksum(tail.substr(header_size));
  return is_one ? 1 : (tail.size() + smallest_record - 1) / smallest_record;
}

std::string segment_name(Cursor first) { return name_of_sequence(first, name_suffix); }

std::optional<Cursor> first_sequence_in(std::string_view name) {
  return sequence_before(name_suffix, name);
}

std::string gap_name(Gap gap) {
  return name_of_sequence(gap.first, "-") + name_of_sequence(gap.last, gap_suffix);
}

std::optional<Gap> gap_in(std::string_view name) {
  const std::size_t split = std::min(name.size(), name_digits + 1);
  const auto first = sequence_before("-", name.substr(0, split));
  const auto last = sequence_before(gap_suffix, name.substr(split));
  if (!first || !last || first->value == 0 || *last < *first) return {};
  return Gap{*first, *last};
}

}  // namespace derail::broker::internal
