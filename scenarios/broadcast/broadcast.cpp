#include <derail/scenarios/broadcast/broadcast.hpp>
#include <derail/scenarios/broadcast/internal/past.hpp>
#include <derail/scenarios/internal/parameters.hpp>

#include <algorithm>
#include <limits>
#include <utility>

namespace derail::scenarios {
namespace {

using broadcasting::Age;

constexpr std::uint64_t oldest_counter = std::uint64_t{1} << 63;

/// The limits that `StationSizes::limited` turns into knobs.
struct StationLimits {
  int tries = 8;
  int gaps = Intake::usual_most_gaps;
  int largest_save = std::numeric_limits<int>::max();
};

StationLimits draw_limits(World& world, const StationSizes& sizes) {
  StationLimits limits;
  if (!sizes.limited) return limits;
  limits.tries =
      world.knob("save_tries", limits.tries, 1, "the tries of one call before a restart");
  limits.gaps =
      world.knob("gaps", limits.gaps, 0, "the gaps past which a station remembers events");
  limits.largest_save =
      world.knob("largest_save", 256, 1, "the most events that a store takes in one write");
  return limits;
}

Age draw_age(World& world, const StationSizes& sizes) {
  Age age;
  if (sizes.aged) {
    age.events = world.aged("earlier_events", 0, oldest_counter,
                            "the events that each station produced before the run");
    age.logical = static_cast<std::uint16_t>(
        world.aged("logical_clock", 0, std::numeric_limits<std::uint16_t>::max(),
                   "where the logical part of each station's clock starts"));
  }
  if (sizes.most_history > 0) {
    age.history = static_cast<std::size_t>(world.aged_size(
        "history", sizes.most_history, "the events that the last station has yet to deliver"));
  }
  return age;
}

BacklogChecks declare_backlog_checks(World& world, std::size_t capacity) {
  constexpr std::size_t beyond_capacity = 128;
  return {
      .gate_laws = world.always("the gate obeys the gate laws"),
      .lowest_first = world.always("the lowest stamp is released first"),
      .as_reference = world.always("the backlog does as the reference does"),
      .full = world.sometimes("a backlog is full"),
      .refused_but_deliverable = world.sometimes("a full backlog meets the event it needs"),
      .stale_arrival = world.sometimes("a stale event arrives"),
      .waited = world.sometimes("an event is released after waiting"),
      .overtaken_by_epoch = world.sometimes("a new epoch makes a held event stale"),
      .most_compared = capacity + beyond_capacity,
  };
}

StationLedger::Checks declare_station_checks(World& world) {
  return {
      .order = world.always("events are delivered in the promised order"),
      .once = world.always("events are delivered once"),
      .refusals = world.always("a station refuses an event only with cause"),
      .progress = world.always("a station's saved progress never goes back"),
      .only_saved = world.always("a station sends only what it has saved"),
      .resending = world.always("a station resends nothing that was acknowledged"),
      .resent = world.sometimes("events are sent again"),
      .restarted_holding = world.sometimes("a station restarts with held events"),
      .redelivering = world.sometimes("a restart undoes deliveries"),
      .overtaken_save = world.sometimes("a save lands after it was overtaken"),
  };
}

/// It sets `age.events` to 0 if the gate cannot start so far on.
StationContext make_context(World& world, const BroadcastParts& parts, const StationSizes& sizes,
                            const StationLimits& limits, Age& age) {
  const std::size_t stations = draw_count(
      world, "stations", between(3, sizes.usual_most).allowing(2, 500), "how many stations");
  const std::size_t capacity = draw_count(world, "capacity", between(1, 32).allowing(1, 10000),
                                          "events that a backlog holds");
  const std::uint64_t generation =
      sizes.aged ? world.aged("first_generation", 1, oldest_counter, "that of the first epoch") : 1;
  const gate::EpochAddress first_epoch{generation, gate::StationId{1}, generation};
  const BacklogChecks backlog_checks = declare_backlog_checks(world, capacity);
  if (age.events > 0 &&
      !(parts.can_skip && broadcasting::can_skip_to(*parts.make_backlog(backlog_checks), stations,
                                                    age.events, first_epoch))) {
    age.events = 0;
  }
  return {
      .stations = stations,
      .gateways = sizes.gateways,
      .capacity = capacity,
      .window = draw_count(world, "window", between(2, 8).allowing(1, 1000),
                           "events in one retransmission"),
      .resend_after = world.parameter(
          "resend_after", between(20ms, 60ms).allowing(1ms, 1h).timeout().slow_above().slow_below(),
          "the time between retransmissions"),
      .event_gap = world.parameter(
          "event_gap", between(sizes.event_gap, sizes.event_gap).allowing(1us, 24h).slow_below(),
          "a station produces at most one event for each such span"),
      .tries = limits.tries,
      .has_epochs = parts.has_epochs,
      .first_epoch = first_epoch,
      .earlier_events = age.events,
      .make_resender = parts.make_resender,
      .make_outbox_file = parts.make_outbox_file,
      .shared = world.keep<SharedEvents>(),
      .ledger = world.keep<StationLedger>(
          declare_station_checks(world),
          StationLedger::Shape{stations, capacity, parts.promise, age.events}),
      .backlog_checks = backlog_checks,
      .rival_epochs = world.sometimes("two epochs of one generation meet"),
      .saved_in_pieces = world.sometimes("a save is too large for one write"),
  };
}

}  // namespace

Stations add_stations(World& world, const BroadcastParts& parts, const StationSizes& sizes) {
  const StationLimits limits = draw_limits(world, sizes);
  Age age = draw_age(world, sizes);
  const StationContext& context =
      *world.keep<StationContext>(make_context(world, parts, sizes, limits, age));
  limit_latencies(world, 1h, 1h);
  limit_retries(world, "resend_after");
  limit_history(world, {"stations", "duration"}, "event_gap", 2e6);
  limit_history(world, {"stations", "stations", "duration"}, "event_gap", 12e6);
  if (!sizes.limited) world.never({"a save is too large for one write"});

  const broadcasting::Past past(context, *parts.make_backlog(context.backlog_checks), age,
                                static_cast<std::size_t>(limits.gaps));
  context.ledger->add_history(past.history());
  // A long history must not take thousands of writes at each save.
  const std::size_t largest_save =
      std::max(static_cast<std::size_t>(limits.largest_save), age.history / 8);
  Stations added{context};
  for (std::uint32_t number = 1; number <= context.stations; ++number) {
    const gate::StationId station{number};
    const std::string name = fmt::format("s{}", number);
    SavedState state = past.state_of(station);
    state.guard = parts.guard;
    state.on_save = [&context, station](const Save& save, bool taken) {
      context.ledger->save_landed(station, save, taken);
    };
    context.ledger->begins_with(station, state.checkpoint);
    if (sizes.on_disk) {
      parts.make_outbox_file(world.disk(name), station, context.stations)
          ->create(std::exchange(state.outbox, std::nullopt)->events);
    }
    const auto store =
        world.store<SavedState>(name + "-state", std::move(state)).refuse_above(largest_save);
    parts.add_station(world, name, &context, store);
    added.stores.push_back(store);
  }

  world.eventually("every event is delivered everywhere", [&context] {
    const StationLedger& ledger = *context.ledger;
    return context.has_epochs ? ledger.check_last_epoch_delivered() : ledger.check_all_delivered();
  });
  world.eventually("every event is acknowledged to its station",
                   [&context] { return context.ledger->check_all_acknowledged(); });
  return added;
}

void broadcast(World& world, const BroadcastParts& parts) {
  const bool on_disk =
      world.parameter("storage", {{"memory", 7}, "disk"},
                      "whether each station keeps its outbox on a disk, which may be damaged") ==
      "disk";
  const StationSizes sizes{.aged = true, .most_history = 4096, .limited = true, .on_disk = on_disk};
  const std::size_t stations = add_stations(world, parts, sizes).stores.size();
  if (on_disk) world.allow_damage();
  world.topology({Topology::mesh, Topology::ring, Topology::star, Topology::line});
  world.fault_phase(100ms, 1s);
  world.settle_within(60s);
  world.step_budget(20'000 * stations * stations * (stations / 8 + 1));
}

}  // namespace derail::scenarios
