#pragma once

#include <derail/laws/wire/subject.hpp>

#include <nlohmann/json.hpp>

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// Strict reading of a request's arguments, and the two shapes of a reply.
namespace derail::laws::wire {

/// Throws MalformedRequest: "`name` must be `allowed`, not `value`".
[[noreturn]] void refuse(std::string_view name, std::string_view allowed, const Json& value);

/// Throws MalformedRequest past `deepest_nesting`. Call it before anything that may quote a value.
void bound_nesting(const Json& request, int depth = 0);

/// Returns the argument `name`, or null if it is absent.
const Json* find_field(const Json& request, std::string_view name);

/// Returns the argument `name`, of any type. Throws MalformedRequest if it is absent.
const Json& require(const Json& request, std::string_view name);

/// Returns `value` as a bool, an integer, a string, a view of one or a vector of those, with no
/// conversions. Throws MalformedRequest for a value of another type or out of range.
template <class T>
T decode(const Json& value, std::string_view name) {
  if constexpr (std::same_as<T, bool>) {
    if (!value.is_boolean()) refuse(name, "true or false", value);
  } else if constexpr (std::integral<T>) {
    const bool fits = value.is_number_unsigned() ? std::in_range<T>(value.get<std::uint64_t>())
                                                 : value.is_number_integer() &&
                                                       std::in_range<T>(value.get<std::int64_t>());
    if (!fits) {
      refuse(name,
             "an integer from " + std::to_string(std::numeric_limits<T>::min()) + " to " +
                 std::to_string(std::numeric_limits<T>::max()),
             value);
    }
  } else if constexpr (std::constructible_from<T, std::string_view>) {
    if (!value.is_string()) refuse(name, "a string", value);
  } else {
    if (!value.is_array()) refuse(name, "a list", value);
  }
  if constexpr (std::integral<T>) {
    return value.get<T>();
  } else if constexpr (std::constructible_from<T, std::string_view>) {
    return T(value.get_ref<const std::string&>());
  } else {
    T items;
    items.reserve(value.size());
    for (const Json& item : value) items.push_back(decode<typename T::value_type>(item, name));
    return items;
  }
}

template <class T>
T field(const Json& request, std::string_view name) {
  return decode<T>(require(request, name), name);
}

template <class T>
std::optional<T> optional_field(const Json& request, std::string_view name) {
  const Json* const found = find_field(request, name);
  if (found == nullptr) return std::nullopt;
  return decode<T>(*found, name);
}

/// Returns the reply {"ok": value}.
Json ok(Json value = nullptr);

/// Returns the reply {"err": name, ...fields}.
Json err(std::string_view name, Json fields = Json::object());

}  // namespace derail::laws::wire
