#pragma once

#include <string_view>

namespace derail::broker::internal {

/// UTF-8 `text` without the Unicode White_Space that it starts with.
std::string_view skip_white_space(std::string_view text);

inline bool is_blank(std::string_view text) {
  // Nearly every field starts with a visible ASCII character.
  if (!text.empty() && text.front() > ' ' && text.front() <= '~') return false;
  return skip_white_space(text).empty();
}

/// Strict SemVer 2.0, with core numbers that fit 64 bits.
bool is_semantic_version(std::string_view text);

}  // namespace derail::broker::internal
