#include <derail/laws/machines/internal/omissions.hpp>
#include <derail/laws/wire/fields.hpp>
#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/engine/text.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace derail::laws::machines {
namespace {

bool resets_to_gate(const Json& request, const char* name) {
  const Json* const gate = wire::find_field(request, "gate");
  // A single value iterates as a list of one.
  return gate != nullptr && std::find(gate->begin(), gate->end(), name) != gate->end();
}

// Adds a feature for each of the ops, which holds that op alone.
std::vector<Feature> with_ops(std::vector<Feature> features,
                              std::initializer_list<std::string_view> ops) {
  for (const std::string_view name : ops) features.push_back({.name = name, .ops = {name}});
  return features;
}

std::vector<Feature> gate_features() {
  const auto gate = [](std::string_view name, bool (*is_needed_by)(const Json&)) {
    return Feature{.name = name, .is_needed_by = is_needed_by};
  };
  return with_ops(
      {gate("causal", [](const Json& request) { return resets_to_gate(request, "causal"); }),
       gate("fifo", [](const Json& request) { return resets_to_gate(request, "fifo"); }),
       gate("quorum", [](const Json& request) { return resets_to_gate(request, "quorum"); }),
       gate("epoch", [](const Json& request) { return resets_to_gate(request, "epoch"); }),
       gate("and", [](const Json& request) { return request.value("gate", Json()).is_array(); })},
      {"try_insert", "state", "check_laws"});
}

std::vector<Feature> broker_features() {
  return with_ops(
      {{.name = "journal",
        .ops = {"prune"},
        .arguments = {"durable", "segment_bytes", "segment_s", "keep_s", "keep_bytes", "torn",
                      "write", "revoke"},
        .is_needed_by = [](const Json& request) { return request.value("what", "") == "audit"; }},
       {.name = "write_faults", .arguments = {"write", "revoke"}},
       {.name = "torn", .arguments = {"torn"}},
       {.name = "negative_clock",
        .is_needed_by = [](const Json& request) { return request.value("ms", Json(0)) < 0; }},
       {.name = "subjects", .arguments = {"subject_id"}},
       {.name = "consumers", .arguments = {"consumer"}},
       {.name = "enforcement", .arguments = {"mode"}},
       {.name = "max_queue", .arguments = {"max_queue"}},
       {.name = "publish_with_cursor",
        .is_needed_by =
            [](const Json& request) {
              return op_of(request) == "publish" && request.contains("cursor");
            }}},
      {"advance", "cancel", "floor", "inspect", "prune", "restart"});
}

std::vector<Feature> features_of(Component component) {
  switch (component) {
    case Component::gate: return gate_features();
    case Component::router:
      return with_ops({{.name = "failures", .arguments = {"fail", "error"}},
                       {.name = "last_applied", .arguments = {"last_applied"}},
                       {.name = "tracks", .arguments = {"tracks"}}},
                      {"auto_promote", "demote", "drain", "inspect", "restart"});
    case Component::broker: return broker_features();
    case Component::projector:
      return with_ops({{.name = "store_faults", .arguments = {"fail"}},
                       {.name = "row_faults", .arguments = {"fail_rows"}},
                       {.name = "peer", .ops = {"peer_mark"}, .arguments = {"peer_cursor"}}},
                      {"inspect", "peer_mark", "prune", "restart"});
    case Component::coverage: return with_ops({}, {"covered", "gaps"});
  }
  throw std::invalid_argument("no such component");
}

}  // namespace

Omissions::Omissions(Component component, const std::vector<std::string>& names) {
  const std::vector<Feature> all = features_of(component);
  for (const std::string& list : names) {
    for (const std::string_view typed : split(list, ",")) {
      std::string name = normalized(typed);
      std::ranges::replace_if(name, [](char c) { return c == ' ' || c == '-'; }, '_');
      const auto feature = std::ranges::find(all, name, &Feature::name);
      if (feature == all.end()) {
        std::vector<std::string_view> choices;
        std::ranges::transform(all, std::back_inserter(choices), &Feature::name);
        throw InputError(fmt::format("the {} cannot be checked without `{:.40}`: choose from {}",
                                     to_string(component), typed, joined(choices)));
      }
      features_.push_back(*feature);
    }
  }
}

Requests Omissions::filter(Requests requests) const {
  for (const Feature& feature : features_) {
    std::erase_if(requests, [&](const Json& request) {
      return std::ranges::count(feature.ops, op_of(request)) != 0 ||
             (feature.is_needed_by != nullptr && feature.is_needed_by(request));
    });
    for (Json& request : requests) {
      for (const std::string_view name : feature.arguments) request.erase(name);
    }
  }
  return requests;
}

}  // namespace derail::laws::machines
