#pragma once

#include <derail/model/gate/struct_fields.hpp>

#include <fmt/format.h>

#include <ostream>
#include <sstream>
#include <string>
#include <tuple>
#include <type_traits>

namespace derail::gate {

/// Set for each value of this library that has a `to_string`, so that fmt and streams print it.
template <class T>
inline constexpr bool prints_by_to_string = false;

template <class T>
  requires prints_by_to_string<T>
std::ostream& operator<<(std::ostream& out, const T& value) {
  return out << to_string(value);
}

/// Any dep or progress as text for a failure message. Containers and plain structs print their
/// parts. A class reads "?", and a struct with a base or a C array does not compile, unless it
/// has a `to_string`, an `operator<<` or a fmt formatter.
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
  } else if constexpr (requires { value.has_value() && (*value, true); }) {
    return value.has_value() ? gate::text(*value) : "none";
  } else if constexpr (requires { value.begin() != value.end(); }) {
    std::string items;
    for (const auto& item : value) items += (items.empty() ? "" : ", ") + gate::text(item);
    return "[" + items + "]";
  } else if constexpr (requires { std::tuple_size<T>::value; }) {
    std::string parts;
    const auto append = [&](const auto&... part) {
      ((parts += (parts.empty() ? "" : ", ") + gate::text(part)), ...);
    };
    std::apply(append, value);
    return "(" + parts + ")";
  } else if constexpr (detail::PlainStruct<T>) {
    return gate::text(detail::fields_of(value));
  } else {
    return "?";
  }
}

}  // namespace derail::gate

template <class T>
  requires derail::gate::prints_by_to_string<T>
struct fmt::formatter<T> {
  constexpr auto parse(fmt::format_parse_context& context) { return context.begin(); }
  auto format(const T& value, fmt::format_context& context) const {
    // With only fmt/core.h, clang cannot link fmt::format_to against a library built by g++.
    auto out = context.out();
    for (const char letter : to_string(value)) *out++ = letter;
    return out;
  }
};
