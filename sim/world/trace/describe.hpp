#pragma once

#include <derail/sim/engine/time.hpp>

#include <fmt/format.h>

#include <concepts>
#include <iterator>
#include <string>
#include <string_view>
#include <type_traits>

namespace derail {

template <class T>
std::string describe(const T& value);

namespace detail {

std::string describe_number(std::int64_t number);
std::string describe_number(std::uint64_t number);
std::string describe_text(std::string_view text);

template <class Aggregate>
struct AnyField {
  template <class T>
    requires(!std::is_base_of_v<T, Aggregate>)
  operator T() const;
};

// Parentheses, unlike braces, give each member exactly one argument, and AnyField will not
// initialise a base. So this counts only what a structured binding can take apart. The count
// stops short at a C array, which shows in braces taking one more.
template <class T, class... Fields>
consteval std::size_t count_fields() {
  if constexpr (sizeof...(Fields) > 8) {  // NOLINT(bugprone-branch-clone): it ends the recursion
    return 0;
  } else if constexpr (constexpr auto more = count_fields<T, Fields..., AnyField<T>>(); more > 0) {
    return more;
  } else if constexpr (requires { T{Fields{}..., AnyField<T>{}}; }) {
    return 0;
  } else {
    return requires { T(Fields{}...); } ? sizeof...(Fields) : 0;
  }
}

template <class... Fields>
std::string describe_each(const Fields&... fields) {
  std::string text;
  (((text += text.empty() ? "" : ", ") += describe(fields)), ...);
  return text;
}

/// The members of a plain struct, without braces.
template <class T>
std::string describe_fields(const T& value) {
  constexpr std::size_t count = count_fields<T>();
  if constexpr (count == 1) {
    const auto& [a] = value;
    return describe_each(a);
  } else if constexpr (count == 2) {
    const auto& [a, b] = value;
    return describe_each(a, b);
  } else if constexpr (count == 3) {
    const auto& [a, b, c] = value;
    return describe_each(a, b, c);
  } else if constexpr (count == 4) {
    const auto& [a, b, c, d] = value;
    return describe_each(a, b, c, d);
  } else if constexpr (count == 5) {
    const auto& [a, b, c, d, e] = value;
    return describe_each(a, b, c, d, e);
  } else {
    return std::is_empty_v<T> ? "" : "…";
  }
}

template <class Range>
std::string describe_items(const Range& items) {
  constexpr int most_shown = 8;
  std::string text = "[";
  int shown = 0;
  for (const auto& item : items) {
    if (shown > 0) text += ", ";
    if (shown++ == most_shown) return text + "…]";
    text += describe(item);
  }
  return text + "]";
}

template <class T>
concept SelfDescribing = requires(const T& value) {
  { value.describe() } -> std::convertible_to<std::string>;
};

template <class T>
concept HasToString = requires(const T& value) {
  { to_string(value) } -> std::convertible_to<std::string>;
};

}  // namespace detail

/// Text for traces and failures. It uses a member `describe()`, a free `to_string` or an fmt
/// formatter where the type has one; otherwise it shows numbers, strings, optionals, containers
/// and plain structs of up to five members. It never shows an address.
template <class T>
std::string describe(const T& value) {
  if constexpr (detail::SelfDescribing<T>) {
    return value.describe();
  } else if constexpr (std::same_as<T, bool>) {
    return value ? "true" : "false";
  } else if constexpr (std::integral<T>) {
    using Wide = std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>;
    return detail::describe_number(static_cast<Wide>(value));
  } else if constexpr (std::convertible_to<T, std::string_view>) {
    return detail::describe_text(value);
  } else if constexpr (detail::HasToString<T>) {
    return to_string(value);
  } else if constexpr (std::is_enum_v<T>) {
    return describe(static_cast<std::underlying_type_t<T>>(value));
  } else if constexpr (requires { value.time_since_epoch(); }) {
    return describe(value.time_since_epoch());
  } else if constexpr (requires { std::begin(value) != std::end(value); }) {
    return detail::describe_items(value);
  } else if constexpr (std::is_class_v<T> && requires { value ? describe(*value) : ""; }) {
    return value ? describe(*value) : "none";
  } else if constexpr (requires { value.first, value.second; }) {
    return "{" + detail::describe_each(value.first, value.second) + "}";
  } else if constexpr (std::floating_point<T> || std::is_constructible_v<fmt::formatter<T>>) {
    return fmt::format("{}", value);
  } else if constexpr (std::is_aggregate_v<T> && std::is_class_v<T>) {
    return "{" + detail::describe_fields(value) + "}";
  } else {
    return "…";
  }
}

}  // namespace derail
