#include <derail/laws/machines/internal/broker_requests.hpp>
#include <derail/laws/machines/internal/broker_texts.hpp>
#include <derail/laws/machines/internal/traits.hpp>
#include <derail/laws/wire/fields.hpp>
#include <derail/model/broker/cursor.hpp>

#include <algorithm>
#include <array>
#include <cctype>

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

// Tells whether the value is a text that might be taken for blank, or for another text.
bool is_odd_text(const Json& value) {
  if (!value.is_string()) return false;
  const auto& text = value.get_ref<const std::string&>();
  return text.empty() ||
         !std::ranges::all_of(text, [](unsigned char c) { return std::isgraph(c) != 0; });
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
  void trait(bool holds, std::string_view name) {
    if (holds) found_.insert({std::string(name)});
  }

  void setting(bool holds, std::string_view name) {
    if (holds) found_.insert({std::string(name), /*is_setting=*/true});
  }

  // Tells whether an earlier call was given the same `kind` and `value`.
  bool repeats(std::string_view kind, const Json& value) {
    return !seen_.emplace(kind, value.dump()).second;
  }

  void look_at_gate(const Json& request) {
    const Json& gate = argument(request, "gate");
    // Shrinking turns every gate into a quorum if it can, so that one goes without saying.
    if (gate.is_string()) setting(gate != "quorum", "the " + gate.get<std::string>() + " gate");
    setting(gate.is_array(), "two gates");
    trait(request.contains("capacity"), "a capacity");
    trait(holds_large_number(argument(request, "stamp")), "a large stamp");
    for (const char* name : {"dep", "lower", "upper", "address"}) {
      trait(holds_large_number(argument(request, name)), "a large count");
    }
  }

  void look_at_router(const Json& request) {
    const std::string& name = op_of(request);
    const bool fails = !argument(request, "fail").empty();
    setting(fails && name == "dispatch", "a failed dispatch");
    trait(fails && name != "dispatch", "a failed change of state");
    trait(name == "restart", "a restart");
    trait(name == "drain", "a drain");
    trait(request.contains("last_applied"), "last_applied");
    trait(argument(request, "tracks") == false, "an untracked projection");
    const Json& codes = argument(request, "observes");
    trait(std::set<Json>(codes.begin(), codes.end()).size() < codes.size(), "a type listed twice");
    for (const char* number : {"tick", "sequence", "type", "observes"}) {
      trait(holds_large_number(argument(request, number)), "a large number");
    }
  }

  void look_at_broker(const Json& request, const Json& reply) {
    const std::string& name = op_of(request);
    if (name == "reset") durable_ = argument(request, "durable") == true;
    setting(durable_, "a journal");
    for (const char* limit : zeroable_settings) {
      trait(argument(request, limit) == 0, "a setting of 0");
    }
    trait(argument(request, "max_queue") > 0, "max_queue");
    trait(argument(request, "torn") == true, "a torn record");
    trait(name == "advance" && request["ms"] < 0, "a clock that goes back");
    trait(name == "cancel", "a cancel");
    trait(name == "prune", "a prune");
    trait(name == "subscribe" && request.contains("subject_id"), "a subject");
    trait(request.contains("consumer"), "a consumer");
    trait(argument(request, "max") == 0, "a poll of 0");
    trait(argument(request, "status").is_string() && request["status"] != "active",
          "an inactive type");
    bool well_spelled = true;
    for (const char* place : {"cursor", "from"}) {
      if (!request.contains(place)) continue;
      const std::string text = request[place];
      const auto cursor = broker::parse_cursor(text);
      well_spelled = cursor && to_string(*cursor) == text;
      trait(!well_spelled, "an oddly spelled cursor");
    }
    trait(name == "floor" && well_spelled, "a floor");
    if (name == "publish") look_at_event(request, argument(reply, "err"));
  }

  void look_at_event(const Json& publish, const Json& error) {
    constexpr std::size_t default_max_queue = 1024;
    trait(++publishes_ > default_max_queue, "max_queue");
    trait(error == "JournalWrite", "a failed write");
    trait(error == "JournalWriteTimeout", "a late write");
    trait(error == "JournalWriteTimeout" && publish.contains("revoke"), "a failed revocation");
    // A fault in validation needs no journal, so in a case that does, any flaw would serve.
    if (durable_ && !error.is_null() && !error.get<std::string>().starts_with("Journal")) {
      trait(true, "a refused event");
      return;
    }
    trait(publish.contains("version"), "a version");
    const bool odd_id = is_odd_text(publish["id"]);
    trait(odd_id, "a blank or odd field");
    trait(!odd_id && repeats("id", publish["id"]), "a repeated id");
    for (const auto& fields : {required_texts, nullable_texts}) {
      for (const char* field : fields) {
        trait(publish.contains(field) && (publish[field].is_null() || is_odd_text(publish[field])),
              "a blank or odd field");
      }
    }
  }

  void look_at_projector(const Json& request) {
    const std::string& name = op_of(request);
    setting(!argument(request, "fail_rows").empty(), "a failing row");
    for (const Json& call : argument(request, "fail")) {
      trait(true, "a failed " + call.get<std::string>());
    }
    trait(name == "restart", "a restart");
    trait(name == "peer_mark", "a peer's mark");
    trait(request.contains("peer_cursor"), "a peer's cursor");
    trait(argument(request, "limit") == 0, "a limit of 0");
    trait(name == "put" && repeats("id", request["id"]), "a row written again");
  }

  void look_at_coverage(const Json& request) {
    if (!request.contains("sink")) return;
    const Json key = {request["sink"], request["topic"], request["partition"]};
    trait(!repeats("key", key) && seen_.size() > 1, "two keys");
    for (const char* offset : {"start", "end", "up_to"}) {
      if (!request.contains(offset)) continue;
      trait(request[offset] < 0, "a negative offset");
      trait(holds_large_number(request[offset]), "a large offset");
    }
    trait(request.contains("start") && request["start"] == request["end"], "an empty span");
  }

  const Transcript& transcript_;
  bool durable_ = false;
  std::size_t publishes_ = 0;
  Traits found_;
  std::set<std::pair<std::string_view, std::string>> seen_;
};

}  // namespace

Traits traits_of(Component component, const Transcript& transcript) {
  return TraitFinder(transcript).find(component);
}

}  // namespace derail::laws::machines
