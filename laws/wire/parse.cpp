#include <derail/laws/wire/internal/lines.hpp>
#include <derail/laws/wire/internal/message.hpp>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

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

}  // namespace

Json parse_line(std::string_view line) {
  if (line.size() > longest_line) {
    throw MalformedRequest(fmt::format("the line is longer than {} MiB", longest_line >> 20));
  }
  // A parser would take a NUL for the end of the line.
  if (line.find('\0') != std::string_view::npos) {
    throw MalformedRequest("the line holds a NUL byte; it must be JSON in UTF-8, not UTF-16");
  }
  Json value = parse_or_explain(line);
  if (!value.is_object()) {
    throw MalformedRequest(fmt::format("the line is a JSON {}, not an object", value.type_name()));
  }
  return value;
}

}  // namespace derail::laws::wire
