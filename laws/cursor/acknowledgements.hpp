#pragma once

#include <derail/laws/cursor/causes.hpp>
#include <derail/laws/cursor/mark.hpp>
#include <derail/sim/engine/verdict.hpp>

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace derail::laws {

/// Checks that one consumer gets each event that it is owed until it acknowledges it, and never
/// once that is confirmed. First deliveries follow the order of the marks, while repeats and
/// acknowledgements may come in any order. A call takes O(log n), and `start_after` takes O(n).
class AcknowledgedDelivery {
 public:
  explicit AcknowledgedDelivery(std::string consumer) : consumer_(std::move(consumer)) {}

  /// The consumer must get this event, unless it starts after it.
  Verdict owe(Mark event);

  /// The consumer starts, or seeks, to get all after this cursor. What it has had and acknowledged
  /// so far no longer counts.
  void start_after(std::optional<Mark> cursor);

  /// Nothing up to here is owed, though it may still come.
  void excuse_through(Mark mark);

  /// The consumer is sent this event, which need not be owed.
  Verdict deliver(Mark event);

  /// The consumer tries to acknowledge the event, which may or may not come again.
  void acknowledging(Mark event) { record_of(event).acknowledged = true; }

  /// It is told that the acknowledgement is saved.
  void confirmed(Mark event);

  /// Checks that a cursor passes only what was acknowledged or excused.
  Verdict check_cursor(Mark cursor);

  /// Checks, in a settled run, that every owed event was acknowledged or excused.
  Verdict check_caught_up();

  [[nodiscard]] bool was_delivered(Mark event) const;
  /// Gives the highest mark that was ever passed to `owe`.
  [[nodiscard]] std::optional<Mark> last_owed() const { return last_owed_; }

 private:
  struct Record {
    Mark event;
    bool owed = false;
    bool delivered = false;
    bool acknowledged = false;
    bool confirmed = false;
    StepRef owed_at, delivered_at, confirmed_at;
  };

  Record& record_of(Mark event);
  /// Moves `place` on to the first owed record that is not yet `done`, and gives it or null.
  const Record* first_owed(std::size_t& place, bool Record::* done) const;
  Verdict citing_history(Verdict verdict, const Record& record) const;

  std::string consumer_;
  std::vector<Record> records_;  // ascending
  std::optional<Mark> start_, excused_, last_owed_, last_delivered_;
  StepRef started_at_;
  /// No record before these places still waits for its delivery, or for its acknowledgement.
  std::size_t undelivered_ = 0, unacknowledged_ = 0;
};

}  // namespace derail::laws
