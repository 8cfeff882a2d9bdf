#include <derail/scenarios/feed/internal/linked.hpp>
#include <derail/scenarios/feed/internal/retries.hpp>
#include <derail/scenarios/feed/internal/watched.hpp>

#include <algorithm>
#include <unordered_set>
#include <utility>

namespace derail::scenarios {

using projector::ChangeSeq;
using projector::DeadLetterBit;
using projector::Row;
using projector::RowId;
using projector::Rows;
using projector::Stored;

namespace {

/// The hot store as one projector's reader sees it, above any injected fault.
class ReaderView final : public projector::HotStoreWrapper {
 public:
  ReaderView(Node& self, const FeedSystem& system, FeedParts::HotStore hot_store)
      : HotStoreWrapper(std::move(hot_store)), self_(self), system_(system) {}

  Stored<projector::Commits> commits() const override {
    Stored<projector::Commits> known = HotStoreWrapper::commits();
    system_.laws.hole_met.reach_if(known && !known->holes.empty());
    return known;
  }

  Stored<void> abort_write(ChangeSeq number) override {
    self_.landmark("gives up on change {}", static_cast<std::uint64_t>(number));
    system_.laws.hole_ages.check(
        system_.truth->ledger.check_abandoned(number, self_.now(), system_.settings.hole_timeout));
    system_.laws.hole_given_up.reach();
    return HotStoreWrapper::abort_write(number);
  }

  Stored<Rows> read_changes(ChangeSeq after, std::size_t limit) const override {
    Stored<Rows> page = HotStoreWrapper::read_changes(after, limit);
    system_.laws.page_too_large.reach_if(is_too_large(page));
    return page;
  }

 private:
  Node& self_;
  const FeedSystem& system_;
};

/// Both stores as one life of one projector sees them, above its reader and any injected fault.
class ProjectorView final : public projector::HotStoreWrapper, public projector::FeedWrapper {
 public:
  ProjectorView(Node& self, const FeedSystem& system, FeedParts::HotStore reader,
                FeedParts::Feed feed, std::size_t index)
      : HotStoreWrapper(std::move(reader)),
        FeedWrapper(std::move(feed)),
        self_(self),
        system_(system),
        index_(index),
        options_(system.settings.projectors[index]),
        budget_(options_),
        turns_(system.truth->ledger.feed(index).dead_letters()) {}

  Stored<Rows> read_changes(ChangeSeq after, std::size_t limit) const override {
    sweeping_ = false;
    return noting_marks(HotStoreWrapper::read_changes(after, limit));
  }

  Stored<Rows> read_dead_letters(DeadLetterBit bit, ChangeSeq after,
                                 std::size_t limit) const override {
    sweeping_ = true;
    Stored<Rows> page = noting_marks(HotStoreWrapper::read_dead_letters(bit, after, limit));
    system_.laws.sweep_resumed.reach_if(after != ChangeSeq{0} && page && !page->empty());
    return page;
  }

  Stored<void> apply(const Row& row) override {
    const FeedLaws& rules = system_.laws;
    if (!known_dead_letters_.contains(row.change_seq)) {
      rules.redelivery.check(saved_cursor().delivered(row.change_seq));
    }
    Stored<void> applied = noting_failure(is_poison(row) ? fail(projector::StoreError{"poison"})
                                                         : FeedWrapper::apply(row));
    if (sweeping_) {
      rules.fair_sweeps.check(turns_.tried(row, system_.truth->ledger.feed(index_)));
    } else {
      rules.retry_budget.check(budget_.tried(row, applied));
      rules.dead_letter_rewritten.reach_if(row.has(options_.bit));
    }
    rules.dead_lettered_twice.reach_if(row.has(DeadLetterBit::feed) &&
                                       row.has(DeadLetterBit::peer));
    rules.row_too_large.reach_if(is_too_large(applied));
    return applied;
  }

  bool mark(RowId id, DeadLetterBit bit) override {
    system_.laws.retry_budget.check(budget_.marking(id));
    if (!noting_failure(HotStoreWrapper::mark(id, bit))) {
      system_.laws.mark_failed.reach();
      return false;
    }
    known_dead_letters_.insert(budget_.failing());
    turns_.parked(budget_.failing());
    budget_.passed(budget_.failing());
    system_.laws.dead_lettered.reach();
    return true;
  }

  bool clear(RowId id, DeadLetterBit bit, ChangeSeq applied) override {
    const bool cleared = noting_failure(HotStoreWrapper::clear(id, bit, applied));
    if (cleared) known_dead_letters_.erase(applied);
    system_.laws.sweep_resolved.reach_if(cleared);
    return cleared;
  }

  Stored<ChangeSeq> cursor() const override {
    Stored<ChangeSeq> stored = noting_failure(FeedWrapper::cursor());
    if (stored) durable_ = std::max(durable_, *stored);
    return stored;
  }

  Stored<void> set_cursor(ChangeSeq reached) override {
    budget_.passed(reached);
    Stored<void> saved = noting_failure(FeedWrapper::set_cursor(reached));
    if (saved) {
      durable_ = std::max(durable_, reached);
      saved_cursor().confirmed(reached);
    }
    system_.laws.cursor_failed.reach_if(!saved);
    return saved;
  }

  // Our projector makes none of these calls, but one that fails would excuse another's pass.
  Stored<projector::Commits> commits() const override {
    return noting_failure(HotStoreWrapper::commits());
  }
  Stored<void> abort_write(ChangeSeq number) override {
    return noting_failure(HotStoreWrapper::abort_write(number));
  }
  Stored<std::size_t> prune(ChangeSeq watermark) override {
    return noting_failure(HotStoreWrapper::prune(watermark));
  }
  Stored<std::optional<projector::Item>> find(const std::string& key) const override {
    return noting_failure(FeedWrapper::find(key));
  }
  Stored<projector::Items> items() const override { return noting_failure(FeedWrapper::items()); }

  void check_resumed(ChangeSeq claimed) {
    if (self_.restarts() > 0) {
      self_.landmark("resumes {} after change {}", options_.id,
                     static_cast<std::uint64_t>(claimed));
    }
    system_.laws.cursors.check(saved_cursor().resumed_from(claimed));
  }

  /// Pruning trusts the cursor that a projector claims, so its feed must have confirmed it.
  void check_claim(ChangeSeq claimed) {
    system_.laws.cursors.check(saved_cursor().moved_to(claimed));
    system_.laws.cursors.check(laws::check_cursor_within(cursor_name_, claimed, durable_));
  }

  [[nodiscard]] laws::RefusalCauses::Request begin_pass() const {
    return failures_.begin_request();
  }
  void check_failed_pass(laws::RefusalCauses::Request pass, const projector::Error& error) const {
    system_.laws.refusals.check(failures_.refused(pass, "a pass", "failed pass", error.message));
  }

 private:
  [[nodiscard]] laws::SavedCursor& saved_cursor() const { return system_.truth->cursors[index_]; }

  template <class Outcome>
  Outcome noting_failure(Outcome outcome) const {
    if (!outcome) failures_.cause_occurred();
    return outcome;
  }

  Stored<Rows> noting_marks(Stored<Rows> page) const {
    if (!page) return noting_failure(std::move(page));
    for (const Row& row : *page) {
      if (row.has(options_.bit)) known_dead_letters_.insert(row.change_seq);
    }
    return page;
  }

  bool is_poison(const Row& row) {
    if (self_.healed()) return false;
    const FeedSettings& settings = system_.settings;
    FeedGroundTruth::PoisonDraw& known = system_.truth->poison_draws[index_][row.id];
    if (known.version != row.change_seq) {
      const Label choice = index_ == 0 ? Label("poison to feed") : Label("poison to peer");
      known = {row.change_seq, self_.choose(choice, settings.poison_odds) == 1, self_.now()};
    }
    if (!known.poison || self_.now() - known.first_tried >= settings.poison_lasts) return false;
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
  mutable laws::RefusalCauses failures_{options_.id, "one of its store calls fails"};
  /// Only these may be applied again from behind the cursor.
  mutable std::unordered_set<ChangeSeq> known_dead_letters_;
  mutable bool sweeping_ = false;
  /// The highest cursor that the feed has given or confirmed in this life.
  mutable ChangeSeq durable_{0};
};

class CheckedProjector final : public projector::ProjectorWrapper {
 public:
  CheckedProjector(FeedParts::Projector inner, std::shared_ptr<ProjectorView> view)
      : ProjectorWrapper(std::move(inner)), view_(std::move(view)) {
    view_->check_resumed(ProjectorWrapper::cursor());
  }

  Result<std::size_t, projector::Error> project_batch(std::size_t limit,
                                                      projector::Timestamp now) override {
    const auto pass = view_->begin_pass();
    auto done = ProjectorWrapper::project_batch(limit, now);
    view_->check_claim(cursor());
    if (!done) view_->check_failed_pass(pass, done.error());
    return done;
  }

 private:
  std::shared_ptr<ProjectorView> view_;
};

}  // namespace

FeedParts::Projector start_projector(Node& self, const FeedSystem& system,
                                     const FeedConnections& stores, std::size_t index) {
  const FeedSettings& settings = system.settings;
  FeedParts::HotStore reader = system.parts.open_reader(
      self, std::make_shared<ReaderView>(self, system, stores.hot_store), settings.hole_timeout);
  const auto view =
      std::make_shared<ProjectorView>(self, system, std::move(reader), stores.feeds[index], index);
  FeedParts::Projector opened = until_it_works(
      &self, [&] { return system.parts.open_projector(view, view, settings.projectors[index]); });
  return std::make_shared<CheckedProjector>(std::move(opened), view);
}

}  // namespace derail::scenarios
