#include <derail/scenarios/feed/internal/checked_projector.hpp>
#include <derail/scenarios/feed/internal/linked.hpp>
#include <derail/scenarios/feed/internal/retries.hpp>
#include <derail/scenarios/feed/internal/watched.hpp>

namespace derail::scenarios {

using projector::ChangeSeq;
using projector::DeadLetterBit;
using projector::Row;
using projector::RowId;
using projector::Rows;
using projector::Stored;

namespace {

/// Both stores as one life of one projector sees them, above any injected fault.
class ProjectorView final : public projector::HotStoreWrapper, public projector::FeedWrapper {
 public:
  ProjectorView(Node& self, const FeedSystem& system, const FeedConnections& stores,
                std::size_t index)
      : HotStoreWrapper(stores.hot_store),
        FeedWrapper(stores.feeds[index]),
        self_(self),
        system_(system),
        index_(index),
        options_(system.projectors[index]),
        budget_(options_) {
    for (const ChangeSeq inherited : system.truth->ledgers[index].dead_letters())
      turns_.parked(inherited);
  }

  Stored<Rows> read_changes(ChangeSeq after, std::size_t limit) const override {
    sweeping_ = false;
    return HotStoreWrapper::read_changes(after, limit);
  }

  Stored<Rows> read_dead_letters(DeadLetterBit bit, ChangeSeq after,
                                 std::size_t limit) const override {
    sweeping_ = true;
    Stored<Rows> page = HotStoreWrapper::read_dead_letters(bit, after, limit);
    system_.laws.sweep_resumed.reach_if(after != ChangeSeq{0} && page && !page->empty());
    return page;
  }

  Stored<void> apply(const Row& row) override {
    const FeedLaws& rules = system_.laws;
    Stored<void> applied =
        is_poison(row) ? fail(projector::StoreError{"poison"}) : FeedWrapper::apply(row);
    if (sweeping_) {
      rules.fair_sweeps.check(turns_.tried(row, system_.truth->ledgers[index_]));
    } else {
      rules.retry_budget.check(budget_.tried(row, applied.has_value()));
      rules.dead_letter_rewritten.reach_if(row.has(options_.bit));
    }
    rules.dead_lettered_twice.reach_if(row.has(DeadLetterBit::feed) &&
                                       row.has(DeadLetterBit::peer));
    return applied;
  }

  bool mark(RowId id, DeadLetterBit bit) override {
    system_.laws.retry_budget.check(budget_.marking(id));
    if (!HotStoreWrapper::mark(id, bit)) {
      system_.laws.mark_failed.reach();
      return false;
    }
    turns_.parked(budget_.failing());
    budget_.passed(budget_.failing());
    system_.laws.dead_lettered.reach();
    return true;
  }

  bool clear(RowId id, DeadLetterBit bit, ChangeSeq applied) override {
    const bool cleared = HotStoreWrapper::clear(id, bit, applied);
    system_.laws.sweep_resolved.reach_if(cleared);
    return cleared;
  }

  Stored<ChangeSeq> cursor() const override {
    Stored<ChangeSeq> stored = FeedWrapper::cursor();
    if (stored) confirmed_ = std::max(confirmed_, *stored);
    return stored;
  }

  Stored<void> set_cursor(ChangeSeq reached) override {
    budget_.passed(reached);
    Stored<void> saved = FeedWrapper::set_cursor(reached);
    if (saved) confirmed_ = std::max(confirmed_, reached);
    system_.laws.cursor_failed.reach_if(!saved);
    return saved;
  }

  /// Pruning trusts the cursor that a projector claims, so its feed must have confirmed it.
  void check_claim(ChangeSeq claimed) {
    if (claims_.latest() == laws::Mark(claimed)) return;
    system_.laws.cursors.check(claims_.moved_to(claimed));
    system_.laws.cursors.check(laws::check_cursor_within(cursor_name_, claimed, confirmed_));
  }

 private:
  bool is_poison(const Row& row) {
    if (self_.healed()) return false;
    FeedGroundTruth::PoisonDraw& known = system_.truth->poison_draws[index_][row.id];
    if (known.version != row.change_seq) {
      const Label choice = index_ == 0 ? Label("poison to feed") : Label("poison to peer");
      known = {row.change_seq, self_.choose(choice, system_.poison_odds) == 1, self_.now()};
    }
    if (!known.poison || self_.now() - known.first_tried >= system_.poison_lasts) return false;
    self_.note([&] {
      return fmt::format("cannot apply {}: it is poison to {}", describe(feed_link::Version{row}),
                         options_.id);
    });
    return true;
  }

  Node& self_;
  const FeedSystem& system_;
  std::size_t index_;
  const projector::FeedOptions& options_;
  RetryBudget budget_;
  SweepTurns turns_;
  std::string cursor_name_ = options_.id + "'s cursor in memory";
  laws::MonotoneCursor claims_{cursor_name_};
  mutable bool sweeping_ = false;
  mutable ChangeSeq confirmed_{0};
};

class CheckedProjector final : public projector::ProjectorWrapper {
 public:
  CheckedProjector(FeedParts::Projector inner, std::shared_ptr<ProjectorView> view,
                   std::function<void()> on_progress)
      : ProjectorWrapper(std::move(inner)),
        view_(std::move(view)),
        on_progress_(std::move(on_progress)) {}

  Result<std::size_t, projector::Error> project_batch(std::size_t limit,
                                                      projector::Timestamp now) override {
    auto done = ProjectorWrapper::project_batch(limit, now);
    view_->check_claim(cursor());
    if (done.value_or(0) > 0) on_progress_();
    return done;
  }

 private:
  std::shared_ptr<ProjectorView> view_;
  std::function<void()> on_progress_;
};

}  // namespace

FeedParts::Projector open_checked_projector(Node& self, const FeedSystem& system,
                                            const FeedConnections& stores, std::size_t index,
                                            std::function<void()> on_progress) {
  const auto view = std::make_shared<ProjectorView>(self, system, stores, index);
  FeedParts::Projector opened = until_it_works(
      &self, [&] { return system.parts.open_projector(view, view, system.projectors[index]); });
  return std::make_shared<CheckedProjector>(std::move(opened), view, std::move(on_progress));
}

}  // namespace derail::scenarios
