#include <derail/laws/wire/fields.hpp>
#include <derail/laws/wire/internal/message.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace derail::laws::wire {
namespace {

// The order in which a person expects to read them. The others follow alphabetically.
constexpr auto leading_arguments = std::to_array<std::string_view>(
    {"component", "sink",     "topic",  "partition", "start",  "tick",  "sequence", "type",
     "payload",   "observes", "policy", "id",        "stamp",  "lower", "upper",    "sender",
     "dep",       "key",      "value",  "limit",     "now_ms", "sub",   "what"});

bool is_negative(const Json& integer) {
  return !integer.is_number_unsigned() && integer.get<std::int64_t>() < 0;
}

bool has_op(const Json& request, std::string_view name) {
  const Json* const op = find_field(request, "op");
  return op != nullptr && op->is_string() && op->get_ref<const std::string&>() == name;
}

}  // namespace

std::string to_text(const Json& value) {
  return value.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

std::string quote(std::string_view text) { return to_text(Json(text)); }

std::string request_text(const Json& request, const Json* reply) {
  std::string text = "{\"op\":" + to_text(request.at("op"));
  for (const std::string_view name : leading_arguments) {
    if (const auto found = request.find(name); found != request.end()) {
      text += fmt::format(R"(,"{}":{})", name, to_text(*found));
    }
  }
  for (const auto& [name, value] : request.get_ref<const Json::object_t&>()) {
    if (name == "op" || std::ranges::count(leading_arguments, name) != 0) continue;
    text += fmt::format(",{}:{}", quote(name), to_text(value));
  }
  if (reply != nullptr) text += ",\"expect\":" + to_text(*reply);
  return text + '}';
}

bool same(const Json& left, const Json& right) {
  if (left.is_number_integer() && right.is_number_integer()) {
    return is_negative(left) == is_negative(right) &&
           left.get<std::uint64_t>() == right.get<std::uint64_t>();
  }
  if (left.type() != right.type()) return false;
  if (left.is_array()) {
    return std::ranges::equal(left.get_ref<const Json::array_t&>(),
                              right.get_ref<const Json::array_t&>(), same);
  }
  if (left.is_object()) {
    return std::ranges::equal(left.get_ref<const Json::object_t&>(),
                              right.get_ref<const Json::object_t&>(),
                              [](const auto& a, const auto& b) {
                                return a.first == b.first && same(a.second, b.second);
                              });
  }
  return left == right;
}

void discard(Json& value) {
  // The destructor first moves a container's items to a list of its own, so as not to recurse.
  if (auto* const object = value.get_ptr<Json::object_t*>()) {
    for (auto& [name, item] : *object) discard(item);
    object->clear();
  } else if (auto* const array = value.get_ptr<Json::array_t*>()) {
    for (Json& item : *array) discard(item);
    array->clear();
  }
}

bool is_reset(const Json& request) { return has_op(request, "reset"); }

bool ends_case(const Json& request, const Json& reply) {
  return find_field(reply, "err") != nullptr && (is_reset(request) || has_op(request, "restart"));
}

}  // namespace derail::laws::wire
