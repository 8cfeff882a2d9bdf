#include <derail/laws/wire/internal/lines.hpp>
#include <derail/laws/wire/internal/message.hpp>

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <simdjson.h>

#include <algorithm>

namespace derail::laws::wire {
namespace {

// On the bytes, so that a line of brackets is refused before any memory is spent on it.
bool nests_too_deep(std::string_view line) {
  int depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    const char byte = line[i];
    if (byte == '"') {
      in_string = !in_string;
    } else if (in_string) {
      if (byte == '\\') ++i;
    } else if (byte == '[' || byte == '{') {
      if (++depth > deepest_nesting) return true;
    } else if (byte == ']' || byte == '}') {
      --depth;
    }
  }
  return false;
}

// The library's message, without its error code, its own count of lines and its echo of the input.
std::string_view cause_of(const Json::exception& error) {
  std::string_view message = error.what();
  for (const std::string_view lead : {"] ", " - "}) {
    if (const auto at = message.find(lead); at < 120) message.remove_prefix(at + lead.size());
  }
  return message.substr(0, std::min<std::size_t>(message.find("; last read"), 120));
}

Json parse_or_explain(std::string_view line) {
  if (nests_too_deep(line)) {
    throw MalformedRequest(fmt::format("the line nests more than {} deep", deepest_nesting));
  }
  try {
    return Json::parse(line);
  } catch (const Json::parse_error& error) {
    throw MalformedRequest(fmt::format("not JSON at byte {}: {}", error.byte, cause_of(error)));
  } catch (const Json::out_of_range& error) {
    throw MalformedRequest(std::string(cause_of(error)));
  }
}

Json to_value(simdjson::dom::element element) {
  using enum simdjson::dom::element_type;
  switch (element.type()) {
    case OBJECT: {
      Json value(Json::value_t::object);
      auto& members = value.get_ref<Json::object_t&>();
      const simdjson::dom::object object = element.get_object().value_unsafe();
      for (const auto [name, member] : object) {
        members.insert_or_assign(members.end(), std::string(name), to_value(member));
      }
      return value;
    }
    case ARRAY: {
      Json value(Json::value_t::array);
      auto& items = value.get_ref<Json::array_t&>();
      const simdjson::dom::array array = element.get_array().value_unsafe();
      items.reserve(array.size());
      for (const simdjson::dom::element item : array) items.push_back(to_value(item));
      return value;
    }
    case INT64: {
      const std::int64_t number = element.get_int64().value_unsafe();
      return number < 0 ? Json(number) : Json(static_cast<std::uint64_t>(number));
    }
    case UINT64: return element.get_uint64().value_unsafe();
    case DOUBLE: return element.get_double().value_unsafe();
    case STRING: return element.get_string().value_unsafe();
    case BOOL: return element.get_bool().value_unsafe();
    default: return nullptr;
  }
}

/// simdjson reads nearly every line. It does not say where a line is wrong, and refuses integers
/// past 64 bits, so whatever it does not take goes to the slower parser.
class QuickParser {
 public:
  // It does not count an empty container as a level, so it stops well short of the limit.
  QuickParser() : ready_(parser_.allocate(0, deepest_nesting / 2) == simdjson::SUCCESS) {}

  Json parse(std::string_view line) {
    padded_.assign(line).append(simdjson::SIMDJSON_PADDING, ' ');
    simdjson::dom::element root;
    const bool taken =
        ready_ &&
        parser_.parse(padded_.data(), line.size(), /*realloc_if_needed=*/false).get(root) ==
            simdjson::SUCCESS;
    return taken ? to_value(root) : parse_or_explain(line);
  }

 private:
  simdjson::dom::parser parser_;
  bool ready_;
  std::string padded_;
};

}  // namespace

Json parse_line(std::string_view line) {
  if (line.size() > longest_line) {
    throw MalformedRequest(fmt::format("the line is longer than {} MiB", longest_line >> 20));
  }
  // A parser would take a NUL for the end of the line.
  if (line.find('\0') != std::string_view::npos) {
    throw MalformedRequest("the line holds a NUL byte; it must be JSON in UTF-8, not UTF-16");
  }
  thread_local QuickParser parser;
  Json value = parser.parse(line);
  if (!value.is_object()) {
    throw MalformedRequest(fmt::format("the line is a JSON {}, not an object", value.type_name()));
  }
  return value;
}

}  // namespace derail::laws::wire
