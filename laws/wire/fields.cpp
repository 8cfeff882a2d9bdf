#include <derail/laws/wire/fields.hpp>

#include <fmt/core.h>

namespace derail::laws::wire {

void refuse(std::string_view name, std::string_view allowed, const Json& value) {
  throw MalformedRequest(fmt::format("`{}` must be {}, not {:.60}", name, allowed, value.dump()));
}

void bound_nesting(const Json& request, int depth) {
  if (!request.is_structured()) return;
  if (depth == deepest_nesting) {
    throw MalformedRequest(fmt::format("the JSON nests more than {} deep", deepest_nesting));
  }
  for (const Json& part : request) bound_nesting(part, depth + 1);
}

const Json& require(const Json& request, std::string_view name) {
  const auto found = request.find(name);
  if (found == request.end()) throw MalformedRequest(fmt::format("`{}` is missing", name));
  return *found;
}

Json ok(Json value) {
  Json reply;
  reply["ok"] = std::move(value);
  return reply;
}

Json err(std::string_view name, Json fields) {
  fields["err"] = name;
  return fields;
}

}  // namespace derail::laws::wire
