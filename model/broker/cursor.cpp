#include <derail/model/broker/cursor.hpp>
#include <derail/model/broker/internal/text.hpp>

#include <charconv>

namespace derail::broker {

std::optional<Cursor> parse_cursor(std::string_view text) {
  text = internal::skip_white_space(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  Cursor cursor;
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), cursor.value);
  if (error != std::errc{} || !internal::is_blank({rest, text.data() + text.size()}))
    return std::nullopt;
  return cursor;
}

}  // namespace derail::broker
