#pragma once

#include <derail/laws/gate/happens_before.hpp>
#include <derail/model/gate/version_vector.hpp>

#include <algorithm>
#include <cstdint>
#include <vector>

namespace derail::scenarios {

/// Which events a station has taken in.
class Intake {
 public:
  /// It has all of the sender's events up to this one.
  [[nodiscard]] std::uint64_t through(gate::StationId sender) const { return through_[sender]; }

  void add(laws::EventId event) {
    if (event.number <= through(event.sender)) return;
    const auto place = std::ranges::lower_bound(beyond_, event);
    if (event.number > through(event.sender) + 1) {
      const bool known = place != beyond_.end() && *place == event;
      if (!known && beyond_.size() < most_beyond) beyond_.insert(place, event);
      return;
    }
    auto joined = place;
    while (joined != beyond_.end() && *joined == laws::EventId{event.sender, event.number + 1}) {
      event = *joined++;
    }
    through_.raise(event.sender, event.number);
    beyond_.erase(place, joined);
  }

 private:
  // Each save copies these. One that is not remembered is just sent again.
  static constexpr std::size_t most_beyond = 128;

  gate::VersionVector through_;
  std::vector<laws::EventId> beyond_;  // Those after a gap, in order.
};

}  // namespace derail::scenarios
