#include <derail/laws/wire/internal/lines.hpp>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <istream>

namespace derail::laws::wire {
namespace {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

// The order in which a person expects to read them. The others follow alphabetically.
constexpr auto leading_arguments = std::to_array<std::string_view>(
    {"component", "sink",     "topic",  "partition", "start",  "tick",  "sequence", "type",
     "payload",   "observes", "policy", "id",        "stamp",  "lower", "upper",    "sender",
     "dep",       "key",      "value",  "limit",     "now_ms", "sub",   "what"});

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

bool is_negative(const Json& integer) {
  return !integer.is_number_unsigned() && integer.get<std::int64_t>() < 0;
}

bool has_op(const Json& request, std::string_view name) {
  const auto op = request.find("op");
  return op != request.end() && op->is_string() && op->get_ref<const std::string&>() == name;
}

}  // namespace

void LineSplitter::append(std::string_view bytes) {
  if (dropping_) {
    const auto end = bytes.find('\n');
    if (end == std::string_view::npos) return;
    bytes.remove_prefix(end + 1);
    dropping_ = false;
  }
  bytes_.erase(0, start_);
  searched_ -= start_;
  start_ = 0;
  bytes_ += bytes;
}

std::optional<std::string_view> LineSplitter::next() {
  const std::string_view rest = unfinished();
  const auto end = bytes_.find('\n', searched_);
  if (end != std::string::npos) {
    const std::string_view line = rest.substr(0, end - start_);
    start_ = searched_ = end + 1;
    return line;
  }
  searched_ = bytes_.size();
  if (rest.size() <= longest_line) return std::nullopt;
  start_ = searched_;
  dropping_ = true;
  return rest;
}

std::optional<std::string_view> LineReader::next() {
  while (true) {
    if (auto line = splitter_.next()) {
      ++line_number_;
      if (line->starts_with(byte_order_mark)) line->remove_prefix(byte_order_mark.size());
      if (line->find_first_not_of(" \t\r") != std::string_view::npos) return line;
    } else if (ended_) {
      return std::nullopt;
    } else {
      read_more();
    }
  }
}

void LineReader::read_more() {
  std::array<char, 16384> chunk;
  if (input_.get(chunk[0])) {
    const auto ready = input_.readsome(chunk.data() + 1, chunk.size() - 1);
    splitter_.append({chunk.data(), static_cast<std::size_t>(ready) + 1});
  } else {
    if (!splitter_.unfinished().empty()) splitter_.append("\n");
    ended_ = true;
  }
}

Json parse_line(std::string_view line) {
  if (line.size() > longest_line) {
    throw MalformedRequest(fmt::format("the line is longer than {} MiB", longest_line >> 20));
  }
  // The parser would take a NUL for the end of the line.
  if (line.find('\0') != std::string_view::npos) {
    throw MalformedRequest("the line holds a NUL byte; it must be JSON in UTF-8, not UTF-16");
  }
  if (nests_too_deep(line)) {
    throw MalformedRequest(fmt::format("the line nests more than {} deep", deepest_nesting));
  }
  Json value;
  try {
    value = Json::parse(line);
  } catch (const Json::parse_error& error) {
    throw MalformedRequest(fmt::format("not JSON at byte {}: {}", error.byte, cause_of(error)));
  } catch (const Json::out_of_range& error) {
    throw MalformedRequest(std::string(cause_of(error)));
  }
  if (!value.is_object()) {
    throw MalformedRequest(fmt::format("the line is a JSON {}, not an object", value.type_name()));
  }
  return value;
}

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

bool is_reset(const Json& request) { return has_op(request, "reset"); }

bool ends_case(const Json& request, const Json& reply) {
  return reply.contains("err") && (is_reset(request) || has_op(request, "restart"));
}

}  // namespace derail::laws::wire
