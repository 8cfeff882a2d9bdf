#pragma once

#include <derail/model/gate/stamp.hpp>
#include <derail/sim/engine/verdict.hpp>

#include <compare>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace derail::laws {

/// Names an event by its sender, and its place from 1 among that sender's events.
struct EventId {
  gate::StationId sender{};
  std::uint64_t number = 0;

  auto operator<=>(const EventId&) const = default;
};

/// Returns text such as "3#1" for station 3's first event.
std::string to_string(const EventId& event);

enum class DeliveryOrder : std::uint8_t {
  Any,
  Fifo,    ///< An event comes after its sender's earlier events.
  Causal,  ///< It also comes after all that its sender had delivered before producing it.
};

/// Says what a gate promises about deliveries.
struct DeliveryPromise {
  DeliveryOrder order = DeliveryOrder::Causal;
  bool exactly_once = true;
};

/// Judges deliveries by a graph of what stations did. It sees no stamps or version vectors, so a
/// fault in those cannot hide itself. A production or delivery costs O(stations), however long
/// the run.
///
/// Stations are numbered from 1 to `stations`; naming another throws std::out_of_range. Each
/// delivers its own events too.
class HappensBefore {
 public:
  /// Before the graph begins, each station has produced `earlier` events and all have delivered
  /// them. They are in no count and no list. Verdicts put `prefix` before a station's number, so
  /// that they can use the names of its nodes.
  explicit HappensBefore(std::size_t stations, DeliveryPromise promise = {},
                         std::uint64_t earlier = 0, std::string prefix = "station ");
  HappensBefore(HappensBefore&&) noexcept;
  HappensBefore& operator=(HappensBefore&&) noexcept;
  ~HappensBefore();

  /// Records the station's next event.
  EventId produced(gate::StationId station);

  /// Returns the step at which the event was recorded, for a verdict to cite. It may be empty.
  [[nodiscard]] StepRef produced_at(EventId event) const;

  /// Judges a delivery, and records it if it keeps the promise.
  Verdict delivered(gate::StationId station, EventId event);

  /// Returns how many different events the station has delivered.
  [[nodiscard]] std::size_t delivery_count(gate::StationId station) const;

  /// The station restarted from state saved when its `delivery_count` was `count`. It has lost
  /// the later deliveries, and must make them again.
  void rewind(gate::StationId station, std::size_t count);

  [[nodiscard]] bool has_delivered(gate::StationId station, EventId event) const;

  /// Returns the events that the station has yet to deliver, in order of production.
  [[nodiscard]] std::vector<EventId> lacks(gate::StationId station) const;

  /// Returns whether every station has delivered every event. It takes O(stations).
  [[nodiscard]] bool complete() const;

  /// Checks the same as `complete`, and says who lacks what.
  Verdict delivered_everywhere() const;

  /// Returns all that happened before the event, in order of production. It searches the graph.
  [[nodiscard]] std::vector<EventId> causal_past(EventId event) const;

 private:
  struct History;
  std::unique_ptr<History> history_;
};

}  // namespace derail::laws
