#pragma once

#include <derail/laws/projector/checkers.hpp>
#include <derail/model/projector/feed_projector.hpp>

#include <list>
#include <unordered_map>
#include <utility>
#include <vector>

// How one life of a projector must treat the rows that fail.
namespace derail::scenarios {

/// A row is marked when one version of it has failed `max_attempts` times running, and no sooner,
/// unless it is too large ever to be applied.
class RetryBudget {
 public:
  explicit RetryBudget(const projector::FeedOptions& options);

  Verdict tried(const projector::Row& row, const projector::Stored<void>& applied);
  Verdict marking(projector::RowId id);
  /// The projector is done with the versions up to here.
  void passed(projector::ChangeSeq reached) {
    if (streak_.version <= reached) streak_ = {};
  }

  [[nodiscard]] projector::ChangeSeq failing() const { return streak_.version; }

 private:
  struct Streak {
    projector::RowId id{};
    projector::ChangeSeq version{};
    std::uint32_t failures = 0;
    bool mark_due = false;
    bool hopeless = false;
    StepRef failed_at{};
  };

  [[nodiscard]] std::string rule(projector::RowId id) const;

  const projector::FeedOptions& options_;
  std::uint32_t allowed_;
  Streak streak_;
};

/// Between two sweeps' tries of one dead letter, every other that waited throughout has a try.
class SweepTurns {
 public:
  /// Those that are `inherited` from earlier lives wait from now on.
  explicit SweepTurns(std::vector<projector::ChangeSeq> inherited)
      : inherited_(std::move(inherited)) {}

  void parked(projector::ChangeSeq version) { requeue(version, false); }
  Verdict tried(const projector::Row& row, const laws::FeedLedger& ledger);

 private:
  using Queue = std::list<projector::ChangeSeq>;

  struct Turn {
    Queue::iterator place;
    bool tried = false;
    StepRef since{};
  };

  void requeue(projector::ChangeSeq version, bool tried);

  /// These are ahead of the queue, unless they have a turn in it. Most lives never come to them.
  std::vector<projector::ChangeSeq> inherited_;
  StepRef inherited_at_ = this_step();
  Queue queue_;  // longest waiting first
  std::unordered_map<projector::ChangeSeq, Turn> turns_;
};

}  // namespace derail::scenarios
