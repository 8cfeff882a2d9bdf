#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Reading what people type: names in any letter case, with any spacing.
namespace derail {

std::string_view trimmed(std::string_view text);

/// Gives the text in lower case, trimmed, and with single spaces.
std::string normalized(std::string_view text);

/// Gives the trimmed, non-empty pieces between any of `separators`.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

std::optional<std::int64_t> parse_integer(std::string_view text);

template <class Range>
std::string joined(const Range& pieces, std::string_view separator = ", ") {
  std::string text;
  std::string_view gap;
  for (const auto& piece : pieces) {
    (text += gap) += piece;
    gap = separator;
  }
  return text;
}

}  // namespace derail
