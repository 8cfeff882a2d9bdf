#pragma once

#include <derail/model/gate/stamp.hpp>

#include <cstddef>

namespace derail::gate {

template <class Dep, class Payload>
struct Event {
  Stamp stamp;
  /// The gate judges the event by this dependency alone, and by its sender.
  Dep dep;
  Payload payload;

  [[nodiscard]] StationId sender() const { return stamp.station; }

  bool operator==(const Event&) const = default;
};

/// The backlog was full. The refused event is handed back.
template <class Refused>
struct AtCapacity {
  Refused event;
  std::size_t capacity = 0;
};

}  // namespace derail::gate
