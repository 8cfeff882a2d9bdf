#pragma once

#include <derail/laws/projector/checkers.hpp>
#include <derail/scenarios/feed/system.hpp>

#include <unordered_map>

namespace derail::scenarios {

/// The truth about a hot store and its feeds, which outlives their host.
struct FeedGroundTruth {
  struct PoisonDraw {
    projector::ChangeSeq version{};
    bool poison = false;
    Time first_tried{};
  };

  PerProjector<laws::FeedLedger> ledgers;
  /// The highest change number given.
  projector::ChangeSeq head{};
  /// Whether a feed was found to have converged, and has not been written or reopened since.
  PerProjector<bool> converged{};
  /// For each row, the last version that a projector tried.
  PerProjector<std::unordered_map<projector::RowId, PoisonDraw>> poison_draws;
};

/// What must always hold of a hot store and its projectors, and what runs must reach.
class FeedLaws {
 public:
  explicit FeedLaws(World& world);

  /// Passes a verdict of a FeedLedger to the law that its cause belongs to.
  void check(const Verdict& verdict) const {
    if (!verdict.holds()) [[unlikely]]
      law_of(verdict.violation()).check(verdict);
  }

  Law accounted, needed_kept, exact_prunes, writes_kept, newest_held, cursors, retry_budget,
      fair_sweeps;
  Probe unchanged_write, committed_write, unconfirmed_write, dead_lettered, dead_lettered_twice,
      mark_failed, dead_letter_rewritten, sweep_resumed, sweep_resolved, clear_refused, older_row,
      cursor_failed, pruned, dead_letter_spared, restarted_with_dead_letters;

 private:
  [[nodiscard]] const Law& law_of(const Violation& violation) const;
};

}  // namespace derail::scenarios
