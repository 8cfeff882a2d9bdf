#pragma once

#include <derail/laws/gate/happens_before.hpp>
#include <derail/model/gate/epoch.hpp>
#include <derail/model/gate/version_vector.hpp>

#include <cstdint>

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
};

}  // namespace derail::scenarios
