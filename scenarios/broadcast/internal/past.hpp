#pragma once

#include <derail/scenarios/broadcast/context.hpp>
#include <derail/scenarios/broadcast/saved_state.hpp>

#include <cstddef>
#include <cstdint>
#include <vector>

namespace derail::scenarios::broadcasting {

/// What the stations did before the run. In a young world, all of it is 0.
struct Age {
  /// Each station produced so many events, and all delivered them.
  std::uint64_t events = 0;
  /// Station 1 then produced so many more. The last station lacks the first of those, and holds the
  /// others. All other stations have delivered them.
  std::size_t history = 0;
  /// The logical part of every station's clock.
  std::uint16_t logical = 0;
};

/// Whether a gate that has released only each station's event of that number takes the next for
/// deliverable. If it does, those few stand for all the earlier ones.
bool can_skip_to(const Backlog& empty, std::size_t stations, std::uint64_t events,
                 gate::EpochAddress epoch);

/// Makes what the stations' stores hold as the run begins.
class Past {
 public:
  Past(const StationContext& context, const Backlog& empty, const Age& age, std::size_t most_gaps);

  [[nodiscard]] Postings history() const { return history_; }
  /// Its outbox is present.
  [[nodiscard]] SavedState state_of(gate::StationId station) const;

 private:
  std::size_t stations_;
  std::uint64_t events_;
  std::vector<const Posting*> history_;
  std::shared_ptr<const Checkpoint> lagging_, caught_up_;
};

}  // namespace derail::scenarios::broadcasting
