#pragma once

#include <derail/laws/cursor/needless_work.hpp>
#include <derail/laws/projector/hot_store_ledger.hpp>
#include <derail/scenarios/feed/system.hpp>

#include <string>
#include <unordered_map>

namespace derail::scenarios {

/// The truth about a hot store and its feeds, which outlives their host.
struct FeedGroundTruth {
  struct PoisonDraw {
    projector::ChangeSeq version{};
    bool poison = false;
    Time first_tried{};
  };

  laws::HotStoreLedger ledger;
  PerProjector<laws::SavedCursor> cursors;
  /// The values of the writes that await an answer, and whether the hot store has taken each.
  std::unordered_map<std::string, bool> unanswered;
  /// Whether a feed was found to have converged, and has not been written or reopened since.
  PerProjector<bool> converged{};
  /// For each row, the last version that a projector tried.
  PerProjector<std::unordered_map<projector::RowId, PoisonDraw>> poison_draws;
};

/// What must always hold of a hot store and its projectors, and what runs must reach.
class FeedLaws {
 public:
  /// The probes of what `reach` leaves out are ruled out.
  FeedLaws(World& world, const FeedReach& reach);

  /// Passes a verdict of the ledger to the law that its cause belongs to.
  void check(const Verdict& verdict) const {
    if (!verdict.holds()) [[unlikely]]
      law_of(verdict.violation()).check(verdict);
  }

  Law accounted, needed_kept, exact_prunes, writes_kept, newest_held, cursors, retry_budget,
      fair_sweeps, refusals, redelivery, hole_ages;
  Probe unchanged_write, committed_write, unconfirmed_write, dead_lettered, dead_lettered_twice,
      mark_failed, dead_letter_rewritten, sweep_resumed, sweep_resolved, clear_refused, older_row,
      cursor_failed, pruned, dead_letter_spared, restarted_with_dead_letters;
  Probe hole_met, hole_filled, hole_given_up, commit_refused, page_too_large, row_too_large,
      damage_found;

 private:
  [[nodiscard]] const Law& law_of(const Violation& violation) const;
};

}  // namespace derail::scenarios
