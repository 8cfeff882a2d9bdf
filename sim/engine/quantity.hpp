#pragma once

#include <derail/sim/engine/text.hpp>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// Counts and sizes, as people type them.
namespace derail {
namespace detail {

/// Reads a decimal such as "1,500", "1_500" or "1.5e3", times 10^power, if that is a whole number.
inline std::optional<std::int64_t> parse_scaled(std::string text, std::int64_t power) {
  if (const std::size_t mark = text.find('e'); mark != std::string::npos) {
    const auto exponent = parse_integer(text.substr(mark + (text[mark + 1] == '+' ? 2 : 1)));
    if (!exponent || *exponent < 0 || *exponent > 18) return std::nullopt;
    power += *exponent;
    text.resize(mark);
  }
  const std::size_t point = std::min(text.find('.'), text.size());
  std::string digits;
  for (std::size_t i = 0; i < text.size(); ++i) {
    // Only thousands are set apart, so that "1,5" is not taken for 15.
    const bool between_thousands = i > 0 && i < point && (point - i) % 4 == 0;
    if (i == point || (between_thousands && (text[i] == ',' || text[i] == '_'))) continue;
    digits += text[i];
    power -= i > point ? 1 : 0;
  }
  for (; power < 0 && digits.ends_with('0'); ++power) digits.pop_back();
  if (power < 0 || !parse_integer(digits)) return std::nullopt;
  return parse_integer(digits.append(power, '0'));
}

/// Takes a last k, m, g or t off `text`, and gives its rank from 1 to 4, or 0 if there is none.
inline int take_prefix(std::string& text) {
  const std::size_t place = std::string_view("kmgt").find(text.empty() ? ' ' : text.back());
  if (place == std::string_view::npos) return 0;
  text = std::string(trimmed(std::string_view(text).substr(0, text.size() - 1)));
  return static_cast<int>(place) + 1;
}

}  // namespace detail

/// Reads a whole number such as "1000", "1,000", "1_000", "1e3", "1k" or "2.5M".
inline std::optional<std::int64_t> parse_count(std::string_view typed) {
  std::string text = normalized(typed);
  const std::int64_t rank = detail::take_prefix(text);
  return detail::parse_scaled(text, 3 * rank);
}

/// Reads a size such as "2G", "1.5 GiB" or "512MB", and gives it in bytes. Units are powers of
/// 1,024, and a number alone is in MiB.
inline std::optional<std::int64_t> parse_size(std::string_view typed) {
  std::string text = normalized(typed);
  const std::size_t unit = text.ends_with("ib") ? 2 : text.ends_with('b') ? 1 : 0;
  text.resize(text.size() - unit);
  const int rank = detail::take_prefix(text);
  const auto thousandths = detail::parse_scaled(text, 3);
  const int shift = rank == 0 && unit == 0 ? 20 : 10 * rank;
  if (!thousandths || *thousandths < 0 || *thousandths > INT64_MAX >> shift) return std::nullopt;
  return (*thousandths << shift) / 1000;
}

}  // namespace derail
