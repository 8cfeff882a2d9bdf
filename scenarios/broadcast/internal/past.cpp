#include <derail/scenarios/broadcast/internal/past.hpp>

#include <algorithm>
#include <memory>
#include <utility>

namespace derail::scenarios::broadcasting {
namespace {

constexpr gate::StationId first_station{1};

/// The history is stamped just before the clocks start.
constexpr std::uint64_t start_reading = clocks_start.time_since_epoch() / 1ms;
/// A hybrid clock counts in its logical part only while it is ahead of the readings.
constexpr std::uint64_t far_ahead = start_reading + 24h / 1ms;

gate::VersionVector each_at(std::size_t stations, std::uint64_t count) {
  gate::VersionVector vector;
  for (std::uint32_t station = 1; station <= stations; ++station) {
    vector.raise(gate::StationId{station}, count);
  }
  return vector;
}

/// The station's next event, with nothing else new to it.
Posting next_after(gate::VersionVector known, gate::StationId station, gate::EpochAddress epoch) {
  const std::uint64_t number = known[station] + 1;
  known.raise(station, number);
  return {{station, number}, {.station = station}, std::move(known), epoch};
}

/// The progress once each station's event of that number has been released.
Backlog::SavedProgress skip_to(const Backlog& empty, std::size_t stations, std::uint64_t events,
                               gate::EpochAddress epoch) {
  if (events == 0) return empty.progress();
  const gate::VersionVector before = each_at(stations, events - 1);
  std::vector<Posting> last_events;
  std::vector<const Posting*> released;
  last_events.reserve(stations);
  for (std::uint32_t station = 1; station <= stations; ++station) {
    released.push_back(
        &last_events.emplace_back(next_after(before, gate::StationId{station}, epoch)));
  }
  return empty.progress_after(released);
}

}  // namespace

bool can_skip_to(const Backlog& empty, std::size_t stations, std::uint64_t events,
                 gate::EpochAddress epoch) {
  const Posting next = next_after(each_at(stations, events), first_station, epoch);
  return skip_to(empty, stations, events, epoch)({})->status(next) == gate::Status::Deliverable;
}

Past::Past(const StationContext& context, const Backlog& empty, const Age& age,
           std::size_t most_gaps)
    : stations_(context.stations), events_(age.events) {
  const gate::VersionVector known = each_at(stations_, age.events);
  Checkpoint lagging{.progress = skip_to(empty, stations_, age.events, context.first_epoch),
                     .knowledge = known,
                     .clock = {age.logical == 0 ? 0 : far_ahead, age.logical},
                     .intake = Intake(known, most_gaps)};
  if (context.has_epochs && age.events > 0) lagging.epoch = context.first_epoch;
  if (age.history == 0) {
    caught_up_ = lagging_ = std::make_shared<const Checkpoint>(std::move(lagging));
    return;
  }

  Checkpoint caught_up = lagging;
  lagging.intake = Intake(known, std::max<std::size_t>(most_gaps, 1));
  for (std::size_t made = 0; made < age.history; ++made) {
    Posting& posting = context.shared->postings.emplace_back(
        next_after(caught_up.knowledge, first_station, context.first_epoch));
    posting.stamp.physical = start_reading - age.history + made;
    history_.push_back(&posting);
    caught_up.knowledge = posting.knowledge;
    caught_up.intake.add(posting.id);
    if (made > 0) lagging.intake.add(posting.id);
  }
  caught_up.progress = lagging.progress({})->progress_after(history_);
  caught_up.clock = std::max(caught_up.clock, gate::HybridClock{start_reading});
  if (context.has_epochs) caught_up.epoch = context.first_epoch;
  lagging_ = std::make_shared<const Checkpoint>(std::move(lagging));
  caught_up_ = std::make_shared<const Checkpoint>(std::move(caught_up));
}

SavedState Past::state_of(gate::StationId station) const {
  const bool lags = index_of(station) + 1 == stations_;
  SavedState state{.checkpoint = lags ? lagging_ : caught_up_, .outbox = Outbox{.pruned = events_}};
  if (station == first_station) state.outbox->events = history_;
  if (lags && !history_.empty()) state.held.assign(history_.begin() + 1, history_.end());
  return state;
}

}  // namespace derail::scenarios::broadcasting
