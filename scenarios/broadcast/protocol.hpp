#pragma once

#include <derail/scenarios/broadcast/posting.hpp>
#include <derail/sim/world/nodes/address.hpp>

#include <cstddef>
#include <cstdint>
#include <string>

// What the stations of the broadcast scenario say to each other.
namespace derail::scenarios::broadcasting {

/// Stations are the first nodes of their world, in order.
inline gate::StationId station_at(Address node) {
  return static_cast<gate::StationId>(node.index() + 1);
}
inline std::size_t index_of(gate::StationId station) {
  return static_cast<std::size_t>(station) - 1;
}

/// An event's first sending.
struct Event {
  const Posting* posting;

  [[nodiscard]] std::string describe() const { return to_string(posting->id); }
};

/// A retransmission: the `count` events of an outbox that follow number `after`.
struct Events {
  const Outbox* outbox;
  std::uint64_t after;
  std::size_t count;

  [[nodiscard]] Postings postings() const {
    return Postings(outbox->events).subspan(after - outbox->pruned, count);
  }
  [[nodiscard]] std::string describe() const;
};

struct Epoch {
  gate::EpochAddress address;
};

/// What its sender has saved: the receiver's events up to `through`, and an epoch unless
/// `generation` is 0.
struct Ack {
  std::uint64_t through = 0;
  std::uint64_t generation = 0;
  gate::StationId declarer{};

  /// Whether its sender is in that epoch, or in a later one.
  [[nodiscard]] bool covers(gate::EpochAddress epoch) const {
    return generation > epoch.generation ||
           (generation == epoch.generation && declarer == epoch.station);
  }
  /// Acknowledgements overtake each other, so this keeps the higher of each part.
  void merge(const Ack& other);
  [[nodiscard]] std::string describe() const;
};

}  // namespace derail::scenarios::broadcasting
