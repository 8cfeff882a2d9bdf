#include <derail/scenarios/feed/internal/checked_projector.hpp>
#include <derail/scenarios/feed/internal/linked.hpp>
#include <derail/scenarios/feed/internal/watched.hpp>

#include <list>

namespace derail::scenarios {

using projector::ChangeSeq;
using projector::DeadLetterBit;
using projector::Row;
using projector::RowId;
using projector::Rows;
using projector::Stored;

namespace {

/// A row is marked when one version of it has failed `max_attempts` times running, and no sooner.
class RetryBudget {
 public:
  explicit RetryBudget(const projector::FeedOptions& options)
      : options_(options), allowed_(std::max(options.max_attempts, 1U)) {}

  Verdict tried(const Row& row, bool applied) {
    const bool same = row.change_seq == streak_.version;
    if (same && streak_.mark_due) {
      return broken("row never dead-lettered", rule(row.id), "it tries the row again");
    }
    if (applied) {
      if (same) streak_ = {};
      return {};
    }
    if (!same) streak_ = {row.id, row.change_seq};
    streak_.mark_due = ++streak_.failures >= allowed_;
    return {};
  }

  Verdict marking(RowId id) {
    streak_.mark_due = false;
    const std::uint32_t failures = id == streak_.id ? streak_.failures : 0;
    if (failures >= allowed_) return {};
    return broken("row dead-lettered early", rule(id), fmt::format("it does after {}", failures));
  }

  /// The projector is done with the versions up to here.
  void passed(ChangeSeq reached) {
    if (streak_.version <= reached) streak_ = {};
  }

  [[nodiscard]] ChangeSeq failing() const { return streak_.version; }

 private:
  struct Streak {
    RowId id{};
    ChangeSeq version{};
    std::uint32_t failures = 0;
    bool mark_due = false;
  };

  [[nodiscard]] std::string rule(RowId id) const {
    return fmt::format("{} marks row {} when its failures in a row reach {}", options_.id,
                       describe(id), allowed_);
  }

  const projector::FeedOptions& options_;
  std::uint32_t allowed_;
  Streak streak_;
};

/// Between two sweeps' tries of one dead letter, every other that waited throughout has a try.
class SweepTurns {
 public:
  void parked(ChangeSeq version) { requeue(version, false); }

  Verdict tried(const Row& row, const laws::FeedLedger& ledger) {
    const auto last = turns_.find(row.change_seq);
    if (last != turns_.end() && last->second.tried) {
      for (; queue_.front() != row.change_seq; queue_.pop_front()) {
        if (ledger.awaits(queue_.front())) {
          return broken("dead letter starved",
                        fmt::format("a sweep tries change {} next", describe(queue_.front())),
                        fmt::format("it tries {} again", describe(feed_link::Version{row})));
        }
        turns_.erase(queue_.front());
      }
    }
    requeue(row.change_seq, true);
    return {};
  }

 private:
  struct Turn {
    std::list<ChangeSeq>::iterator place;
    bool tried = false;
  };

  void requeue(ChangeSeq version, bool tried) {
    const auto [turn, is_new] = turns_.try_emplace(version);
    if (!is_new) queue_.erase(turn->second.place);
    turn->second = {queue_.insert(queue_.end(), version), tried};
  }

  std::list<ChangeSeq> queue_;  // longest waiting first
  std::map<ChangeSeq, Turn> turns_;
};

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
        budget_(options_) {}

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
        chokes_on(row) ? fail(projector::StoreError{"poison"}) : FeedWrapper::apply(row);
    if (sweeping_) {
      rules.fair_sweeps.check(turns_.tried(row, system_.books->ledgers[index_]));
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
    system_.laws.cursors.check(claims_.moved_to(claimed));
    if (claimed <= confirmed_) return;
    system_.laws.cursors.check(
        laws::check_cursor_within(options_.id + "'s cursor in memory", claimed, confirmed_));
  }

 private:
  bool chokes_on(const Row& row) {
    if (self_.healed()) return false;
    FeedBooks::Diagnosis& known = system_.books->diagnoses[index_][row.id];
    if (known.version != row.change_seq) {
      const Label choice = index_ == 0 ? Label("poison to feed") : Label("poison to peer");
      known = {row.change_seq, self_.choose(choice, system_.poison_odds) == 1};
    }
    if (known.poison) {
      self_.note([&] {
        return fmt::format("cannot apply {}: it is poison to {}", describe(feed_link::Version{row}),
                           options_.id);
      });
    }
    return known.poison;
  }

  Node& self_;
  const FeedSystem& system_;
  std::size_t index_;
  const projector::FeedOptions& options_;
  RetryBudget budget_;
  SweepTurns turns_;
  laws::MonotoneCursor claims_{options_.id + "'s cursor in memory"};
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
