#pragma once

#include <cstddef>
#include <iterator>
#include <string>
#include <tuple>
#include <type_traits>

// Takes a user's struct or container apart, with no code of theirs, to print or generate it. This
// header stands above `sim` and `model`, which both use it and do not know each other.
namespace derail::detail {

inline constexpr std::size_t most_fields = 6;

template <class Aggregate>
struct AnyField {
  template <class T>
    requires(!std::is_base_of_v<T, Aggregate>)
  operator T() const;
};

// Parentheses, unlike braces, give each member exactly one argument, and AnyField will not
// initialise a base. So this counts only what a structured binding can take apart, and is 0 for
// the rest. The count stops short at a C array, which shows in braces taking one more.
template <class T, class... Fields>
consteval std::size_t count_fields() {
  // NOLINTNEXTLINE(bugprone-branch-clone): it ends the recursion
  if constexpr (sizeof...(Fields) > most_fields) {
    return 0;
  } else if constexpr (constexpr auto more = count_fields<T, Fields..., AnyField<T>>(); more > 0) {
    return more;
  } else if constexpr (requires { T{Fields{}..., AnyField<T>{}}; }) {
    return 0;
  } else {
    return requires { T(Fields{}...); } ? sizeof...(Fields) : 0;
  }
}

template <class T>
concept Struct = std::is_aggregate_v<T> && std::is_class_v<T>;

/// A plain struct has at most `most_fields` members, no base class and no C array.
template <class T>
concept PlainStruct = Struct<T> && (std::is_empty_v<T> || count_fields<T>() > 0);

/// Calls `visit` with all the members of a plain struct, and returns its result.
template <class T, class Visit>
auto visit_fields(T& value, Visit visit) {
  constexpr std::size_t count = count_fields<std::remove_const_t<T>>();
  if constexpr (count == 0) {
    return visit();
  } else if constexpr (count == 1) {
    auto& [a] = value;
    return visit(a);
  } else if constexpr (count == 2) {
    auto& [a, b] = value;
    return visit(a, b);
  } else if constexpr (count == 3) {
    auto& [a, b, c] = value;
    return visit(a, b, c);
  } else if constexpr (count == 4) {
    auto& [a, b, c, d] = value;
    return visit(a, b, c, d);
  } else if constexpr (count == 5) {
    auto& [a, b, c, d, e] = value;
    return visit(a, b, c, d, e);
  } else {
    auto& [a, b, c, d, e, f] = value;
    return visit(a, b, c, d, e, f);
  }
}

template <class T>
concept Iterable = requires(const T& value) { std::begin(value) != std::end(value); };

template <class T>
concept Nullable = std::is_class_v<T> && requires(const T& value) {
  static_cast<bool>(value);
  requires !std::is_void_v<decltype(*value)>;
};

template <class T>
concept Pair = requires(const T& value) { value.first, value.second; };

template <class T>
concept Tuple = requires(const T& value) { std::tuple_size<T>::value, std::get<0>(value); };

template <class T>
concept Wrapper = Iterable<T> || Nullable<T> || Pair<T> || Tuple<T>;

/// Returns the texts of the values, with commas between them.
template <class Style, class... Values>
std::string text_of_each(const Values&... values) {
  std::string text;
  (((text += text.empty() ? "" : ", ") += Style::text(values)), ...);
  return text;
}

/// Returns the text of a container, optional, tuple or struct, from the texts of its parts.
/// `Style` has a static function `text` for a part, the brackets `open` and `close` for tuples and
/// structs, the text `unknown` for what has no known parts, and a container's `most_items`.
template <class Style, class T>
std::string text_of_parts(const T& value) {
  [[maybe_unused]] const auto bracketed = [](const auto&... parts) {
    return Style::open + text_of_each<Style>(parts...) + Style::close;
  };
  if constexpr (Iterable<T>) {
    std::string text = "[";
    std::size_t shown = 0;
    for (const auto& item : value) {
      if (shown > 0) text += ", ";
      if (shown++ == Style::most_items) return text + "…]";
      text += Style::text(item);
    }
    return text + "]";
  } else if constexpr (Nullable<T>) {
    return value ? Style::text(*value) : "none";
  } else if constexpr (Pair<T>) {
    return bracketed(value.first, value.second);
  } else if constexpr (Tuple<T>) {
    return std::apply(bracketed, value);
  } else if constexpr (PlainStruct<T>) {
    return visit_fields(value, bracketed);
  } else if constexpr (Struct<T>) {
    return Style::open + std::string(Style::unknown) + Style::close;
  } else {
    return Style::unknown;
  }
}

}  // namespace derail::detail
