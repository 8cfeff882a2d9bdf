#include <derail/model/broker/internal/text.hpp>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <limits>

namespace derail::broker::internal {
namespace {

/// How many bytes the White_Space character that `text` starts with takes, or 0.
std::size_t white_space_width(std::string_view text) {
  const auto byte = [&](std::size_t i) -> unsigned {
    return i < text.size() ? static_cast<unsigned char>(text[i]) : 0;
  };
  if (byte(0) == ' ' || (byte(0) >= '\t' && byte(0) <= '\r')) return 1;
  if (byte(0) == 0xC2) return byte(1) == 0x85 || byte(1) == 0xA0 ? 2 : 0;
  const unsigned three = byte(0) << 16 | byte(1) << 8 | byte(2);
  switch (three) {
    case 0xE19A80:                                                   // U+1680
    case 0xE280A8:                                                   // U+2028
    case 0xE280A9:                                                   // U+2029
    case 0xE280AF:                                                   // U+202F
    case 0xE2819F:                                                   // U+205F
    case 0xE38080: return 3;                                         // U+3000
    default: return three >= 0xE28080 && three <= 0xE2808A ? 3 : 0;  // U+2000 to U+200A
  }
}

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_identifier_character(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '-';
}

// Each `take` moves `text` past what it names, and tells whether that was there.

bool take(std::string_view& text, char expected) {
  if (!text.starts_with(expected)) return false;
  text.remove_prefix(1);
  return true;
}

bool take_core_number(std::string_view& text) {
  if (take(text, '0')) return true;
  const std::string_view digits(text.begin(), std::ranges::find_if_not(text, is_digit));
  text.remove_prefix(digits.size());
  if (digits.size() <= std::numeric_limits<std::uint64_t>::digits10) return !digits.empty();
  std::uint64_t number = 0;
  return std::from_chars(digits.data(), digits.data() + digits.size(), number).ec == std::errc{};
}

enum class PaddedNumbers { allowed, refused };

bool take_identifiers(std::string_view& text, PaddedNumbers padded) {
  do {
    const std::string_view word(text.begin(),
                                std::ranges::find_if_not(text, is_identifier_character));
    if (word.empty()) return false;
    if (padded == PaddedNumbers::refused && word.size() > 1 && word.front() == '0' &&
        std::ranges::all_of(word, is_digit)) {
      return false;
    }
    text.remove_prefix(word.size());
  } while (take(text, '.'));
  return true;
}

}  // namespace

std::string_view skip_white_space(std::string_view text) {
  while (const std::size_t width = white_space_width(text)) text.remove_prefix(width);
  return text;
}

bool is_semantic_version(std::string_view text) {
  const bool has_core = take_core_number(text) && take(text, '.') && take_core_number(text) &&
                        take(text, '.') && take_core_number(text);
  if (!has_core) return false;
  if (take(text, '-') && !take_identifiers(text, PaddedNumbers::refused)) return false;
  if (take(text, '+') && !take_identifiers(text, PaddedNumbers::allowed)) return false;
  return text.empty();
}

}  // namespace derail::broker::internal
