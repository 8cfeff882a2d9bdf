#include <derail/laws/wire/fields.hpp>

#include <fmt/format.h>

namespace derail::laws::wire {

void refuse(std::string_view name, std::string_view allowed, const Json& value) {
  throw MalformedRequest(fmt::format("`{}` must be {}, not {:.60}", name, allowed, value.dump()));
}

void bound_nesting(const Json& request, int depth) {
  if (!request.is_structured()) return;
  if (depth == deepest_nesting) {
    throw MalformedRequest(fmt::format("the JSON nests more than {} deep", deepest_nesting));
  }
  const auto bound = [&](const Json& part) {
    if (part.is_structured()) bound_nesting(part, depth + 1);
  };
  if (request.is_array()) {
    for (const Json& part : request.get_ref<const Json::array_t&>()) bound(part);
  } else {
    for (const auto& [name, part] : request.get_ref<const Json::object_t&>()) bound(part);
  }
}

const Json* find_field(const Json& request, std::string_view name) {
  if (!request.is_object()) return nullptr;
  // A request has few arguments, and most differ from `name` in length.
  for (const auto& [key, value] : request.get_ref<const Json::object_t&>()) {
    if (key == name) return &value;
  }
  return nullptr;
}

const Json& require(const Json& request, std::string_view name) {
  const Json* const found = find_field(request, name);
  if (found == nullptr) throw MalformedRequest(fmt::format("`{}` is missing", name));
  return *found;
}

Json ok(Json value) {
  Json reply(Json::value_t::object);
  reply.get_ref<Json::object_t&>().emplace("ok", std::move(value));
  return reply;
}

Json err(std::string_view name, Json fields) {
  fields["err"] = name;
  return fields;
}

}  // namespace derail::laws::wire
