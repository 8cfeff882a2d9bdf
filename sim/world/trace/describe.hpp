#pragma once

#include <derail/sim/engine/time.hpp>
#include <derail/struct_text.hpp>

#include <fmt/format.h>

#include <concepts>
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

struct DescribeStyle {
  static constexpr const char *open = "{", *close = "}", *unknown = "…";
  static constexpr std::size_t most_items = 8;
  static std::string text(const auto& part) { return describe(part); }
};

template <class... Values>
std::string describe_each(const Values&... values) {
  return text_of_each<DescribeStyle>(values...);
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

/// Makes text for traces and failures. It uses a member `describe()`, a free `to_string` or an fmt
/// formatter where the type has one; otherwise it shows numbers, strings, optionals, containers
/// and plain structs of up to six members. It never shows an address.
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
  } else if constexpr (!detail::Wrapper<T> && std::is_constructible_v<fmt::formatter<T>>) {
    return fmt::format("{}", value);
  } else {
    return detail::text_of_parts<detail::DescribeStyle>(value);
  }
}

}  // namespace derail
