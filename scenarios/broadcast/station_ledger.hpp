#pragma once

#include <derail/laws/gate/happens_before.hpp>
#include <derail/scenarios/broadcast/protocol.hpp>
#include <derail/scenarios/broadcast/saved_state.hpp>
#include <derail/sim/world/laws/law.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

namespace derail::scenarios {

/// Judges stations by what they save, send, receive and deliver. Stations only tell it things, and
/// never read it.
class StationLedger {
 public:
  struct Checks {
    Law order, once, refusals, progress, only_saved, resending;
    Probe resent, restarted_holding, redelivering, overtaken_save;
  };
  struct Shape {
    std::size_t stations;
    std::size_t capacity;
    laws::DeliveryPromise promise;
    /// How many events each station produced, and all delivered, before the run.
    std::uint64_t earlier_events = 0;
  };

  StationLedger(const Checks& checks, const Shape& shape);

  // Before the run.

  /// Station 1 has produced these too, and all but the last station have delivered them.
  void add_history(Postings history);
  void begins_with(gate::StationId station, std::shared_ptr<const Checkpoint> checkpoint);

  // From a station's store.

  void save_landed(gate::StationId station, const Save& save, bool taken);

  // From a station.

  /// It has restored itself, and `state` is what it would save now.
  void started(gate::StationId station, const Checkpoint& state, std::size_t held);
  /// It has dealt with a message of these events.
  void received(gate::StationId station, Postings postings, const Intake& intake,
                const Backlog& backlog) const;
  void delivered(gate::StationId station, laws::EventId event);
  void adopted(gate::StationId station, gate::EpochAddress epoch);
  void sent(Address from, Address to, const broadcasting::Events& events);
  void sent(Address from, Address to, const broadcasting::Epoch& epoch);
  void sent(Address from, Address to, const broadcasting::Ack& ack);
  void heard(Address by, Address from, const broadcasting::Ack& ack);

  /// The deliveries that no restart has undone, repeats included.
  [[nodiscard]] std::size_t deliveries(gate::StationId station) const;

  // For a settled run.

  Verdict check_all_delivered() const;
  /// A gate with epochs drops what an old epoch had yet to deliver, and owes only the last one's.
  Verdict check_last_epoch_delivered() const;
  Verdict check_all_acknowledged() const;

 private:
  /// What one station has said to another, and has heard from it.
  struct Link {
    std::uint64_t said = 0, ever_heard = 0;
    /// In the station's present life.
    broadcasting::Ack heard;
    StepRef said_at, heard_at, ever_heard_at;
  };
  struct Record {
    std::vector<const Posting*> produced;
    std::shared_ptr<const Checkpoint> saved;
    std::optional<gate::EpochAddress> epoch;
    StepRef saved_at, adopted_at;
    /// The graph counts the history, and no repeats.
    std::size_t delivered_before = 0;
    /// The place of each repeat among the station's deliveries.
    std::vector<std::size_t> repeats;
    std::vector<Link> links;
  };

  [[nodiscard]] Record& record(gate::StationId station);
  [[nodiscard]] const Record& record(gate::StationId station) const;
  [[nodiscard]] Link& link(Address from, Address to);
  [[nodiscard]] std::uint64_t last_produced(const Record& station) const;
  void add_produced(gate::StationId station, const Posting& posting);
  Verdict check_not_behind(gate::StationId station, const Checkpoint& state, const char* cause,
                           const char* what) const;
  Verdict check_taken(gate::StationId station, const Posting& posting, const Intake& intake,
                      const Backlog& backlog) const;
  Verdict check_as_saved(gate::StationId station, const Posting& posting) const;

  Checks checks_;
  Shape shape_;
  laws::HappensBefore graph_;
  std::vector<Record> records_;
};

}  // namespace derail::scenarios
