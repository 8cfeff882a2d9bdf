#pragma once

#include <derail/struct_text.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <ostream>
#include <sstream>
#include <string>
#include <type_traits>

namespace derail::gate {

/// This is set for each value of this library that has a `to_string`, so that fmt and streams print
/// it.
template <class T>
inline constexpr bool prints_by_to_string = false;

template <class T>
  requires prints_by_to_string<T>
std::ostream& operator<<(std::ostream& out, const T& value) {
  return out << to_string(value);
}

template <class T>
std::string text(const T& value);

namespace detail {

// Unlike a trace, a counterexample must show every item.
struct TextStyle {
  static constexpr const char *open = "(", *close = ")", *unknown = "?";
  static constexpr std::size_t most_items = std::numeric_limits<std::size_t>::max();
  static std::string text(const auto& part) { return gate::text(part); }
};

}  // namespace detail

/// Returns any dep or progress as text for a failure message. Containers and plain structs print
/// their parts. Any other type reads "?", unless it has a `to_string`, an `operator<<` or a fmt
/// formatter.
template <class T>
std::string text(const T& value) {
  if constexpr (requires { std::string(to_string(value)); }) {
    return std::string(to_string(value));
  } else if constexpr (std::is_enum_v<T>) {
    return std::to_string(static_cast<std::underlying_type_t<T>>(value));
  } else if constexpr (fmt::is_formattable<T>::value) {
    return fmt::format("{}", value);
  } else if constexpr (requires(std::ostream& out) { out << value; }) {
    std::ostringstream out;
    out << value;
    return out.str();
  } else {
    return derail::detail::text_of_parts<detail::TextStyle>(value);
  }
}

}  // namespace derail::gate

template <class T>
  requires derail::gate::prints_by_to_string<T>
struct fmt::formatter<T> {
  constexpr auto parse(fmt::format_parse_context& context) { return context.begin(); }
  auto format(const T& value, fmt::format_context& context) const {
    const std::string text = to_string(value);
    return std::copy(text.begin(), text.end(), context.out());
  }
};
