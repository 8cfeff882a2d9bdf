#include <derail/laws/machines/internal/broker_requests.hpp>
#include <derail/laws/machines/internal/broker_shrinking.hpp>
#include <derail/laws/machines/internal/broker_texts.hpp>
#include <derail/laws/machines/internal/traits.hpp>
#include <derail/laws/wire/fields.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <optional>

namespace derail::laws::machines {
namespace {

// Returns the request's argument, or null if it has none of that name.
const Json& argument(const Json& request, std::string_view name) {
  static const Json none;
  const Json* const found = wire::find_field(request, name);
  return found != nullptr ? *found : none;
}

// Shrinking leaves a number this large only if a narrower type would have mishandled it.
bool holds_large_number(const Json& value) {
  constexpr double smallest_edge = 255;
  if (value.is_array()) return std::ranges::any_of(value, holds_large_number);
  return value.is_number() && std::abs(value.get<double>()) >= smallest_edge;
}

bool is_empty_text(const Json& value) {
  return value.is_string() && value.get_ref<const std::string&>().empty();
}

// Says what is odd about a text that might be taken for blank, or for another text.
const char* oddity_of(const std::string& text) {
  const auto has = [&](auto test) { return std::ranges::any_of(text, test); };
  if (has([](unsigned char c) { return c > 0x7f; })) return "a non-ASCII character";
  if (has([](unsigned char c) { return std::isspace(c) != 0; })) return "white space";
  if (has([](unsigned char c) { return std::iscntrl(c) != 0; })) return "a control character";
  return text.empty() ? "nothing" : nullptr;
}

// Returns nothing for a small number that is written as the broker would write it.
std::optional<std::string> cursor_trait(const std::string& text) {
  constexpr std::size_t digits_of_a_large_number = 10;
  if (const char* oddity = oddity_of(text)) return fmt::format("{} in a cursor", oddity);
  if (text.find_first_not_of("+-0123456789") != std::string::npos) return "a malformed cursor";
  if (text.find_first_of("+-") != std::string::npos) return "a sign in a cursor";
  if (text.size() > 1 && text[0] == '0') return "a leading zero in a cursor";
  if (text.size() >= digits_of_a_large_number) return "a large cursor";
  return std::nullopt;
}

const char* version_trait(const std::string& version) {
  if (version.find('+') != std::string::npos) return "build metadata in a version";
  if (version.find('-') != std::string::npos) return "a pre-release version";
  if (oddity_of(version) != nullptr) return "an odd character in a version";
  return version.size() > std::string_view("10.10.10").size() ? "a large version" : "a version";
}

class TraitFinder {
 public:
  explicit TraitFinder(const Transcript& transcript) : transcript_(transcript) {}

  Traits find(Component component) && {
    for (std::size_t i = 0; i < transcript_.requests.size(); ++i) {
      const Json& request = transcript_.requests[i];
      switch (component) {
        case Component::gate: look_at_gate(request); break;
        case Component::router: look_at_router(request); break;
        case Component::broker: look_at_broker(request, transcript_.replies[i]); break;
        case Component::projector: look_at_projector(request); break;
        case Component::coverage: look_at_coverage(request); break;
      }
    }
    return std::move(found_);
  }

 private:
  void note(Trait::Role role, bool holds, std::string_view name) {
    if (holds) found_.insert({role, std::string(name)});
  }

  void setting(bool holds, std::string_view name) { note(Trait::Role::setting, holds, name); }
  void means(bool holds, std::string_view name) { note(Trait::Role::means, holds, name); }
  void trigger(bool holds, std::string_view name) { note(Trait::Role::trigger, holds, name); }

  // Tells whether an earlier call was given the same `kind` and `value`.
  bool repeats(std::string_view kind, const Json& value) {
    return !seen_.emplace(kind, value.dump()).second;
  }

  void look_at_gate(const Json& request) {
    const Json& gate = argument(request, "gate");
    // Shrinking turns every gate into a quorum if it can, so that one goes without saying.
    if (gate.is_string()) setting(gate != "quorum", "the " + gate.get<std::string>() + " gate");
    setting(gate.is_array(), "two gates");
    trigger(request.contains("capacity"), "a capacity");
    trigger(holds_large_number(argument(request, "stamp")), "a large stamp");
    for (const char* name : {"dep", "lower", "upper", "address"}) {
      trigger(holds_large_number(argument(request, name)), "a large count");
    }
  }

  void look_at_router(const Json& request) {
    const std::string& name = op_of(request);
    const bool fails = !argument(request, "fail").empty();
    setting(fails && name == "dispatch", "a failed dispatch");
    trigger(fails && name != "dispatch", "a failed change of state");
    trigger(name == "restart", "a restart");
    trigger(name == "drain", "a drain");
    trigger(request.contains("last_applied"), "last_applied");
    trigger(argument(request, "tracks") == false, "an untracked projection");
    const Json& codes = argument(request, "observes");
    trigger(std::set<Json>(codes.begin(), codes.end()).size() < codes.size(),
            "a type listed twice");
    for (const char* number : {"tick", "sequence", "type", "observes"}) {
      trigger(holds_large_number(argument(request, number)), "a large number");
    }
  }

  void look_at_broker(const Json& request, const Json& reply) {
    const std::string& name = op_of(request);
    if (name == "reset") durable_ = argument(request, "durable") == true;
    setting(durable_, "a journal");
    for (const char* limit : zeroable_settings) {
      trigger(argument(request, limit) == 0, fmt::format("{} of 0", limit));
    }
    trigger(argument(request, "max_queue") > 0, "max_queue");
    trigger(argument(request, "torn") == true, "a torn record");
    published_ = published_ || name == "publish";
    trigger(name == "advance" && request["ms"] < 0,
            published_ ? "a clock that goes back" : "a clock below 0");
    for (const char* limit : {"keep_bytes", "segment_s"})
      means(argument(request, limit) > 0, limit);
    means(request.contains("last"), "only the last rows");
    trigger(name == "cancel", "a cancel");
    trigger(name == "floor" && &request != &transcript_.requests.back(), "a floor");
    setting(name == "prune", "a prune");
    // A journal is read after a restart or after a wait, and either will do.
    trigger(name == "restart" && !durable_, "a restart");
    means(name == "advance" && !durable_, "a wait");
    if (name == "register") {
      trigger(request.value("status", "active") != "active", "an inactive type");
      trigger(!succeeded(reply), "a type registered twice");
      means(succeeded(reply) && repeats("type", {}), "two types");
    }
    for (const char* place : {"cursor", "from"}) {
      if (!request.contains(place)) continue;
      if (const auto odd = cursor_trait(request[place])) trigger(true, *odd);
    }
    if (name == "publish") look_at_event(request, argument(reply, "err"));
    if (name == "subscribe" || name == "poll") look_at_reader(request, reply);
  }

  void look_at_reader(const Json& request, const Json& reply) {
    trigger(request.contains("subject_id"),
            is_empty_text(argument(request, "subject_id")) ? "an empty subject" : "a subject");
    trigger(request.contains("consumer"), "a consumer");
    trigger(argument(request, "max") == 0, "a poll of 0");
    means(argument(request, "max") > 0, "a poll's limit");
    if (op_of(request) == "subscribe") {
      means(succeeded(reply) && repeats("subscription", {}), "two subscriptions");
      trigger(!succeeded(reply) && &request != &transcript_.requests.back(), "a refused subscribe");
      return;
    }
    const bool repeated = repeats("poll", request["sub"]);
    trigger(repeated && refused_poll_, "a poll after an error");
    means(repeated && !refused_poll_, "an earlier poll");
    refused_poll_ = !succeeded(reply);
  }

  void look_at_event(const Json& publish, const Json& error) {
    trigger(error == "JournalWrite", "a failed write");
    trigger(error == "JournalWriteTimeout",
            publish.contains("revoke") ? "a failed revocation" : "a late write");
    // A fault in validation needs no journal, so in a case that does, any refusal would serve.
    if (durable_ && !error.is_null() && !error.get<std::string>().starts_with("Journal")) {
      trigger(true, "a refused event");
      return;
    }
    means(publish.contains("cursor") && error.is_null(), "a given cursor");
    if (publish.contains("version")) trigger(true, version_trait(publish["version"]));
    const std::string type = publish.value("type", default_event_type);
    trigger(!type.ends_with("ed") || type.find('.') == std::string::npos || type[0] == '.',
            "an odd type");
    const bool odd_id = oddity_of(publish["id"]) != nullptr;
    trigger(odd_id, "a blank or odd id");
    trigger(!odd_id && repeats("id", publish["id"]), "a repeated id");
    for (const auto& fields : {required_texts, nullable_texts}) {
      for (const std::string_view field : fields) {
        if (publish.contains(field)) look_at_field(publish, field);
      }
    }
  }

  // Shrinking moves a flaw into one of the plainest fields if any field will do, and makes it an
  // empty text if any flaw will do.
  void look_at_field(const Json& publish, std::string_view name) {
    const Json& value = publish[name];
    const char* const oddity = value.is_null() ? "null" : oddity_of(value);
    if (oddity == nullptr) return;
    const auto [first, second] = plainest_fields;
    const bool any_field = name == first || (name == second && publish.contains(first));
    if (any_field && is_empty_text(value)) {
      setting(true, name == first ? "an invalid event" : "a second flaw");
    } else {
      trigger(true,
              fmt::format("{} in {}", oddity, any_field || value.is_null() ? "a field" : name));
    }
  }

  void look_at_projector(const Json& request) {
    const std::string& name = op_of(request);
    setting(!argument(request, "fail_rows").empty(), "a failing row");
    for (const Json& call : argument(request, "fail")) {
      trigger(true, "a failed " + call.get<std::string>());
    }
    trigger(name == "restart", "a restart");
    trigger(name == "peer_mark", "a peer's mark");
    trigger(request.contains("peer_cursor"), "a peer's cursor");
    trigger(argument(request, "limit") == 0, "a limit of 0");
    trigger(name == "put" && repeats("id", request["id"]), "a row written again");
  }

  void look_at_coverage(const Json& request) {
    if (!request.contains("sink")) return;
    const Json key = {request["sink"], request["topic"], request["partition"]};
    trigger(!repeats("key", key) && seen_.size() > 1, "two keys");
    for (const char* offset : {"start", "end", "up_to"}) {
      if (!request.contains(offset)) continue;
      trigger(request[offset] < 0, "a negative offset");
      trigger(holds_large_number(request[offset]), "a large offset");
    }
    trigger(request.contains("start") && request["start"] == request["end"], "an empty span");
  }

  const Transcript& transcript_;
  bool durable_ = false;
  bool published_ = false;
  bool refused_poll_ = false;
  Traits found_;
  std::set<std::pair<std::string_view, std::string>> seen_;
};

}  // namespace

Traits traits_of(Component component, const Transcript& transcript) {
  return TraitFinder(transcript).find(component);
}

}  // namespace derail::laws::machines
