#pragma once

#include <derail/laws/gate/happens_before.hpp>
#include <derail/model/gate/epoch.hpp>
#include <derail/model/gate/version_vector.hpp>

#include <cstdint>
#include <span>
#include <vector>

namespace derail::scenarios {

/// An event as it travels, with all that a gate's dep can be made from.
struct Posting {
  laws::EventId id;
  gate::Stamp stamp;
  /// All that its sender knew, this event included.
  gate::VersionVector knowledge;
  gate::EpochAddress epoch;

  /// How many stations had produced something before it, as far as its sender knew.
  [[nodiscard]] std::uint64_t stations_heard() const {
    return knowledge.size() - (id.number == 1 ? 1 : 0);
  }

  bool operator==(const Posting&) const = default;
};

/// A posting never changes and lasts as long as the run, so stations and messages share it.
using Postings = std::span<const Posting* const>;

/// The events that a station has produced. It only ever grows.
struct Outbox {
  /// Every station had the events up to this number before the run, so they are not kept.
  std::uint64_t pruned = 0;
  std::vector<const Posting*> events;

  [[nodiscard]] std::uint64_t last() const { return pruned + events.size(); }
};

}  // namespace derail::scenarios
