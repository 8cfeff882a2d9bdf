#include <derail/scenarios/failover/feeder.hpp>
#include <derail/scenarios/internal/parameters.hpp>
#include <derail/scenarios/pipeline/internal/hops.hpp>
#include <derail/scenarios/pipeline/internal/warehouse.hpp>
#include <derail/scenarios/pubsub/clients.hpp>

namespace derail::scenarios::piping {
namespace {

constexpr Duration relay_poll = 20ms;
constexpr Duration longest_relay_poll = 500ms;

std::string subject_of(std::uint32_t gateway) { return "g" + std::to_string(gateway + 1); }

broker::Event event_of(const Entry& entry) {
  const std::string id = entry.key();
  const std::string subject = subject_of(entry.gateway);
  const std::string bytes = entry.bytes();
  broker::Envelope envelope = valid_envelope(id, subject, bytes);
  envelope.type = entry_type;
  envelope.subject_id = subject;
  return broker::Event(envelope);
}

void relay(Node& self, std::uint32_t gateway, Store<SavedState> station,
           Store<std::uint32_t> cursor, const BrokerService* service, const Joints* joints) {
  const auto line_at = [](const SavedState& state, std::uint32_t index) {
    return index < state.log.size() ? to_string(state.log[index]->id) : "";
  };
  const auto raise = [](std::uint32_t& saved, std::uint32_t to) { saved = std::max(saved, to); };
  Publisher publisher(self, *service);
  const auto start = cursor.read("load", [](std::uint32_t saved) { return saved; });
  if (!start) self.restart(relay_poll);
  Duration pause = relay_poll;
  for (std::uint32_t index = *start;;) {
    const std::string line = station.read("read", line_at, index).value_or("");
    if (line.empty()) {
      self.sleep(std::exchange(pause, std::min(2 * pause, longest_relay_poll)));
      continue;
    }
    joints->relay(
        [&] { publisher.publish(static_cast<int>(index), event_of({gateway, index, line})); },
        [&] { static_cast<void>(cursor.write("save", raise, index + 1)); });
    ++index;
    pause = relay_poll;
  }
}

}  // namespace

void add_relay(World& world, std::uint32_t gateway, Store<SavedState> station,
               const BrokerService& service, const Joints& joints) {
  const std::string name = fmt::format("relay{}", gateway + 1);
  world.add_node(name, relay, gateway, station, world.store<std::uint32_t>(name + "-cursor"),
                 &service, &joints);
}

// The routers take a number that does not rise for a repeat.
void add_bridge(World& world, std::uint32_t gateway, const BrokerService& service,
                const routing::Deployment& routers) {
  const auto feeder = std::make_shared<std::optional<routing::Feeder>>();
  add_subscriber(
      world, std::string(world.name_of(routers.options.sources[gateway])), service,
      {.filter = {.type = entry_type, .subject_id = subject_of(gateway)},
       .on_start = [=, &routers](Node& self) { feeder->emplace(self, routers, gateway); },
       .handle =
           [=](Node& /*self*/, const broker::Delivery& delivery) {
             const std::string_view bytes = delivery.event.data();
             (*feeder)->emit(Entry::parse(bytes).index,
                             {{entry_code, router::Payload(std::string(bytes))}});
           }});
}

routing::Effect storing_effect(World& world, const Joints& joints) {
  const Address warehouse = world.address("warehouse");
  const Law in_order =
      world.always("entries first reach the routers' observer in their log's order");
  const Duration put_patience =
      world.parameter("put_patience", between(50ms, 50ms).allowing(1ms, 1h).timeout().slow_above(),
                      "how long a router waits for the warehouse");
  limit_timeout(world, "put_patience", 0.01, 10);
  const auto met = world.keep<std::array<std::uint32_t, gateways>>();
  return [=, &joints](Node& self, std::uint32_t observer,
                      const router::Event& event) -> router::Status {
    if (observer != 1) return {};
    const Entry entry = Entry::parse(event.payload.bytes());
    std::uint32_t& next = (*met)[entry.gateway];
    if (entry.index >= next) in_order.check_equal("entry skipped", next++, entry.index);
    self.send(warehouse, Put{entry});
    for (;;) {
      const auto reply = self.receive<Stored>(put_patience);
      if (joints.is_stored(entry, reply ? std::optional(reply->message.entry) : std::nullopt))
        return {};
      if (!reply) return fail(router::Storage{"the warehouse is silent"});
    }
  };
}

}  // namespace derail::scenarios::piping
