#pragma once

#include <derail/laws/wire/fields.hpp>

#include <initializer_list>
#include <stdexcept>

// The steps that the wire adapters have in common.
namespace derail::laws::wire {

/// The op of a request to `component`: "reset" or, once a case has `started`, any other text.
inline std::string read_op(const Json& request, const std::string& component, bool started) {
  bound_nesting(request);
  if (!request.is_object()) refuse("request", "an object", request);
  auto op = field<std::string>(request, "op");
  if (op != "reset") {
    if (!started) throw MalformedRequest("a case must start with `reset`");
  } else if (field<std::string>(request, "component") != component) {
    refuse("component", '"' + component + '"', request["component"]);
  }
  return op;
}

/// The meaning of `word`, which the argument `name` holds.
template <class Meaning>
Meaning choose(std::string_view name, const std::string& word,
               std::initializer_list<std::pair<std::string_view, Meaning>> choices) {
  std::string allowed;
  for (const auto& [text, meaning] : choices) {
    if (text == word) return meaning;
    (allowed += allowed.empty() ? "one of " : ", ") += text;
  }
  refuse(name, allowed, word);
}

/// The items of an optional list.
template <class Item>
std::vector<Item> list_field(const Json& request, std::string_view name) {
  return optional_field<std::vector<Item>>(request, name).value_or(std::vector<Item>());
}

/// The store of a new case. One that will not open is a fault of the machine, not a reply.
template <class Opening>
auto opened(Opening opening) {
  if (!opening) throw std::runtime_error(opening.error().message);
  return std::move(*opening);
}

}  // namespace derail::laws::wire
