#pragma once

#include <algorithm>
#include <string_view>

namespace derail::detail {

/// Whether TOML, JSON and a terminal all take `text` between quotes as it is. Nearly all text is
/// so, and a library's escaping costs many times what this does.
inline bool needs_no_escapes(std::string_view text) {
  return std::ranges::all_of(text,
                             [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; });
}

}  // namespace derail::detail
