#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/engine/text.hpp>
#include <derail/sim/program/internal/assertions.hpp>
#include <derail/sim/world/internal/simulation.hpp>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <bit>
#include <optional>

namespace derail::detail {
namespace {

using Json = nlohmann::json;

// Printing JSON is recursive, and a task's stack is small.
Json parse_shallow(std::string_view line) {
  constexpr int deepest = 16;
  const auto is_shallow = [](int depth, Json::parse_event_t, Json&) { return depth <= deepest; };
  return Json::parse(line, is_shallow, false);
}

const Json& member(const Json& object, const char* key) {
  static const Json absent;
  const auto found = object.find(key);
  return found == object.end() ? absent : *found;
}

struct Assertion {
  std::string message, type;
  bool hit = false, must_hit = false, condition = false;
};

std::optional<Assertion> assertion_of(const Json& fields) {
  const Json &message = member(fields, "message"), &type = member(fields, "assert_type");
  if (!message.is_string() || (type != "always" && type != "sometimes" && type != "reachability")) {
    return std::nullopt;
  }
  Assertion found{fmt::format("{:.200}", trimmed(message.get_ref<const std::string&>())), type,
                  member(fields, "hit") != false, member(fields, "must_hit") != false,
                  member(fields, "condition") == true};
  if (found.message.empty()) found.message = "(no message)";
  const bool needs_condition = found.hit && found.type != "reachability";
  if (needs_condition && !member(fields, "condition").is_boolean()) return std::nullopt;
  return found;
}

std::string particulars_of(const Json& fields) {
  std::string text;
  const Json& location = member(fields, "location");
  const Json &file = member(location, "file"), &line = member(location, "begin_line");
  if (file.is_string() && !file.get_ref<const std::string&>().empty() && line.is_number()) {
    text += fmt::format(", at {}:{}", file.get_ref<const std::string&>(), line.dump());
  }
  if (const Json& details = member(fields, "details"); !details.empty()) {
    text += fmt::format(", with {:.2000}", details.dump());
  }
  return text;
}

}  // namespace

Assertions::KnownProbe* Assertions::declare(const std::string& message) {
  if (const auto known = probes_.find(message); known != probes_.end()) return &known->second;
  if (probes_.size() < most_probes) {
    return &probes_.emplace(message, KnownProbe{sim_.sometimes(message)}).first->second;
  }
  sim_.scheduler.give_up(std::make_exception_ptr(InputError(
      fmt::format("programs may have at most {} different assertions. Put what varies into "
                  "`details`, and not into a message such as \"{}\"",
                  most_probes, message))));
  return nullptr;
}

bool Assertions::take(std::string_view line) {
  const Json parsed = parse_shallow(line);
  if (!parsed.is_object()) return trimmed(line).empty();
  const Json& fields = member(parsed, "antithesis_assert");
  if (fields.is_null()) return true;
  const std::optional<Assertion> assertion = assertion_of(fields);
  if (!assertion) return false;

  const auto& [message, type, hit, must_hit, condition] = *assertion;
  const bool is_always = type == "always";
  const bool is_forbidden = type == "reachability" && !must_hit;
  // An `always` that no run evaluates has proved nothing, so it is a probe as well as a law.
  if (type == "sometimes" || must_hit) {
    KnownProbe* const known = declare(message);
    if (known == nullptr) return true;
    const bool reaches = hit && (type != "sometimes" || condition);
    // A probe is a place to crash, and a program may pass one thousands of times.
    if (reaches && std::has_single_bit(++known->hits)) known->probe.reach();
  }
  if (is_forbidden || (is_always && hit)) sim_.run.evidence.checked = true;
  if (!hit || !(is_forbidden || (is_always && !condition))) return true;
  sim_.judge.report(
      {.law = message,
       .violation =
           is_always ? Violation{"an assertion is false", "true", "false" + particulars_of(fields)}
                     : Violation{"unreachable code is reached", "that this never happens",
                                 "it does" + particulars_of(fields)}});
  return true;
}

}  // namespace derail::detail
