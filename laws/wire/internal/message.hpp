#pragma once

#include <derail/laws/wire/subject.hpp>

#include <string>
#include <string_view>

// Reading, writing and comparing requests and replies.
namespace derail::laws::wire {

/// Throws MalformedRequest unless the line is one JSON object within the limits.
Json parse_line(std::string_view line);

/// One line of ASCII. Bytes that are not UTF-8 become U+FFFD.
std::string to_text(const Json& value);

/// `text` as a JSON string.
std::string quote(std::string_view text);

/// As `to_text`, but in reading order: `op`, the arguments, and any reply under "expect".
std::string request_text(const Json& request, const Json* reply = nullptr);

/// Exact equality. To `==`, -1 is 2^64-1 and an integer is the double nearest to it.
bool same(const Json& left, const Json& right);

/// Empties a value of bounded depth, at a fraction of what its destructor would cost.
void discard(Json& value);

bool is_reset(const Json& request);

/// Whether nothing but a `reset` may follow: after a refused `reset` or `restart`.
bool ends_case(const Json& request, const Json& reply);

}  // namespace derail::laws::wire
