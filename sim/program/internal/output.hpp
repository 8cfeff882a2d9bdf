#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// What derail makes of the lines that a program prints.
namespace derail::detail {

/// Gives the start of a line, with spaces for the characters that would steer a terminal.
std::string printable(std::string_view line);

/// Gives what follows the time of day near the start of a line of a log, or else the whole line.
std::string_view after_time_stamp(std::string_view line);

/// Gives one number for the lines that one statement prints: a hash of their first few words that
/// hold no digit.
std::uint64_t kind_of_line(std::string_view line);

/// Keeps the starts of the last few lines that are not blank, for a message.
class LastLines {
 public:
  void add(std::string_view line);
  /// Gives the oldest first, made printable.
  [[nodiscard]] std::vector<std::string> lines() const;

 private:
  std::array<std::string, 20> ring_;
  std::size_t added_ = 0;
};

/// Gives the last two lines as the end of a sentence, or nothing if there are none.
std::string after_printing(std::span<const std::string> lines);

/// Says that these system calls failed through derail's fault, and not the program's.
std::string missing_calls_warning(std::span<const std::string> calls);

/// If a sanitizer reports an error with this line, gives a few stable words for that error, such as
/// "heap-use-after-free". Otherwise it gives nothing.
std::string sanitizer_finding(std::string_view line);

}  // namespace derail::detail
