#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>

// Lets a user's plain struct be printed and generated with no code of their own.
namespace derail::gate::detail {

inline constexpr std::size_t most_fields = 6;

struct AnyField {
  template <class T>
  operator T() const;
};

template <class Struct, class... Fields>
constexpr std::size_t field_count() {
  if constexpr (sizeof...(Fields) <= most_fields && requires { Struct{Fields{}..., AnyField{}}; }) {
    return field_count<Struct, Fields..., AnyField>();
  } else {
    return sizeof...(Fields);
  }
}

/// It must also have no base class and no C array, which no concept can tell.
template <class T>
concept PlainStruct =
    std::is_aggregate_v<T> && std::is_class_v<T> && (field_count<T>() <= most_fields);

/// References to the fields, as a tuple.
template <class Struct>
auto fields_of(Struct& value) {
  constexpr std::size_t count = field_count<std::remove_const_t<Struct>>();
  if constexpr (count == 0) {
    return std::tie();
  } else if constexpr (count == 1) {
    auto& [a] = value;
    return std::tie(a);
  } else if constexpr (count == 2) {
    auto& [a, b] = value;
    return std::tie(a, b);
  } else if constexpr (count == 3) {
    auto& [a, b, c] = value;
    return std::tie(a, b, c);
  } else if constexpr (count == 4) {
    auto& [a, b, c, d] = value;
    return std::tie(a, b, c, d);
  } else if constexpr (count == 5) {
    auto& [a, b, c, d, e] = value;
    return std::tie(a, b, c, d, e);
  } else {
    auto& [a, b, c, d, e, f] = value;
    return std::tie(a, b, c, d, e, f);
  }
}

}  // namespace derail::gate::detail
