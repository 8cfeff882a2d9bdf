#pragma once

#include <derail/laws/wire/fields.hpp>

#include <initializer_list>
#include <stdexcept>

// The steps that the wire adapters have in common.
namespace derail::laws::wire {

/// The op of a request to `component`: "reset" or, once a case has `started`, any other text.
inline std::string_view read_op(const Json& request, std::string_view component, bool started) {
  bound_nesting(request);
  if (!request.is_object()) refuse("request", "an object", request);
  const auto op = field<std::string_view>(request, "op");
  if (op != "reset") {
    if (!started) throw MalformedRequest("a case must start with `reset`");
  } else if (field<std::string_view>(request, "component") != component) {
    refuse("component", Json(component).dump(), request["component"]);
  }
  return op;
}

/// The meaning of `word`, which the argument `name` holds.
template <class Meaning>
Meaning choose(std::string_view name, std::string_view word,
               std::initializer_list<std::pair<std::string_view, Meaning>> choices) {
  for (const auto& [text, meaning] : choices) {
    if (text == word) return meaning;
  }
  std::string allowed;
  for (const auto& choice : choices)
    (allowed += allowed.empty() ? "one of " : ", ") += choice.first;
  refuse(name, allowed, word);
}

/// The items of an optional list.
template <class Item>
std::vector<Item> list_field(const Json& request, std::string_view name) {
  return optional_field<std::vector<Item>>(request, name).value_or(std::vector<Item>());
}

/// `Json::array({items...})`, without its two passes over a list of temporaries.
template <class... Items>
Json list_of(Items&&... items) {
  Json list(Json::value_t::array);
  auto& array = list.get_ref<Json::array_t&>();
  array.reserve(sizeof...(items));
  (array.emplace_back(std::forward<Items>(items)), ...);
  return list;
}

/// The store of a new case. One that will not open is a fault of the machine, not a reply.
template <class Opening>
auto opened(Opening opening) {
  if (!opening) throw std::runtime_error(opening.error().message);
  return std::move(*opening);
}

}  // namespace derail::laws::wire
