#include <derail/scenarios/internal/parameters.hpp>
#include <derail/scenarios/pubsub/clients.hpp>
#include <derail/scenarios/pubsub/pubsub.hpp>

#include <fmt/compile.h>

#include <array>

namespace derail::scenarios {
namespace {

constexpr std::array<const char*, 2> live_types{"order.placed", "invoice.paid"};
constexpr const char* retired_type = "order.faxed";
constexpr std::array<std::optional<std::string_view>, 3> subjects{"eu", "us", std::nullopt};

broker::Event make_up_event(Node& self, int number, std::size_t types) {
  const std::string name = fmt::format(FMT_COMPILE("{}#{}"), self.name(), number);
  broker::Envelope envelope = valid_envelope(name, self.name(), name);
  envelope.type = live_types[self.choose("type", types)];
  envelope.subject_id = subjects[self.choose("subject", subjects.size())];
  if (self.rarely("leave out the id")) envelope.id = "";
  if (self.rarely("misspell the version")) envelope.version = "v1";
  if (self.rarely("use a retired type")) envelope.type = retired_type;
  return broker::Event(envelope);
}

void publish_made_up_events(Node& self, const BrokerService* service, Duration gap,
                            std::size_t types) {
  Publisher publisher(self, *service);
  for (const int number : self.operations("publish", gap)) {
    publisher.publish(number, make_up_event(self, number, types));
  }
}

// Every second subscriber wants one subject, and each pair takes the next type.
broker::Filter filter_of(std::size_t subscriber, std::size_t types) {
  return {.type = live_types[subscriber / 2 % types],
          .subject_id = std::optional<std::string>(subjects[subscriber % 2 == 0 ? 2 : 0])};
}

}  // namespace

void pubsub(World& world, const PubsubParts& parts) {
  const auto publishers =
      draw_count(world, "publishers", between(1, 3).allowing(1, 500), "how many publish");
  const auto subscribers =
      draw_count(world, "subscribers", between(1, 4).allowing(1, 500), "how many subscribe");
  const auto types =
      draw_count(world, "types", between(1, 2), "how many types of event are in use");
  const auto batch =
      draw_count(world, "batch", between(1, 8).allowing(1, 10000), "events in one fetch");
  const Duration gap =
      world.parameter("event_gap", between(25ms, 300ms).allowing(1us, 24h).slow_below(),
                      "a publisher has at most one event for each such span");
  const Duration handling =
      world.parameter("handling", between(0ms, 10ms).allowing(0ms, 1h).slow_above(),
                      "the time that a subscriber spends on an event");
  const bool on_disk = world.parameter("storage", {{"memory", 3}, {"disk", 2}},
                                       "where the journal's files are") == "disk";

  const std::size_t load = 1 + publishers * subscribers / 16;
  // Long enough for idle spells that outlast the journal's age limits.
  world.fault_phase(100ms, 10s);
  world.settle_within(120s * load);
  world.step_budget(1'000'000 * load);
  limit_history(world, {"publishers", "duration"}, "event_gap", 1e6);
  limit_history(world, {"publishers", "subscribers", "duration"}, "event_gap", 10e6);
  world.limit({{"publishers", "handling", "duration"},
               {"event_gap"},
               30 * 86'400,
               "a subscriber must have time to handle every event"});

  const BrokerService& service =
      add_broker(world, "broker", parts.open_broker, on_disk,
                 {{.type = live_types[0]},
                  {.type = live_types[1]},
                  {.type = retired_type, .status = broker::Status::deprecated}});
  for (std::size_t i = 0; i < publishers; ++i) {
    world.add_node(fmt::format("pub{}", i + 1), publish_made_up_events, &service, gap, types);
  }
  const auto handle = [handling](Node& self, const broker::Delivery&) {
    if (handling > 0ms) self.sleep(handling);
    if (self.rarely("stall")) self.sleep(self.choose("stall for", 100ms, 1s));
  };
  for (std::size_t i = 0; i < subscribers; ++i) {
    add_subscriber(
        world, fmt::format("sub{}", i + 1), service,
        {.filter = filter_of(i, types), .batch = batch, .joins_within = 500ms, .handle = handle});
  }

  world.role("the slowest subscriber",
             [&world, &service] { return world.address(slowest_subscriber(service)); });
}

}  // namespace derail::scenarios
