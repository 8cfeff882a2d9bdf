#pragma once

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>

// From bytes to lines.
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

}  // namespace derail::laws::wire
