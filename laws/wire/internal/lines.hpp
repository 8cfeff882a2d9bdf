#pragma once

#include <derail/laws/wire/subject.hpp>

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>

// Between bytes and JSON objects, one to a line.
namespace derail::laws::wire {

inline constexpr std::size_t longest_line = std::size_t{16} << 20;

/// Cuts bytes into lines, in bounded memory. A line past `longest_line` is given as soon as it is
/// known to be too long, cut short but still over the limit; the rest of it is dropped.
class LineSplitter {
 public:
  void append(std::string_view bytes);

  /// The next whole line, valid until the next `append`.
  std::optional<std::string_view> next();

  /// What has come since the last whole line.
  std::string_view unfinished() const { return std::string_view(bytes_).substr(start_); }

 private:
  std::string bytes_;
  std::size_t start_ = 0;
  std::size_t searched_ = 0;
  bool dropping_ = false;
};

/// The lines of a stream that are not blank. It never waits for more than it needs.
class LineReader {
 public:
  explicit LineReader(std::istream& input) : input_(input) {}

  std::optional<std::string_view> next();

  /// Of the line last given, from 1, counting blank ones.
  std::uint64_t line_number() const { return line_number_; }

 private:
  void read_more();

  std::istream& input_;
  LineSplitter splitter_;
  std::uint64_t line_number_ = 0;
  bool ended_ = false;
};

/// Throws MalformedRequest unless the line is one JSON object within the limits.
Json parse_line(std::string_view line);

/// One line of ASCII. Bytes that are not UTF-8 become U+FFFD.
std::string to_text(const Json& value);

/// `text` as a JSON string.
std::string quote(std::string_view text);

/// As `to_text`, but in reading order: `op`, the arguments, and any reply under "expect".
std::string request_text(const Json& request, const Json* reply = nullptr);

/// Exact equality. To `==`, -1 is 2^64-1 and an integer is the double nearest to it.
bool same(const Json& left, const Json& right);

bool is_reset(const Json& request);

/// Whether nothing but a `reset` may follow: after a refused `reset` or `restart`.
bool ends_case(const Json& request, const Json& reply);

}  // namespace derail::laws::wire
