#include <derail/scenarios/broadcast/broadcast.hpp>
#include <derail/scenarios/internal/parameters.hpp>

namespace derail::scenarios {
namespace {

// A gate with epochs drops what an old epoch had yet to deliver, and owes only the last one's.
Verdict last_epoch_delivered(const GroundTruth& truth) {
  const auto last = truth.epochs.front();
  for (std::size_t index = 0; index < truth.epochs.size(); ++index) {
    const auto station = static_cast<gate::StationId>(index + 1);
    if (truth.epochs[index] != last) {
      return broken("stations are in different epochs", "station 1 in the same epoch as all others",
                    fmt::format("station 1 in {}, station {} in {}", describe(last), index + 1,
                                describe(truth.epochs[index])));
    }
    for (const laws::EventId event : truth.graph.lacks(station)) {
      const auto& of_sender = truth.produced[static_cast<std::size_t>(event.sender) - 1];
      if (of_sender[event.number - 1]->epoch != last) continue;
      return broken("event of the last epoch never delivered",
                    fmt::format("station {} delivers {}", index + 1, to_string(event)),
                    "it has not");
    }
  }
  return {};
}

StationContext make_context(World& world, const BroadcastParts& parts, const StationSizes& sizes) {
  const std::size_t stations = draw_count(
      world, "stations", between(3, sizes.usual_most).allowing(2, 500), "how many stations");
  return {
      .stations = stations,
      .gateways = sizes.gateways,
      .capacity = draw_count(world, "capacity", between(1, 32).allowing(1, 10000),
                             "events that a backlog holds"),
      .window = draw_count(world, "window", between(2, 8).allowing(1, 1000),
                           "events in one retransmission"),
      .resend_after = world.parameter(
          "resend_after", between(20ms, 60ms).allowing(1ms, 1h).timeout().slow_above().slow_below(),
          "the time between retransmissions"),
      .event_gap = world.parameter(
          "event_gap", between(sizes.event_gap, sizes.event_gap).allowing(1us, 24h).slow_below(),
          "a station produces at most one event for each such span"),
      .has_epochs = parts.has_epochs,
      .truth = world.keep<GroundTruth>(stations, parts.promise),
      .backlog_checks =
          {
              .gate_laws = world.always("the gate obeys the gate laws"),
              .lowest_first = world.always("the lowest stamp is released first"),
              .as_reference = world.always("the backlog does as the reference does"),
              .full = world.sometimes("a backlog is full"),
              .refused_but_deliverable = world.sometimes("a full backlog meets the event it needs"),
              .stale_arrival = world.sometimes("a stale event arrives"),
              .waited = world.sometimes("an event is released after waiting"),
              .overtaken_by_epoch = world.sometimes("a new epoch makes a held event stale"),
          },
      .order = world.always("events are delivered in the promised order"),
      .once = world.always("events are delivered once"),
      .resent = world.sometimes("events are sent again"),
      .restarted_holding = world.sometimes("a station restarts with held events"),
      .redelivering = world.sometimes("a restart undoes deliveries"),
      .rival_epochs = world.sometimes("two epochs of one generation meet"),
  };
}

}  // namespace

Stations add_stations(World& world, const BroadcastParts& parts, const StationSizes& sizes) {
  const StationContext& context = *world.keep<StationContext>(make_context(world, parts, sizes));
  limit_latencies(world, 1h, 1h);
  limit_retries(world, "resend_after");
  limit_history(world, {"stations", "duration"}, "event_gap", 2e6);
  limit_history(world, {"stations", "stations", "duration"}, "event_gap", 12e6);
  Stations added{context};
  const auto empty = std::make_shared<const Checkpoint>(
      Checkpoint{.backlog = parts.make_backlog(context.backlog_checks)->snapshot()});
  for (std::size_t number = 1; number <= context.stations; ++number) {
    const std::string name = fmt::format("s{}", number);
    // A station's state is on its own machine, where no write outlives the process that made it.
    const auto store = world.store<SavedState>(name + "-state", empty).never(CallOutcome::late);
    parts.add_station(world, name, &context, store);
    added.stores.push_back(store);
  }

  world.eventually("every event is delivered everywhere", [&context] {
    const GroundTruth& truth = *context.truth;
    return context.has_epochs ? last_epoch_delivered(truth) : truth.graph.delivered_everywhere();
  });
  return added;
}

void broadcast(World& world, const BroadcastParts& parts) {
  const std::size_t stations = add_stations(world, parts, {}).stores.size();
  world.topology({Topology::mesh, Topology::ring, Topology::star, Topology::line});
  world.fault_phase(100ms, 1s);
  world.settle_within(60s);
  world.step_budget(20'000 * stations * stations * (stations / 8 + 1));
}

}  // namespace derail::scenarios
