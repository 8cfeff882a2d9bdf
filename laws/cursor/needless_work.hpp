#pragma once

#include <derail/laws/cursor/causes.hpp>
#include <derail/laws/cursor/mark.hpp>
#include <derail/sim/engine/verdict.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// Laws against needless work. Retries hide a refusal, a repeat or an expiry that need not have
// happened, so no law about loss or order ever sees one.
namespace derail::laws {

/// Checks that a component refuses a request only when something gave it cause while the request
/// was under way. Requests may overlap. Each call takes O(1).
class RefusalCauses {
 public:
  /// A request that is under way.
  enum class Request : std::uint64_t {};

  /// `server` says who refuses, in verdicts. `causes` says what would excuse that, as a clause such
  /// as "a store call fails".
  RefusalCauses(std::string server, std::string causes)
      : server_(std::move(server)), causes_(std::move(causes)) {}

  [[nodiscard]] Request begin_request() const { return Request{passed_}; }

  /// Something happened that excuses the requests now under way, such as a failed store call.
  void cause_occurred() { ++passed_; }

  /// A cause that lasts, such as a full queue, excuses every request that it overlaps.
  void cause_began() { ++standing_; }
  void cause_ended();

  [[nodiscard]] bool has_cause(Request request) const {
    return standing_ > 0 || Request{passed_} != request;
  }

  /// `what` names the request, as in "batch 7". `error` is a few stable words, such as "Busy",
  /// and makes the verdict's cause "Busy without cause". `detail` may say more.
  Verdict refused(Request request, std::string_view what, std::string_view error = "refusal",
                  std::string_view detail = {}) const;

 private:
  std::string server_;
  std::string causes_;
  std::uint64_t passed_ = 0;
  std::size_t standing_ = 0;
};

/// Follows the cursor of one consumer, in memory and in its store. A confirmed cursor never goes
/// back in either, and nothing at or before it is delivered again. A save that failed may have
/// landed or not, so it binds nobody. Each call takes O(1).
class SavedCursor {
 public:
  explicit SavedCursor(std::string consumer) : consumer_(std::move(consumer)) {}

  /// The consumer was told that its save of this cursor succeeded.
  void confirmed(Mark cursor);

  /// The store holds this cursor now, or none.
  Verdict stored(std::optional<Mark> cursor) const;

  /// The consumer starts, or takes over, from this cursor or from none.
  Verdict resumed_from(std::optional<Mark> cursor);

  /// The cursor in memory is here. It may fall only by resuming.
  Verdict moved_to(Mark cursor);

  /// The consumer is given this event.
  Verdict delivered(Mark event) const;

  /// A seek or a rebuild was asked for, so all that follows `cursor` is wanted again.
  void rewind_to(std::optional<Mark> cursor);

  [[nodiscard]] std::optional<Mark> last_confirmed() const { return confirmed_; }

 private:
  Verdict went_back(std::string actual) const;

  std::string consumer_;
  std::optional<Mark> confirmed_;
  std::optional<Mark> in_memory_;
  StepRef confirmed_at_, moved_at_;
};

/// Follows what a log holds and what it was entitled to drop, to judge the expiries that it
/// reports. Events in order take O(1) each, and a check takes O(log n).
class RetainedLog {
 public:
  /// The log acknowledged an event at this mark.
  void appended(Mark event);

  /// Its limits let the log drop all up to here.
  void may_drop_through(Mark mark);

  /// Its limits let the log drop all but the newest `count` events.
  void may_drop_all_but(std::size_t count);

  /// A consumer whose true cursor is `cursor`, or who has none, was told that all through `through`
  /// has expired. Only if this holds should it be excused those events.
  Verdict check_expiry(std::string_view consumer, std::optional<Mark> cursor, Mark through) const;

  [[nodiscard]] std::optional<Mark> droppable_through() const { return droppable_; }

 private:
  std::vector<CitedMark> events_;  // ascending
  std::optional<Mark> droppable_;
};

}  // namespace derail::laws
