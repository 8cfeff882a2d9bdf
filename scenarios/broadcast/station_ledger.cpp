#include <derail/laws/cursor/causes.hpp>
#include <derail/scenarios/broadcast/station_ledger.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <utility>

namespace derail::scenarios {
namespace {

using broadcasting::index_of;
using broadcasting::station_at;
using gate::StationId;

std::uint64_t generation_of(const Checkpoint& state) {
  return state.epoch ? state.epoch->generation : 0;
}

std::string epoch_text(const std::optional<gate::EpochAddress>& epoch) {
  if (!epoch) return "no epoch";
  return fmt::format("generation {} of s{}", epoch->generation, epoch->station);
}

/// Gives the first thing in which `state` is behind `earlier`, in the words of each.
std::optional<std::pair<std::string, std::string>> regress(const Checkpoint& earlier,
                                                           const Checkpoint& state) {
  const auto both = [&](auto words) { return std::pair(words(earlier), words(state)); };
  if (state.deliveries < earlier.deliveries) {
    return both([](const Checkpoint& of) { return of.describe(); });
  }
  if (!std::is_gteq(state.intake.through() <=> earlier.intake.through())) {
    return both([](const Checkpoint& of) { return to_string(of.intake.through()) + " taken in"; });
  }
  if (!std::is_gteq(state.knowledge <=> earlier.knowledge)) {
    return both([](const Checkpoint& of) { return "knowledge of " + to_string(of.knowledge); });
  }
  if (state.clock < earlier.clock) {
    return both([](const Checkpoint& of) {
      return fmt::format("a clock at {}.{}", of.clock.physical, of.clock.logical);
    });
  }
  if (generation_of(state) < generation_of(earlier)) {
    return both([](const Checkpoint& of) { return epoch_text(of.epoch); });
  }
  return std::nullopt;
}

}  // namespace

StationLedger::StationLedger(const Checks& checks, const Shape& shape)
    : checks_(checks),
      shape_(shape),
      graph_(shape.stations, shape.promise, shape.earlier_events, "s"),
      records_(shape.stations) {
  for (Record& each : records_) each.links.resize(shape.stations);
}

void StationLedger::add_history(Postings history) {
  for (const Posting* posting : history) {
    add_produced(posting->id.sender, *posting);
    for (std::size_t index = 0; index + 1 < records_.size(); ++index) {
      static_cast<void>(graph_.delivered(static_cast<StationId>(index + 1), posting->id));
      ++records_[index].delivered_before;
    }
  }
}

void StationLedger::begins_with(StationId station, std::shared_ptr<const Checkpoint> checkpoint) {
  record(station).saved = std::move(checkpoint);
}

// Saved state.

void StationLedger::save_landed(StationId station, const Save& save, bool taken) {
  Record& of = record(station);
  if (!taken) return checks_.overtaken_save.reach_if(save.checkpoint != of.saved);
  checks_.progress.check(
      check_not_behind(station, *save.checkpoint, "saved progress went back", "its store holds"));
  if (save.produced != nullptr) add_produced(station, *save.produced);
  of.saved = save.checkpoint;
  of.saved_at = this_step();
}

void StationLedger::add_produced(StationId station, const Posting& posting) {
  Record& of = record(station);
  const laws::EventId next{station, last_produced(of) + 1};
  if (posting.id != next) {
    return checks_.progress.check(
        broken(posting.id < next ? "event number reused" : "event number skipped",
               fmt::format("the next event of s{} is {}", station, to_string(next)),
               "it saves a new event as " + to_string(posting.id))
            .citing(graph_.produced_at(posting.id), "the first of that number is saved"));
  }
  of.produced.push_back(&posting);
  graph_.produced(station);
}

void StationLedger::started(StationId station, const Checkpoint& state, std::size_t held) {
  checks_.progress.check(
      check_not_behind(station, state, "restart behind the last save", "it restarts with"));
  checks_.restarted_holding.reach_if(held > 0);
  checks_.redelivering.reach_if(state.deliveries < deliveries(station));

  Record& of = record(station);
  while (!of.repeats.empty() && of.repeats.back() >= state.deliveries) of.repeats.pop_back();
  graph_.rewind(station, of.delivered_before + state.deliveries - of.repeats.size());
  of.epoch = state.epoch;
  for (Link& each : of.links) each.heard = {};
}

Verdict StationLedger::check_not_behind(StationId station, const Checkpoint& state,
                                        const char* cause, const char* what) const {
  const Record& of = record(station);
  const auto words = regress(*of.saved, state);
  if (!words) return {};
  return broken(cause, fmt::format("s{} keeps what it saved: {}", station, words->first),
                fmt::format("{} {}", what, words->second))
      .citing(of.saved_at, "that is saved");
}

// Taking in and delivering.

void StationLedger::received(StationId station, Postings postings, const Intake& intake,
                             const Backlog& backlog) const {
  for (const Posting* posting : postings) {
    if (graph_.has_delivered(station, posting->id)) continue;
    checks_.refusals.check(check_taken(station, *posting, intake, backlog));
  }
}

Verdict StationLedger::check_taken(StationId station, const Posting& posting, const Intake& intake,
                                   const Backlog& backlog) const {
  const gate::Status status = backlog.status(posting);
  const laws::EventId event = posting.id;
  if (status == gate::Status::Stale) {
    const auto& epoch = record(station).epoch;
    if (epoch && epoch != posting.epoch && epoch->generation >= posting.epoch.generation) return {};
    return broken(
               "stale without cause",
               fmt::format("s{} keeps {}, which it has not delivered", station, to_string(event)),
               "its gate drops it as stale")
        .citing(graph_.produced_at(event), to_string(event) + " is produced");
  }

  const bool is_full = backlog.size() >= shape_.capacity;
  if (intake.has(event) || (is_full && status == gate::Status::Waiting)) return {};
  // An intake does not remember all that lies past a gap.
  if (std::ranges::count(backlog.held(), event, &Posting::id) > 0) return {};
  return broken("refusal without cause",
                fmt::format("s{} takes {}, since {}", station, to_string(event),
                            is_full ? "it is deliverable"
                                    : fmt::format("its backlog holds {} and has room for {}",
                                                  backlog.size(), shape_.capacity)),
                fmt::format("it leaves it to be sent again, with {} held and room for {}",
                            backlog.size(), shape_.capacity));
}

void StationLedger::delivered(StationId station, laws::EventId event) {
  const bool is_repeat = graph_.has_delivered(station, event);
  (is_repeat ? checks_.once : checks_.order).check(graph_.delivered(station, event));
  if (is_repeat) record(station).repeats.push_back(deliveries(station));
}

void StationLedger::adopted(StationId station, gate::EpochAddress epoch) {
  record(station).epoch = epoch;
  record(station).adopted_at = this_step();
}

std::size_t StationLedger::deliveries(StationId station) const {
  const Record& of = record(station);
  return graph_.delivery_count(station) - of.delivered_before + of.repeats.size();
}

// Resending and acknowledging.

void StationLedger::sent(Address from, Address to, const broadcasting::Events& events) {
  checks_.resent.reach();
  const Link& with = link(from, to);
  for (const Posting* posting : events.postings()) {
    checks_.only_saved.check(check_as_saved(station_at(from), *posting));
    if (posting->id.number > with.heard.through) continue;
    checks_.resending.check(
        broken(
            "acknowledged event sent again",
            fmt::format("s{} gets only what follows {}, which it has acknowledged", station_at(to),
                        to_string(laws::EventId{station_at(from), with.heard.through})),
            fmt::format("it is sent {} again", to_string(posting->id)))
            .citing(with.heard_at, "the acknowledgement arrives"));
  }
}

Verdict StationLedger::check_as_saved(StationId station, const Posting& posting) const {
  const Record& of = record(station);
  const std::uint64_t place = posting.id.number - shape_.earlier_events - 1;
  const Posting* const saved = place < of.produced.size() ? of.produced[place] : nullptr;
  if (saved == &posting || (saved != nullptr && *saved == posting)) return {};
  const auto text = [](const Posting& event) {
    return fmt::format("{} stamped {}, after {}, in {}", to_string(event.id), event.stamp,
                       event.knowledge, epoch_text(event.epoch));
  };
  return broken(saved != nullptr ? "event altered" : laws::cause::invented,
                fmt::format("s{} sends {}", station,
                            saved != nullptr ? text(*saved) : "only events that it has saved"),
                "it sends " + text(posting))
      .citing(graph_.produced_at(posting.id), "the event is saved");
}

void StationLedger::sent(Address from, Address to, const broadcasting::Epoch& epoch) {
  const Link& with = link(from, to);
  if (!with.heard.covers(epoch.address)) return;
  checks_.resending.check(
      broken("acknowledged epoch sent again",
             fmt::format("s{} gets only an epoch that it has not acknowledged", station_at(to)),
             fmt::format("it is sent {} again", epoch_text(epoch.address)))
          .citing(with.heard_at, "the acknowledgement arrives"));
}

void StationLedger::sent(Address from, Address to, const broadcasting::Ack& ack) {
  const StationId station = station_at(from);
  const Record& of = record(station);
  const auto up_to = [to](std::uint64_t number) {
    return "all up to " + to_string(laws::EventId{station_at(to), number});
  };
  if (const std::uint64_t saved = of.saved->intake.through(station_at(to)); ack.through > saved) {
    checks_.only_saved.check(
        broken("unsaved event acknowledged",
               fmt::format("s{} acknowledges what it has saved: {}", station, up_to(saved)),
               "it acknowledges " + up_to(ack.through))
            .citing(of.saved_at, "its last save lands"));
  }
  Link& with = link(from, to);
  if (ack.through < with.said) {
    checks_.progress.check(
        broken("acknowledgement went back",
               fmt::format("s{} still acknowledges {}", station, up_to(with.said)),
               "it acknowledges " + up_to(ack.through))
            .citing(with.said_at, "it acknowledges more"));
  }
  with.said = ack.through;
  with.said_at = this_step();
}

void StationLedger::heard(Address by, Address from, const broadcasting::Ack& ack) {
  Link& with = link(by, from);
  if (ack.through > with.heard.through || ack.generation > with.heard.generation) {
    with.heard_at = this_step();
  }
  with.heard.merge(ack);
  if (ack.through <= with.ever_heard) return;
  with.ever_heard = ack.through;
  with.ever_heard_at = this_step();
}

// A settled run.

Verdict StationLedger::check_all_delivered() const {
  Verdict verdict = graph_.delivered_everywhere();
  for (std::size_t index = 0; !verdict.holds() && index < records_.size(); ++index) {
    const std::vector<laws::EventId> lacking = graph_.lacks(static_cast<StationId>(index + 1));
    if (lacking.empty()) continue;
    const laws::EventId event = lacking.front();
    const Link& with = record(event.sender).links[index];
    if (with.ever_heard < event.number) break;
    return std::move(verdict).citing(with.ever_heard_at,
                                     fmt::format("this covers {}, so s{} need not send it again",
                                                 to_string(event), event.sender));
  }
  return verdict;
}

Verdict StationLedger::check_last_epoch_delivered() const {
  const Record& first = records_.front();
  for (std::size_t index = 0; index < records_.size(); ++index) {
    const auto station = static_cast<StationId>(index + 1);
    const Record& of = records_[index];
    if (of.epoch != first.epoch) {
      return broken("stations are in different epochs", "all stations are in one epoch",
                    fmt::format("s1 is in {}, and s{} in {}", epoch_text(first.epoch), station,
                                epoch_text(of.epoch)))
          .citing(first.adopted_at, "s1 last adopts an epoch")
          .citing(of.adopted_at, fmt::format("s{} last adopts one", station));
    }
    for (const laws::EventId event : graph_.lacks(station)) {
      const std::uint64_t place = event.number - shape_.earlier_events - 1;
      if (record(event.sender).produced[place]->epoch != first.epoch) continue;
      return broken("event of the last epoch never delivered",
                    fmt::format("s{} delivers {}", station, to_string(event)), "it has not")
          .citing(graph_.produced_at(event), to_string(event) + " is produced");
    }
  }
  return {};
}

Verdict StationLedger::check_all_acknowledged() const {
  for (std::size_t index = 0; index < records_.size(); ++index) {
    const Record& of = records_[index];
    for (std::size_t peer = 0; !of.produced.empty() && peer < records_.size(); ++peer) {
      const Link& with = of.links[peer];
      if (peer == index || with.ever_heard >= last_produced(of)) continue;
      const laws::EventId next{static_cast<StationId>(index + 1),
                               std::max(with.ever_heard, shape_.earlier_events) + 1};
      return broken("event never acknowledged",
                    fmt::format("s{} acknowledges {}, so that resending can end", peer + 1,
                                to_string(next)),
                    fmt::format("s{} has heard no such acknowledgement", index + 1))
          .citing(graph_.produced_at(next), to_string(next) + " is produced");
    }
  }
  return {};
}

StationLedger::Record& StationLedger::record(StationId station) {
  return records_[index_of(station)];
}

const StationLedger::Record& StationLedger::record(StationId station) const {
  return records_[index_of(station)];
}

StationLedger::Link& StationLedger::link(Address from, Address to) {
  return records_[from.index()].links[to.index()];
}

std::uint64_t StationLedger::last_produced(const Record& station) const {
  return shape_.earlier_events + station.produced.size();
}

}  // namespace derail::scenarios
