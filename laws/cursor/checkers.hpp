#pragma once

#include <derail/laws/cursor/causes.hpp>
#include <derail/laws/cursor/mark.hpp>
#include <derail/sim/engine/verdict.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

// The contracts between a stream, its consumers and their cursors. A checker is told of each thing
// as it happens and outlives the nodes that it watches. A cursor names the last thing consumed.
namespace derail::laws {

/// Checks that a cursor never goes back.
class MonotoneCursor {
 public:
  /// `name` says whose cursor it is, in verdicts.
  explicit MonotoneCursor(std::string name) : name_(std::move(name)) {}

  Verdict moved_to(Mark cursor);

  [[nodiscard]] std::optional<Mark> latest() const { return latest_; }

 private:
  std::string name_;
  std::optional<Mark> latest_;
  StepRef latest_at_;
};

/// Checks that a cursor is not ahead of the durable data, which ends at `durable`.
Verdict check_cursor_within(std::string_view name, Mark cursor, Mark durable);

/// Checks that one consumer gets each event that it is owed, once and in the order of their marks.
/// Events in order take O(1) each. Other calls take O(log n), plus the distance from the end for a
/// mark that is owed out of order.
class OrderedDelivery {
 public:
  explicit OrderedDelivery(std::string consumer) : consumer_(std::move(consumer)) {}

  /// The consumer must get this event. It may have it already, if the acknowledgement was slow.
  Verdict owe(Mark event);

  /// The consumer got this event. It need not be owed: a write that timed out may have landed.
  Verdict deliver(Mark event);

  /// Nothing up to here is owed: the consumer started here, or was told that it had expired.
  void excuse_through(Mark mark);

  /// The consumer went back to a saved cursor, or to the start, and is to get all after it again.
  Verdict resume_after(std::optional<Mark> cursor);

  /// Checks that a cursor passes only what was delivered or excused.
  Verdict check_cursor(Mark cursor) const;

  /// Checks that pruning takes only what was delivered or excused.
  Verdict check_pruned_through(Mark mark) const;

  /// Checks, in a settled run, that nothing is still owed.
  Verdict check_caught_up() const;

 private:
  /// Returns the place in `owed_` of the first mark that is after `after` and not excused.
  [[nodiscard]] std::size_t place_after(const std::optional<Mark>& after) const;
  /// Returns null if there is no such mark.
  [[nodiscard]] const CitedMark* owed_at(std::size_t place) const;
  [[nodiscard]] const CitedMark* first_never_delivered() const;
  [[nodiscard]] const CitedMark* delivery_of(Mark event) const;
  /// The verdict expects that the consumer gets the event, and `when`.
  Verdict missed(const char* cause, const CitedMark& event, std::string_view when,
                 std::string actual) const;

  std::string consumer_;
  std::vector<CitedMark> owed_;       // ascending
  std::vector<CitedMark> delivered_;  // ascending
  std::optional<Mark> position_;
  std::optional<Mark> excused_;
  std::size_t due_ = 0;  // place_after(position_)
};

/// Identifies an event, wherever in a stream it ends up.
enum class EffectId : std::uint64_t {};

/// Checks that each acknowledged event takes effect exactly once at one place, in any order. An
/// attempt whose outcome is unknown, as after a timeout, may take effect or not. Each call takes
/// O(1).
class ExactlyOnce {
 public:
  explicit ExactlyOnce(std::string place) : place_(std::move(place)) {}

  /// Call this before each try, retries included.
  void attempted(EffectId event);

  /// A try succeeded, so the event must take effect.
  void acknowledged(EffectId event);

  /// A try was refused for certain. If all were, the event must never take effect.
  Verdict refused(EffectId event);

  Verdict took_effect(EffectId event);

  /// The event is no longer owed, as when its expiry was reported.
  void excuse(EffectId event);

  /// Checks, in a settled run, that every acknowledged event took effect or was excused.
  Verdict check_none_lost() const;

 private:
  struct Fate {
    std::uint64_t unrefused_tries = 0;
    bool acknowledged = false;
    bool excused = false;
    bool took_effect = false;
    StepRef acknowledged_at, refused_at, effect_at;

    [[nodiscard]] bool owed() const { return acknowledged && !excused && !took_effect; }
  };

  void raise(Fate& fate, bool Fate::* flag);
  Verdict appeared_though_refused(EffectId event, const Fate& fate) const;

  std::string place_;
  std::unordered_map<EffectId, Fate> fates_;
  std::size_t owed_ = 0;
};

}  // namespace derail::laws
