#include <derail/scenarios/internal/parameters.hpp>
#include <derail/scenarios/pubsub/clients.hpp>
#include <derail/scenarios/pubsub/pubsub.hpp>

#include <fmt/compile.h>

#include <array>
#include <string>
#include <vector>

namespace derail::scenarios {
namespace {

constexpr std::array<const char*, 2> live_types{"order.placed", "invoice.paid"};
constexpr const char* retired_type = "order.faxed";
constexpr std::array<std::optional<std::string_view>, 3> subjects{"eu", "us", std::nullopt};
constexpr std::size_t most_padding = 1500;
constexpr Duration latest_join = 500ms;

broker::Event make_up_event(Node& self, int number, std::size_t types) {
  const std::string name = fmt::format(FMT_COMPILE("{}#{}"), self.name(), number);
  broker::Envelope envelope = valid_envelope(name, self.name(), name);
  envelope.type = live_types[self.choose("type", types)];
  envelope.subject_id = subjects[self.choose("subject", subjects.size())];
  if (self.rarely("leave out the id")) envelope.id = "";
  if (self.rarely("misspell the version")) envelope.version = "v1";
  if (self.rarely("use a retired type")) envelope.type = retired_type;
  std::string padding;
  if (self.rarely("make the event large")) {
    padding.assign(most_padding - self.choose("less padding", most_padding), 'x');
    envelope.actor_id = padding;
  }
  return broker::Event(envelope);
}

broker::Event make_up_backlog_event(int number, std::size_t types) {
  const std::string name = fmt::format(FMT_COMPILE("backlog#{}"), number);
  broker::Envelope envelope = valid_envelope(name, "backlog", name);
  envelope.type = live_types[number % types];
  envelope.subject_id = subjects[number % subjects.size()];
  return broker::Event(envelope);
}

void publish_made_up_events(Node& self, const BrokerService* service, Duration gap,
                            std::size_t types, brokering::PublisherRole role) {
  Publisher publisher(self, *service, std::move(role));
  for (const int number : self.operations("publish", gap)) {
    publisher.publish(number, make_up_event(self, number, types));
  }
}

// Every second subscriber wants one subject, and each pair takes the next type.
broker::Filter filter_of(std::size_t subscriber, std::size_t types) {
  return {.type = live_types[subscriber / 2 % types],
          .subject_id = std::optional<std::string>(subjects[subscriber % 2 == 0 ? 2 : 0])};
}

/// Gives the configurations of this run's consumers.
std::vector<brokering::ConsumerConfig> draw_consumers(World& world, broker::Cursor first,
                                                      std::size_t types) {
  using Policy = brokering::Start::Policy;
  const auto count = draw_count(world, "consumers", between(0, 2).allowing(0, 100),
                                "how many consumers the broker's node remembers");
  const std::string_view start =
      world.parameter("start", {"beginning", "now", "cursor"}, "where the first consumer starts");
  const auto offset = draw_count(world, "start_offset", between(0, 12).allowing(0, 1 << 30),
                                 "the records that a start from a cursor passes over");
  const Duration ack_wait =
      world.parameter("ack_wait", between(10ms, 300ms).allowing(1ms, 1h).slow_above(),
                      "how long a consumer waits before it sends an event again");
  const int max_pending =
      world.knob("max_pending", 64, 1, "the unacknowledged events that a consumer may have");

  // Each further consumer takes the next policy.
  constexpr std::array policies{Policy::beginning, Policy::now, Policy::cursor};
  const std::size_t first_policy = start == "beginning" ? 0 : start == "now" ? 1 : 2;
  std::vector<brokering::ConsumerConfig> configs;
  configs.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    configs.push_back(
        {.name = fmt::format("con{}", i + 1),
         .filter = filter_of(i, types),
         .start = {policies[(first_policy + i) % policies.size()], {first.value + offset}},
         .ack_wait = ack_wait,
         .max_pending = static_cast<std::size_t>(max_pending)});
  }
  return configs;
}

void set_pubsub_budgets(World& world, std::size_t publishers, std::size_t subscribers,
                        std::size_t consumers, const BrokerHistory& history) {
  // A consumer's event takes a second round trip, and a seek can ask for all of them again.
  const std::size_t readers = subscribers + 6 * consumers;
  const std::size_t load = 1 + publishers * readers / 16;
  // Long enough for idle spells that outlast the journal's age limits.
  world.fault_phase(100ms, 10s);
  world.settle_within((120s + 100ms * history.events()) * load);
  world.step_budget(1'000'000 * load + 200 * (1 + readers) * history.events());
  limit_history(world, {"publishers", "duration"}, "event_gap", 1e6);
  limit_history(world, {"publishers", "subscribers", "duration"}, "event_gap", 10e6);
  world.limit({{"publishers", "handling", "duration"},
               {"event_gap"},
               30 * 86'400,
               "a subscriber must have time to handle every event"});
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

  const BrokerService& service = add_broker(
      world, "broker", parts.open_broker, on_disk,
      {{.type = live_types[0]},
       {.type = live_types[1]},
       {.type = retired_type, .status = broker::Status::deprecated}},
      Pruning::drawn,
      {.serve = parts.server,
       .damage = true,
       .size_limit = true,
       .backlog_event = [types](int number) { return make_up_backlog_event(number, types); }});
  for (std::size_t i = 0; i < publishers; ++i) {
    world.add_node(fmt::format("pub{}", i + 1), publish_made_up_events, &service, gap, types,
                   parts.publisher);
  }
  const auto handle = [handling](Node& self, const broker::Delivery&) {
    if (handling > 0ms) self.sleep(handling);
    if (self.rarely("stall")) self.sleep(self.choose("stall for", 100ms, 1s));
  };
  for (std::size_t i = 0; i < subscribers; ++i) {
    add_subscriber(world, fmt::format("sub{}", i + 1), service,
                   {.filter = filter_of(i, types),
                    .batch = batch,
                    .joins_within = latest_join,
                    .handle = handle,
                    .role = parts.subscriber});
  }
  std::vector<ConsumerOptions> consumers;
  for (auto& config : draw_consumers(world, history_of(service).start, types)) {
    consumers.push_back(
        {std::move(config), batch, latest_join, handle, parts.open_consumer, parts.worker});
  }
  set_pubsub_budgets(world, publishers, subscribers, consumers.size(), history_of(service));
  add_consumers(world, service, std::move(consumers));

  world.role("the slowest subscriber",
             [&world, &service] { return world.address(slowest_subscriber(service)); });
}

}  // namespace derail::scenarios
