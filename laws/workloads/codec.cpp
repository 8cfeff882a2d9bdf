#include <derail/laws/wire/fields.hpp>
#include <derail/laws/wire/internal/message.hpp>
#include <derail/laws/workloads/internal/text.hpp>
#include <derail/sim/engine/text.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace derail::workloads {
namespace {

namespace wire = laws::wire;
using wire::Json;

/// Calls `visit(name, field)` for each argument of a request, in the order of its JSON.
template <class Request>
void visit_arguments(Request& request, const auto& visit) {
  using Plain = std::remove_const_t<Request>;
  if constexpr (requires { request.key.sink; }) {
    visit("sink", request.key.sink);
    visit("topic", request.key.topic);
    visit("partition", request.key.partition);
  } else if constexpr (requires { request.key; }) {
    visit("key", request.key);
  }
  if constexpr (requires { request.value; }) {
    visit("value", request.value);
  } else if constexpr (std::same_as<Plain, Log::Read>) {
    visit("after", request.after);
    visit("limit", request.limit);
  } else if constexpr (std::same_as<Plain, Kv::Cas>) {
    visit("from", request.from);
    visit("to", request.to);
  } else if constexpr (std::same_as<Plain, Coverage::Record>) {
    visit("start", request.span.start);
    visit("end", request.span.end);
  } else if constexpr (std::same_as<Plain, Coverage::Gaps>) {
    visit("up_to", request.up_to);
  }
}

std::string json_of(std::integral auto number) { return fmt::format("{}", number); }
std::string json_of(Done /*done*/) { return "null"; }
std::string json_of(const std::string& text) { return wire::quote(text); }
std::string json_of(const Cursor& cursor) { return cursor.json(); }
std::string json_of(coverage::Range range) {
  return fmt::format("[{},{}]", range.start, range.end);
}
std::string json_of(const Log::Entry& entry) {
  return fmt::format(R"({{"cursor":{},"value":{}}})", entry.cursor.json(), entry.value);
}

template <class T>
std::string json_of(const std::optional<T>& value) {
  return value ? json_of(*value) : "null";
}

template <class Item>
std::string json_of(const std::vector<Item>& items) {
  std::string text = "[";
  for (const Item& item : items) (text += text.size() > 1 ? "," : "") += json_of(item);
  return text + ']';
}

template <class T>
T read_json(const Json& json, std::string_view name, std::type_identity<T> /*type*/) {
  if constexpr (std::same_as<T, Value>) {
    if (!json.is_number_integer()) wire::refuse(name, "an integer", json);
  }
  return wire::decode<T>(json, name);
}

Done read_json(const Json& json, std::string_view name, std::type_identity<Done> /*type*/) {
  if (!json.is_null()) wire::refuse(name, "null", json);
  return {};
}

// An integer of more than 64 bits is read as a double, and would be given back changed.
bool has_rounded_integer(const Json& json) {
  if (json.is_number_float()) return std::abs(json.get<double>()) >= 0x1p63;
  return json.is_structured() && std::any_of(json.begin(), json.end(), has_rounded_integer);
}

Cursor read_json(const Json& json, std::string_view name, std::type_identity<Cursor> /*type*/) {
  if (json.is_null()) wire::refuse(name, "a place in the log, as null stands for its start", json);
  if (has_rounded_integer(json)) wire::refuse(name, "a string if it needs over 64 bits", json);
  return Cursor::of_json(wire::to_text(json));
}

Log::Entry read_json(const Json& json, std::string_view name,
                     std::type_identity<Log::Entry> /*type*/) {
  if (!json.is_object()) wire::refuse(name, R"(a list of {"cursor":...,"value":...})", json);
  return {read_json(wire::require(json, "cursor"), "cursor", std::type_identity<Cursor>()),
          read_json(wire::require(json, "value"), "value", std::type_identity<Value>())};
}

coverage::Range read_json(const Json& json, std::string_view name,
                          std::type_identity<coverage::Range> /*type*/) {
  if (!json.is_array() || json.size() != 2) wire::refuse(name, "a list of [start,end]", json);
  return {read_json(json[0], "start", std::type_identity<Value>()),
          read_json(json[1], "end", std::type_identity<Value>())};
}

template <class T>
std::optional<T> read_json(const Json& json, std::string_view name,
                           std::type_identity<std::optional<T>> /*type*/) {
  if (json.is_null()) return std::nullopt;
  if (std::integral<T> && !json.is_number_integer()) wire::refuse(name, "an integer or null", json);
  return read_json(json, name, std::type_identity<T>());
}

template <class Item>
std::vector<Item> read_json(const Json& json, std::string_view name,
                            std::type_identity<std::vector<Item>> /*type*/) {
  if (!json.is_array()) wire::refuse(name, "a list", json);
  std::vector<Item> items;
  items.reserve(json.size());
  for (const Json& item : json) {
    if (std::integral<Item> && !item.is_number_integer())
      wire::refuse(name, "a list of integers", json);
    items.push_back(read_json(item, name, std::type_identity<Item>()));
  }
  return items;
}

template <class One, class Request>
bool read_request_if(std::string_view op, const Json& line, std::optional<Request>& request) {
  if (op != One::op) return false;
  One one;
  visit_arguments(one, [&]<class T>(std::string_view name, T& field) {
    field = read_json(wire::require(line, name), name, std::type_identity<T>());
  });
  if constexpr (std::same_as<One, Coverage::Record>) {
    const coverage::Status valid = coverage::validate(one.span);
    if (!valid) throw wire::MalformedRequest("the span " + valid.error().message);
  }
  request = std::move(one);
  return true;
}

template <class... Ones>
void read_request(const Json& line, std::optional<std::variant<Ones...>>& request) {
  const auto op = wire::field<std::string_view>(line, "op");
  if ((read_request_if<Ones>(op, line, request) || ...)) return;
  wire::refuse("op", "one of " + joined(ops_of<std::variant<Ones...>>), op);
}

// What a client says beside an error's name helps whoever reads the story.
RequestError read_error(const Json& line) {
  auto text = wire::field<std::string>(line, "err");
  if (text == "Refused") return {RequestError::Kind::refused, {}};
  if (const Json* const message = wire::find_field(line, "message");
      message && message->is_string()) {
    text += fmt::format(" ({})", message->get_ref<const std::string&>());
  }
  return {RequestError::Kind::in_doubt, std::move(text)};
}

auto malformed(std::string why) {
  return fail(RequestError{RequestError::Kind::malformed, std::move(why)});
}

}  // namespace

Cursor::Cursor(std::int64_t number) : json_(std::to_string(number)) {}
Cursor::Cursor(std::string_view text) : json_(wire::quote(text)) {}

Cursor Cursor::of_json(std::string json) {
  Cursor cursor;
  cursor.json_ = std::move(json);
  return cursor;
}

std::int64_t Cursor::number() const {
  if (const std::optional<std::int64_t> number = parse_integer(json_)) return *number;
  wire::refuse("cursor", "an integer", Json::parse(json_));
}

std::string Cursor::text() const { return wire::decode<std::string>(Json::parse(json_), "cursor"); }

template <class Request, class Reply>
std::string Codec<Request, Reply>::members_of(const Request& request) {
  std::string text = fmt::format(R"("op":"{}")", ops_of<Request>[request.index()]);
  const auto add = [&](std::string_view name, const auto& field) {
    text += fmt::format(R"(,"{}":{})", name, json_of(field));
  };
  std::visit([&](const auto& one) { visit_arguments(one, add); }, request);
  return text;
}

template <class Request, class Reply>
std::string Codec<Request, Reply>::members_of(const Answer<Reply>& answer) {
  if (answer) return R"("ok":)" + std::visit([](const auto& one) { return json_of(one); }, *answer);
  if (answer.error().kind == RequestError::Kind::refused) return R"("err":"Refused")";
  // An error in doubt may have any text, which must not be read back as a refusal.
  return R"("err":)" +
         wire::quote(answer.error().text == "Refused" ? "InDoubt" : answer.error().text);
}

template <class Request, class Reply>
Request Codec<Request, Reply>::request_in(const Json& line) {
  std::optional<Request> request;
  read_request(line, request);
  return std::move(*request);
}

template <class Request, class Reply>
Answer<Reply> Codec<Request, Reply>::answer_in(const Json& line, const Request& request) {
  const Json* const ok = wire::find_field(line, "ok");
  if ((ok == nullptr) == (wire::find_field(line, "err") == nullptr)) {
    return malformed("it must have either `ok` or `err`");
  }
  const auto read_reply = [&]<class One>(const One& /*one*/) {
    using Type = typename One::Reply;
    return Reply(std::in_place_type<Type>, read_json(*ok, "ok", std::type_identity<Type>()));
  };
  try {
    if (ok == nullptr) return fail(read_error(line));
    return checked(std::visit(read_reply, request), request);
  } catch (const wire::MalformedRequest& error) {
    return malformed(error.what());
  }
}

template <class Request, class Reply>
Answer<Reply> Codec<Request, Reply>::checked(Answer<Reply> answer, const Request& request) {
  if constexpr (std::same_as<Request, Log::Request>) {
    const auto* const read = std::get_if<Log::Read>(&request);
    const std::size_t size = read != nullptr && answer ? std::get<Log::Page>(*answer).size() : 0;
    if (read != nullptr && size > read->limit) {
      return malformed(fmt::format("it has {} entries, and `limit` is {}", size, read->limit));
    }
  }
  return answer;
}

template struct Codec<Log::Request, Log::Reply>;
template struct Codec<Kv::Request, Kv::Reply>;
template struct Codec<Queue::Request, Queue::Reply>;
template struct Codec<Broadcast::Request, Broadcast::Reply>;
template struct Codec<Coverage::Request, Coverage::Reply>;

}  // namespace derail::workloads
