#include <derail/scenarios/failover/feeder.hpp>
#include <derail/scenarios/pipeline/hops.hpp>
#include <derail/scenarios/pipeline/warehouse.hpp>
#include <derail/scenarios/pubsub/clients.hpp>

#include <algorithm>
#include <memory>
#include <utility>

namespace derail::scenarios::piping {
namespace {

constexpr Duration relay_poll = 20ms;
constexpr Duration longest_relay_poll = 500ms;

std::string subject_of(std::uint32_t gateway) { return "g" + std::to_string(gateway + 1); }

}  // namespace

broker::Event event_of(const Entry& entry) {
  const std::string id = entry.key();
  const std::string subject = subject_of(entry.gateway);
  const std::string bytes = entry.bytes();
  broker::Envelope envelope = valid_envelope(id, subject, bytes);
  envelope.type = entry_type;
  envelope.subject_id = subject;
  return broker::Event(envelope);
}

Entry await_entry(Node& self, RelayLinks& links, std::uint32_t index) {
  for (Duration pause = relay_poll;; pause = std::min(2 * pause, longest_relay_poll)) {
    if (std::optional<Entry> entry = links.read(index)) return std::move(*entry);
    self.sleep(pause);
  }
}

// A save that fails costs only some repeats after the next restart.
void run_usual_relay(Node& self, RelayLinks& links) {
  const std::optional<std::uint32_t> start = links.load_cursor();
  if (!start) self.restart(relay_poll);
  for (std::uint32_t index = *start;; ++index) {
    links.publish(await_entry(self, links, index));
    static_cast<void>(links.save_cursor(index + 1));
  }
}

// The routers take a number that does not rise for a repeat.
void add_usual_bridge(World& world, std::uint32_t gateway, const BrokerService& service,
                      const routing::Deployment& routers,
                      const brokering::SubscriberRole& subscriber) {
  const auto feeder = std::make_shared<std::shared_ptr<routing::Feeder>>();
  add_subscriber(
      world, std::string(world.name_of(routers.options.sources[gateway])), service,
      {.filter = {.type = entry_type, .subject_id = subject_of(gateway)},
       .on_start = [=, &routers](Node& self) { *feeder = routers.feeder(self, gateway); },
       .handle =
           [=](Node& /*self*/, const broker::Delivery& delivery) {
             const std::string_view bytes = delivery.event.data();
             (*feeder)->emit(Entry::parse(bytes).index,
                             {{entry_code, router::Payload(std::string(bytes))}});
           },
       .role = subscriber});
}

router::Status hand_to_warehouse(Node& self, Address warehouse, const Entry& entry,
                                 Duration patience) {
  self.send(warehouse, Put{entry});
  while (const auto reply = self.receive<Stored>(patience)) {
    const Entry& stored = reply->message.entry;
    if (stored.gateway == entry.gateway && stored.index == entry.index) return {};
  }
  return fail(router::Storage{"the warehouse is silent"});
}

}  // namespace derail::scenarios::piping
