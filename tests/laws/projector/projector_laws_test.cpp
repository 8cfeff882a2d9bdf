#include <derail/laws/projector/checkers.hpp>
#include <derail/laws/projector/subject.hpp>

#include "laws/cursor/conversation.hpp"
#include "laws/cursor/verdicts.hpp"

#include <random>

namespace derail::laws {
namespace {

using namespace projector;

constexpr DeadLetterBit own_bit = DeadLetterBit::feed;

/// Two final rows with one key are written, and neither is applied.
class TwoRows : public testing::Test {
 protected:
  void SetUp() override { EXPECT_HOLDS(ledger.audit(Rows{first, second})); }

  const Row first{RowId{7}, {"k", "old", true}, ChangeSeq{1}};
  const Row second{RowId{8}, {"k", "new", true}, ChangeSeq{2}};
  FeedLedger ledger{"feed"};
};

TEST_F(TwoRows, TheCursorPassesOnlyRowsAppliedOrMarked) {
  ledger.marked(first.id, DeadLetterBit::peer);
  EXPECT_EQ(told(ledger.cursor_stored(ChangeSeq{1})),
            "row lost: row 7 (change 1) is applied, pending or dead-lettered; "
            "it is none of them: feed's cursor is at 1");
}

TEST_F(TwoRows, AMarkIsClearedOnlyAfterTheApply) {
  ledger.marked(first.id, own_bit);
  EXPECT_HOLDS(ledger.cursor_stored(ChangeSeq{1}));
  EXPECT_HOLDS(ledger.cleared(first.id, DeadLetterBit::peer));
  EXPECT_EQ(cause_of(FeedLedger(ledger).audit(Rows{first, second})), cause::row_lost);
  EXPECT_EQ(cause_of(ledger.cleared(first.id, own_bit)), cause::row_lost);
}

TEST_F(TwoRows, TheCursorStaysWithinTheLogAndNeverGoesBack) {
  EXPECT_HOLDS(ledger.applied(first));
  EXPECT_HOLDS(ledger.cursor_stored(ChangeSeq{1}));
  EXPECT_EQ(cause_of(ledger.cursor_stored(ChangeSeq{0})), cause::cursor_back);
  EXPECT_EQ(cause_of(ledger.cursor_stored(ChangeSeq{3})), cause::cursor_ahead);
}

TEST_F(TwoRows, WritesAreNumberedUpwardsAndKept) {
  EXPECT_HOLDS(ledger.written(first.id, {"k", "old", false}, ChangeSeq{1}));
  EXPECT_EQ(cause_of(ledger.written(first.id, {"k", "other"}, ChangeSeq{1})), cause::number_reused);
  EXPECT_HOLDS(ledger.written(second.id, {"k", "newer"}, ChangeSeq{4}));
  EXPECT_EQ(
      told(ledger.audit(Rows{first, second})),
      "acknowledged write lost: the hot store holds row 8 (change 4); it is back at change 2");
}

TEST_F(TwoRows, NothingNeededIsPruned) {
  const auto pruning_first = [&] { return told(FeedLedger(ledger).audit(Rows{second})); };
  const std::string kept = "pruned before consumed: row 7 (change 1) is kept until ";
  EXPECT_EQ(pruning_first(), kept + "feed has applied it; it is gone");
  EXPECT_HOLDS(ledger.applied(first));
  EXPECT_EQ(pruning_first(), kept + "feed's stored cursor has passed it; it is gone");
  EXPECT_HOLDS(ledger.cursor_stored(ChangeSeq{1}));
  EXPECT_EQ(pruning_first(), "holds");
  ledger.marked(first.id, own_bit);
  EXPECT_EQ(pruning_first(), kept + "feed has cleared its mark; it is gone");
}

TEST(FeedLedger, OnlyFinalRowsArePruned) {
  FeedLedger ledger("feed");
  const Row row{RowId{1}, {"k", "v", false}, ChangeSeq{1}};
  EXPECT_HOLDS(ledger.written(row.id, row.content, row.change_seq));
  EXPECT_HOLDS(ledger.applied(row));
  EXPECT_HOLDS(ledger.cursor_stored(row.change_seq));
  EXPECT_EQ(cause_of(ledger.audit({})), cause::pruned_early);
}

TEST_F(TwoRows, TheFeedConvergesToTheLatestValues) {
  const Items latest{{"k", {"new", ChangeSeq{2}}}};
  EXPECT_HOLDS(ledger.applied(second));
  EXPECT_EQ(told(ledger.check_converged(latest)),
            "row never applied: feed applies row 7 (change 1); "
            "it is still pending, with the cursor at 0");
  EXPECT_HOLDS(ledger.applied(first));
  EXPECT_HOLDS(ledger.check_converged(latest));
  EXPECT_EQ(told(ledger.check_converged({{"k", {"old", ChangeSeq{1}}}})),
            R"(feed holds a stale value: feed holds k = "new" from change 2; )"
            R"(it holds k = "old" from change 1)");
  EXPECT_EQ(cause_of(ledger.check_converged({})), cause::feed_stale);
  EXPECT_EQ(cause_of(ledger.check_item("k", Item{"odd", ChangeSeq{2}})), cause::invented);
  EXPECT_EQ(cause_of(ledger.applied({first.id, first.content, ChangeSeq{3}})), cause::invented);
}

TEST_F(TwoRows, ASettledHotStoreIsCleanedUp) {
  EXPECT_HOLDS(ledger.applied(first));
  EXPECT_EQ(cause_of(ledger.check_items({})), cause::feed_stale);
  EXPECT_FALSE(ledger.awaits(first.change_seq));
  EXPECT_TRUE(ledger.awaits(second.change_seq));
  EXPECT_HOLDS(ledger.applied(second));
  EXPECT_EQ(cause_of(ledger.check_cleaned_up()), cause::cursor_stalled);
  EXPECT_HOLDS(ledger.cursor_stored(second.change_seq));
  ledger.marked(second.id, own_bit);
  EXPECT_EQ(cause_of(ledger.check_cleaned_up()), cause::mark_stuck);
  EXPECT_HOLDS(ledger.cleared(second.id, own_bit));
  EXPECT_EQ(cause_of(ledger.check_cleaned_up()), cause::never_pruned);
  EXPECT_HOLDS(ledger.audit({}));
  EXPECT_HOLDS(ledger.check_cleaned_up());
}

/// Tells a ledger of each store call. Writes fail before or after they land, and a writer or a
/// late clear can get in between any two.
class Rig {
 public:
  explicit Rig(unsigned seed) : random_(seed) {}

  void run() {
    std::unique_ptr<Projector> projector;
    for (int step = 0; step < 200; ++step) {
      faulty_ = step < 150;
      if (!projector || sometimes(20)) {
        projector = FeedProjector::open(hot_, feed_, {2, Timestamp{0}}).value();
      }
      static_cast<void>(projector->project_batch(1 + random_() % 3, Timestamp{step}));
      interfere();
      if (step % 8 == 0 && hot_.prune(projector->cursor())) {
        EXPECT_HOLDS(ledger_.audit(hot_.read_all().value()));
      }
    }
    EXPECT_HOLDS(ledger_.check_converged(feed_.items().value()));
  }

 private:
  struct WatchedHotStore final : HotStoreWrapper {
    explicit WatchedHotStore(Rig& owner)
        : HotStoreWrapper(std::make_shared<InMemoryHotStore>()), rig(owner) {}

    bool mark(RowId id, DeadLetterBit bit) override {
      return rig.call([&] {
        if (HotStoreWrapper::mark(id, bit)) rig.ledger_.marked(id, bit);
      });
    }
    bool clear(RowId id, DeadLetterBit bit, ChangeSeq applied) override {
      rig.late_clear_ = [=, this] {
        if (!HotStoreWrapper::clear(id, bit, applied)) return;
        EXPECT_HOLDS(rig.ledger_.cleared(id, bit));
      };
      return rig.call(rig.late_clear_);
    }

    Rig& rig;
  };

  struct WatchedFeed final : FeedWrapper {
    explicit WatchedFeed(Rig& owner) : FeedWrapper(std::make_shared<InMemoryFeed>()), rig(owner) {}

    Stored<void> apply(const Row& row) override {
      return outcome(rig.call([&] {
        EXPECT_TRUE(FeedWrapper::apply(row));
        EXPECT_HOLDS(rig.ledger_.applied(row));
      }));
    }
    Stored<void> set_cursor(ChangeSeq reached) override {
      return outcome(rig.call([&] {
        EXPECT_TRUE(FeedWrapper::set_cursor(reached));
        EXPECT_HOLDS(rig.ledger_.cursor_stored(cursor().value()));
      }));
    }
    static Stored<void> outcome(bool done) { return done ? Stored<void>() : fail(StoreError{}); }

    Rig& rig;
  };

  bool sometimes(unsigned one_in) { return faulty_ && random_() % one_in == 0; }

  bool call(const std::function<void()>& effect) {
    interfere();
    if (sometimes(2)) return false;
    effect();
    return !sometimes(5);
  }

  void interfere() {
    if (late_clear_ && sometimes(10)) late_clear_();
    if (!sometimes(6)) return;
    const RowId id{static_cast<std::int64_t>(random_() % 4)};
    const Content content{std::to_string(random_() % 3), std::to_string(random_() % 3),
                          sometimes(3)};
    EXPECT_HOLDS(ledger_.written(id, content, hot_.put(id, content).value()));
  }

  std::mt19937 random_;
  bool faulty_ = true;
  FeedLedger ledger_{"feed"};
  WatchedHotStore hot_{*this};
  WatchedFeed feed_{*this};
  std::function<void()> late_clear_;
};

TEST(FeedLedger, HoldsOfOurProjectorUnderFaults) {
  for (unsigned seed = 0; seed < 100 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Rig(seed).run();
  }
}

constexpr const char* reset =
    R"({"op":"reset","component":"projector","max_attempts":1,"sweep_interval_ms":0})";

TEST(ProjectorSubjects, AnswerEachOpAndRefuseTheRest) {
  const std::vector<Exchange> exchanges{
      {reset, R"({"ok":null})"},
      {R"({"op":"put","id":-1,"key":"a","value":"x","final":true})", R"({"ok":1})"},
      {R"({"op":"put","id":2,"key":"b","value":"y","final":true})", R"({"ok":2})"},
      {R"({"op":"project","limit":1,"now_ms":0,"fail":["read_changes"]})",
       R"({"err":"runtime_error","at":"read_changes"})"},
      {R"({"op":"project","limit":18446744073709551615,"now_ms":0,"fail_rows":[-1]})",
       R"({"ok":2})"},
      {R"({"op":"project","limit":1,"now_ms":-9223372036854775808})", R"({"ok":0})"},
      {R"({"op":"project","limit":1,"now_ms":9223372036854775807,"fail":["clear"]})",
       R"({"ok":0})"},
      {R"({"op":"peer_mark","id":-1,"set":true})", R"({"ok":true})"},
      {R"({"op":"prune","peer_cursor":1})", R"({"ok":0})"},
      {R"({"op":"prune","peer_cursor":18446744073709551615})", R"({"ok":1})"},
      {R"({"op":"restart"})", R"({"ok":2})"},
      {R"({"op":"inspect"})", R"({"ok":{"cursor":2,"stored_cursor":2,"rows":[[-1,1,3]],
           "feed":{"a":"x","b":"y"},"attempts":[1,2,1]}})"}};
  for (const auto make :
       {projector_subject, projector_sqlite_subject, projector_reference_subject}) {
    expect_conversation(*make(), exchanges,
                        {R"({"op":"sweep"})", R"({"op":"prune","peer_cursor":-1})",
                         R"({"op":"project","limit":1,"now_ms":0,"fail":["apply"]})",
                         R"({"op":"reset","component":"projector","sweep_interval_ms":-1})"});
  }
}

TEST(ProjectorSubjects, TakeAUsersParts) {
  struct Unreadable : FeedWrapper {
    Unreadable() : FeedWrapper(std::make_shared<InMemoryFeed>()) {}
    [[nodiscard]] Stored<ChangeSeq> cursor() const override { return fail(StoreError{"down"}); }
  };
  const auto subject =
      projector_subject_for({.feed = [] { return std::make_shared<Unreadable>(); }});
  EXPECT_EQ(ask(*subject, reset).dump(), R"({"at":"cursor","err":"runtime_error"})");
  EXPECT_THROW(ask(*subject, R"({"op":"inspect"})"), wire::MalformedRequest);
}

}  // namespace
}  // namespace derail::laws
