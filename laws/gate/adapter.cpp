#include <derail/laws/gate/adapter.hpp>
#include <derail/laws/wire/fields.hpp>

#include <string>
#include <string_view>

namespace derail::laws::gate_wire {
namespace {

using wire::Json;

[[noreturn]] void refuse(Argument argument, std::string_view allowed) {
  wire::refuse(argument.name, allowed, argument.value);
}

Argument argument_of(const Json& request, const char* name) {
  return {wire::require(request, name), name};
}

void require_list(Argument argument, std::size_t size, std::string_view shape) {
  if (!argument.value.is_array() || argument.value.size() != size) refuse(argument, shape);
}

template <class Number>
Number item(Argument list, std::size_t index) {
  return wire::decode<Number>(list.value[index], list.name);
}

gate::Stamp read_stamp(Argument stamp) {
  require_list(stamp, 4, "[physical, logical, tag, station]");
  return {item<std::uint64_t>(stamp, 0), item<std::uint16_t>(stamp, 1),
          item<std::uint16_t>(stamp, 2), gate::StationId{item<std::uint32_t>(stamp, 3)}};
}

WireId read_id(Argument id) {
  if (!id.value.is_number_integer()) refuse(id, "an integer of 64 bits");
  return {id.value.get<std::uint64_t>(),
          !id.value.is_number_unsigned() && id.value.get<std::int64_t>() < 0};
}

Json encode(WireId id) {
  return id.negative ? Json(static_cast<std::int64_t>(id.bits)) : Json(id.bits);
}

Json encode(const gate::VersionVector& vector) {
  Json entries = Json::array();
  for (const auto& [station, count] : vector) {
    entries.push_back(Json::array({static_cast<std::uint32_t>(station), count}));
  }
  return entries;
}

Json encode(const gate::EpochProgress& progress) {
  if (!progress.adopted) return nullptr;
  const auto& [generation, station, counter] = *progress.adopted;
  return Json::array({generation, static_cast<std::uint32_t>(station), counter});
}

Json encode(const gate::AndProgress<gate::VersionVector, gate::VersionVector>& progress) {
  return Json::array({encode(progress.left), encode(progress.right)});
}

Json encode(const State& state) {
  Json reply;
  reply["pending_len"] = state.pending_len;
  Json& frontier = reply["frontier"] = Json::array();
  for (const WireId id : state.frontier) frontier.push_back(encode(id));
  reply["progress"] = std::visit([](const auto& value) { return encode(value); }, state.progress);
  return reply;
}

template <gate::Gate G>
Result<void, gate::LawBreak> check_laws_of(const Json& request) {
  const auto lower = read_as<typename G::Progress>(argument_of(request, "lower"));
  const auto upper = read_as<typename G::Progress>(argument_of(request, "upper"));
  const gate::StationId sender{wire::field<std::uint32_t>(request, "sender")};
  const auto dep = read_as<typename G::Dep>(argument_of(request, "dep"));
  return gate::check_gate_laws<G>(lower, upper, sender, dep);
}

template <class... Gates>
constexpr auto law_checks_of(GateList<Gates...> /*gates*/) {
  return std::array{&check_laws_of<Gates>...};
}

constexpr auto law_checks = law_checks_of(WireGates{});
constexpr std::size_t epoch_gate = law_checks.size() - 1;

/// The place in WireGates of the gate that a `reset` names.
std::size_t read_gate(Argument name) {
  constexpr std::array<std::string_view, 3> parts{"causal", "fifo", "quorum"};
  const auto part = [&](const Json& value) {
    for (std::size_t index = 0; value.is_string() && index < parts.size(); ++index) {
      if (value.get_ref<const std::string&>() == parts[index]) return index;
    }
    refuse(name, R"("causal", "fifo", "quorum", "epoch" or a pair of the first three)");
  };
  if (name.value == "epoch") return epoch_gate;
  if (!name.value.is_array() || name.value.size() != 2) return part(name.value);
  return (1 + part(name.value[0])) * parts.size() + part(name.value[1]);
}

class GateSubject final : public wire::Subject {
 public:
  explicit GateSubject(std::vector<Starter> starters) : starters_(std::move(starters)) {}

  Json answer(const Json& request) override {
    wire::bound_nesting(request);
    if (!request.is_object()) refuse({request, "request"}, "an object");
    const auto op = wire::field<std::string>(request, "op");
    if (op == "reset") return reset(request);
    if (!driver_) throw wire::MalformedRequest("a case must start with `reset`");
    if (op == "insert") return insert(request, std::nullopt);
    if (op == "try_insert") return try_insert(request);
    if (op == "pop") return pop();
    if (op == "state") return wire::ok(encode(driver_->state()));
    if (op == "adopt_epoch") return adopt_epoch(request);
    if (op == "check_laws") return check_laws(request);
    refuse(argument_of(request, "op"),
           "reset, insert, try_insert, pop, state, adopt_epoch or check_laws");
  }

 private:
  Json reset(const Json& request) {
    const Argument component = argument_of(request, "component");
    if (component.value != "gate") refuse(component, R"("gate")");
    gate_ = read_gate(argument_of(request, "gate"));
    driver_ = starters_.at(gate_)();
    return wire::ok();
  }

  Json insert(const Json& request, std::optional<std::size_t> capacity) {
    const gate::Stamp stamp = read_stamp(argument_of(request, "stamp"));
    const WireId id = read_id(argument_of(request, "id"));
    const auto refused = driver_->insert(stamp, argument_of(request, "dep"), id, capacity);
    if (!refused) return wire::ok();
    return wire::err("AtCapacity",
                     {{"id", encode(refused->event)}, {"capacity", refused->capacity}});
  }

  Json try_insert(const Json& request) {
    const auto capacity = wire::field<std::size_t>(request, "capacity");
    if (capacity == 0) refuse(argument_of(request, "capacity"), "at least 1");
    return insert(request, capacity);
  }

  Json pop() {
    const std::optional<WireId> id = driver_->pop();
    return id ? wire::ok(encode(*id)) : wire::ok();
  }

  Json adopt_epoch(const Json& request) {
    if (gate_ != epoch_gate) throw wire::MalformedRequest("`adopt_epoch` needs the epoch gate");
    const auto address = read_as<gate::EpochAddress>(argument_of(request, "address"));
    return driver_->adopt_epoch(address) ? wire::ok() : wire::err("EpochConflict");
  }

  [[nodiscard]] Json check_laws(const Json& request) const {
    const auto checked = law_checks.at(gate_)(request);
    if (checked) return wire::ok();
    Json reply = wire::err(to_string(checked.error().error));
    if (checked.error().at) reply["at"] = to_string(*checked.error().at);
    return reply;
  }

  std::vector<Starter> starters_;
  std::size_t gate_ = 0;
  std::unique_ptr<Driver> driver_;
};

}  // namespace

void read(Argument argument, std::uint64_t& number) {
  number = wire::decode<std::uint64_t>(argument.value, argument.name);
}

void read(Argument argument, gate::VersionVector& vector) {
  constexpr std::string_view shape =
      "[[station, count], ...] by ascending station, with no count 0";
  if (!argument.value.is_array()) refuse(argument, shape);
  std::optional<gate::StationId> previous;
  for (const Json& value : argument.value) {
    if (!value.is_array() || value.size() != 2) refuse(argument, shape);
    const gate::StationId station{item<std::uint32_t>({value, argument.name}, 0)};
    const auto count = item<std::uint64_t>({value, argument.name}, 1);
    if (count == 0 || previous >= station) refuse(argument, shape);
    vector.raise(station, count);
    previous = station;
  }
}

void read(Argument argument, gate::EpochAddress& address) {
  constexpr std::string_view shape = "[generation from 1, station, counter from 1]";
  require_list(argument, 3, shape);
  address = {item<std::uint64_t>(argument, 0), gate::StationId{item<std::uint32_t>(argument, 1)},
             item<std::uint64_t>(argument, 2)};
  if (address.generation == 0 || address.counter == 0) refuse(argument, shape);
}

void read(Argument argument, gate::EpochProgress& progress) {
  if (!argument.value.is_null()) progress.adopted = read_as<gate::EpochAddress>(argument);
}

std::array<Argument, 2> halves(Argument pair) {
  require_list(pair, 2, "[left, right]");
  return {Argument{pair.value[0], pair.name}, Argument{pair.value[1], pair.name}};
}

std::unique_ptr<wire::Subject> make_subject(std::vector<Starter> starters) {
  return std::make_unique<GateSubject>(std::move(starters));
}

}  // namespace derail::laws::gate_wire
