#pragma once

#include <derail/laws/coverage/checkers.hpp>
#include <derail/scenarios/sinks/sink.hpp>

#include <map>

namespace derail::scenarios::sinking {

/// Judges the coverage store's answers by what the sinks hold.
class Ledger {
 public:
  explicit Ledger(std::size_t lanes) : lanes_(lanes) {}

  /// Looks at what the sink now holds durably under `name`.
  Verdict inspect(LaneRef lane, const Sink& sink, const std::string& name);

  /// Whether an object of the lane has ever been written under that name.
  [[nodiscard]] bool has_object(LaneRef lane, const std::string& name) const {
    return lanes_[lane->index].objects.contains(name);
  }
  /// The offsets of each of a lane's objects, by name.
  [[nodiscard]] const std::map<std::string, Range>& objects(LaneRef lane) const {
    return lanes_[lane->index].objects;
  }

  /// What the store showed before it was last opened no longer counts as its final word.
  void store_opened();
  Verdict recording(Span span);
  void recorded(Span span) {
    lanes_[span.lane->index].coverage.recorded(span.lane->key, span.range);
  }
  Verdict saw_covered(LaneRef lane, const Ranges& covered);
  Verdict saw_gaps(LaneRef lane, Offset up_to, const Ranges& gaps);

  // For a settled run.

  /// All up to `end` is recorded, and the store has shown so since it last changed.
  Verdict check_closed(LaneRef lane, Offset end) const;
  /// Looks at all of a lane's objects again. A loss is told only once.
  Verdict inspect_all(LaneRef lane, const Sink& sink);

 private:
  struct Account {
    /// After one of `objects` has changed.
    Verdict check_objects(LaneRef lane);

    laws::CoverageLedger coverage;
    std::map<std::string, Range> objects;
    Offset shown_whole = 0;
  };

  std::vector<Account> lanes_;
};

}  // namespace derail::scenarios::sinking
