#include <derail/assert.hpp>
#include <derail/laws/machines/internal/machine.hpp>
#include <derail/laws/machines/internal/symptom.hpp>
#include <derail/laws/wire/fields.hpp>
#include <derail/laws/wire/internal/message.hpp>
#include <derail/laws/wire/program.hpp>

#include <algorithm>
#include <cctype>
#include <optional>
#include <vector>

namespace derail::laws::machines {
namespace {

// A program chooses the names of its errors, so only a plain word is repeated.
std::string plain_word_or(const std::string& text, const char* otherwise) {
  constexpr std::size_t longest = 40;
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  const bool plain = !text.empty() && text.size() <= longest && std::ranges::all_of(text, is_plain);
  return plain ? text : otherwise;
}

std::string outcome_of(const Json& reply) {
  const Json* const error = wire::find_field(reply, "err");
  if (error == nullptr) return succeeded(reply) ? "ok" : "a malformed reply";
  return plain_word_or(error->is_string() ? error->get<std::string>() : "", "another error");
}

// Words the difference between two lists of one length, whose items are called `name`.
std::string how_items_differ(const std::string& name, const Json& expected, const Json& got) {
  const auto [due, given] =
      std::mismatch(expected.begin(), expected.end(), got.begin(), wire::same);
  // The test of order takes quadratic time.
  constexpr std::ptrdiff_t most_compared = 200;
  if (expected.end() - due <= most_compared &&
      std::is_permutation(due, expected.end(), given, wire::same)) {
    return name + " out of order";
  }
  if (due->type() != given->type() || due->size() != given->size()) return "wrong " + name;
  std::vector<std::string> parts;
  if (due->is_object()) {
    for (const auto& [field, value] : due->get_ref<const Json::object_t&>()) {
      if (!wire::same(value, given->value(field, Json()))) parts.push_back(field);
    }
  } else if (name == "rows" && due->is_array()) {
    for (std::size_t i = 0; i < due->size(); ++i) {
      if (!wire::same((*due)[i], (*given)[i])) parts.push_back("column " + std::to_string(i + 1));
    }
  }
  return parts.size() == 1 ? "wrong " + parts[0] + " in " + name : "wrong " + name;
}

// Words the difference between two values, which are called `name`.
std::string how_it_differs(const std::string& name, const Json& expected, const Json& got) {
  if (expected.is_array() && got.is_array()) {
    const std::string items = name == "ok" ? "items" : name;
    if (got.size() != expected.size()) {
      return (got.size() < expected.size() ? "too few " : "too many ") + items;
    }
    return how_items_differ(items, expected, got);
  }
  const std::string value = name == "ok" ? "value" : name;
  if (expected.is_number_integer() && got.is_number_integer()) {
    return value + (got < expected ? " too low" : " too high");
  }
  if (got.is_null()) return "no " + value;
  return (expected.is_null() ? "unexpected " : "wrong ") + value;
}

// A list says more than the count or the cursor that goes with it, so lists are looked at first.
std::optional<std::string> first_differing_field(const Json& expected, const Json& got) {
  for (const bool lists : {true, false}) {
    for (const auto& [name, value] : expected.get_ref<const Json::object_t&>()) {
      if (value.is_array() != lists) continue;
      const Json* const other = wire::find_field(got, name);
      if (other == nullptr) return "no " + name;
      if (wire::same(value, *other)) continue;
      if (name != "ok" || !value.is_object() || !other->is_object()) {
        return how_it_differs(name, value, *other);
      }
      return first_differing_field(value, *other);
    }
  }
  return std::nullopt;
}

// A broker that should report a loss can fail in two ways: it hands out an event that has expired,
// or it passes over that event in silence.
bool delivers_expired_event(const Json& expected, const Json& got) {
  const Json::json_pointer first_cursor("/ok/events/0/cursor");
  if (!expected.contains("oldest") || !got.contains(first_cursor)) return false;
  const Json& cursor = got[first_cursor];
  if (!cursor.is_string()) return false;
  const auto as_number = [](const std::string& digits) { return std::pair(digits.size(), digits); };
  return as_number(cursor) <= as_number(expected["oldest"]);
}

}  // namespace

Symptom symptom_of(const Json& request, const Json& expected, const Json& got) {
  DERAIL_SLOW_ASSERT(!wire::same(expected, got));
  std::string name = op_of(request);
  if (const Json* const what = wire::find_field(request, "what")) {
    name += " " + what->get<std::string>();
  }
  if (const std::string cause = wire::no_reply_cause(got); !cause.empty()) {
    return {std::move(name), "no reply (" + plain_word_or(cause, "unknown") + ")"};
  }
  const std::string due = outcome_of(expected);
  const std::string given = outcome_of(got);
  if (due == given) {
    return {std::move(name), first_differing_field(expected, got).value_or("an extra field")};
  }
  const std::string shown = delivers_expired_event(expected, got) ? "an expired event" : given;
  return {std::move(name), shown + " instead of " + due, due, given};
}

}  // namespace derail::laws::machines
