#include <derail/laws/machines/internal/machine.hpp>
#include <derail/laws/wire/fields.hpp>

namespace derail::laws::machines {

Json op(std::string_view name) {
  Json request;
  request["op"] = name;
  return request;
}

Json op(std::string_view name, const char* argument, Json value) {
  Json request = op(name);
  request[argument] = std::move(value);
  return request;
}

Requests just(Json request) {
  Requests requests;
  requests.push_back(std::move(request));
  return requests;
}

const std::string& op_of(const Json& request) {
  return wire::require(request, "op").get_ref<const std::string&>();
}

bool succeeded(const Json& reply) { return wire::find_field(reply, "ok") != nullptr; }

Requests without(Requests requests, std::size_t index) {
  requests.erase(requests.begin() + static_cast<std::ptrdiff_t>(index));
  return requests;
}

}  // namespace derail::laws::machines
