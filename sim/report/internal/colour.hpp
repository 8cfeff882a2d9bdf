#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

// A terminal's colours, as Select Graphic Rendition codes.
namespace derail::colour {

inline constexpr std::string_view bold = "1", faint = "2", red = "31", green = "32", yellow = "33",
                                  cyan = "36", bold_red = "1;31", bold_green = "1;32",
                                  bold_yellow = "1;33";

inline std::string paint(std::string_view code, std::string_view text) {
  return fmt::format("\x1b[{}m{}\x1b[0m", code, text);
}

/// `text` without the escape codes that paint() adds.
inline std::string stripped(std::string_view text) {
  std::string plain;
  bool in_code = false;
  for (const char c : text) {
    in_code = in_code || c == '\x1b';
    if (!in_code) plain += c;
    in_code = in_code && c != 'm';
  }
  return plain;
}

}  // namespace derail::colour
