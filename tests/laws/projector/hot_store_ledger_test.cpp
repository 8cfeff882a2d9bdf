#include <derail/laws/projector/hot_store_ledger.hpp>
#include <derail/model/projector/memory.hpp>

#include "laws/cursor/verdicts.hpp"

namespace derail::laws::hot_store {
namespace {

using namespace projector;
using namespace std::chrono_literals;

class Followed : public testing::Test {
 protected:
  /// The feed takes the row, and its cursor passes it.
  void add(int id, bool final) {
    const Content content{std::to_string(id), "v", final};
    const ChangeSeq number = store.put(RowId{id}, content).value();
    EXPECT_TRUE(ledger.written(RowId{id}, content, number).holds());
    EXPECT_TRUE(ledger.feed(0).applied({RowId{id}, content, number}).holds());
    EXPECT_TRUE(ledger.feed(0).cursor_stored(number).holds());
  }

  void add_lasting_rows() {
    for (int id = 1; id <= 500; ++id) add(id, false);
  }

  InMemoryHotStore store;
  HotStoreLedger ledger{{FeedLedger("feed")}};
  std::size_t rows_read = 0;
  std::optional<RowId> hidden;
  const HotStoreLedger::Read read = [this](ChangeSeq after, std::size_t limit) {
    Rows rows = store.read_all().value();
    std::erase_if(rows,
                  [&](const Row& row) { return row.change_seq <= after || row.id == hidden; });
    rows.resize(std::min(rows.size(), limit));
    rows_read += rows.size();
    return rows;
  };
};

TEST_F(Followed, APruneOfALargeStoreReadsLittleOfIt) {
  add(1000, true);
  add_lasting_rows();
  add(1001, true);
  EXPECT_HOLDS(ledger.pruned(end_of_log, store.prune(end_of_log).value(), read));
  EXPECT_EQ(ledger.size(), 500);
  EXPECT_LE(rows_read, 2 * HotStoreLedger::window);
}

TEST_F(Followed, APruneMustBeExactFarFromTheWindow) {
  add_lasting_rows();
  add(1000, true);
  const auto after_prune = [&](std::uint64_t watermark, std::optional<std::size_t> deleted) {
    return cause_of(HotStoreLedger(ledger).pruned(ChangeSeq{watermark}, deleted, read));
  };
  EXPECT_EQ(after_prune(501, 0), cause::prune_left_row);
  EXPECT_EQ(after_prune(501, std::nullopt), "holds");
  EXPECT_EQ(store.prune(end_of_log), 1);
  EXPECT_EQ(after_prune(501, std::nullopt), "holds");
  EXPECT_EQ(after_prune(501, 2), cause::prune_miscounted);
  EXPECT_EQ(after_prune(500, 1), cause::prune_went_too_far);
  hidden = RowId{250};
  EXPECT_EQ(after_prune(501, 2), cause::pruned_early);
}

TEST_F(Followed, TheWindowsComeRoundToARowThatVanished) {
  add_lasting_rows();
  hidden = RowId{250};
  std::string found = "holds";
  for (int prune = 0; prune < 8 && found == "holds"; ++prune) {
    found = cause_of(ledger.pruned(end_of_log, 0, read));
  }
  EXPECT_EQ(found, cause::pruned_early);
}

TEST_F(Followed, AFailedWriteThatLandedIsFound) {
  add_lasting_rows();
  EXPECT_EQ(store.put(RowId{250}, {"k", "new"}), ChangeSeq{501});
  EXPECT_HOLDS(ledger.audit_row(RowId{250}, read));
  EXPECT_TRUE(ledger.feed(0).awaits(ChangeSeq{501}));
  EXPECT_EQ(rows_read, 2);
}

TEST_F(Followed, ACommitBehindTheCursorIsLost) {
  EXPECT_HOLDS(ledger.begun(store.begin_write().value(), Time{}));
  add(2, false);
  EXPECT_EQ(cause_of(HotStoreLedger(ledger).begun(ChangeSeq{2}, Time{})), cause::number_reused);
  EXPECT_EQ(cause_of(HotStoreLedger(ledger).written(RowId{2}, {"k", "w"}, ChangeSeq{1})),
            cause::write_lost);
  EXPECT_EQ(cause_of(ledger.written(RowId{1}, {"k", "w"}, ChangeSeq{1})), cause::row_lost);
}

TEST_F(Followed, OnlyAnOldHoleIsGivenUp) {
  const ChangeSeq hole{1};
  EXPECT_HOLDS(ledger.begun(hole, Time{5ms}));
  EXPECT_EQ(told(ledger.check_abandoned(hole, Time{7ms}, 3ms)),
            "hole given up early: change 1 has 3ms to commit; it is given up after 2ms");
  EXPECT_HOLDS(ledger.check_abandoned(hole, Time{8ms}, 3ms));
}

TEST_F(Followed, ARefusalNeedsACause) {
  const ChangeSeq open = store.begin_write().value();
  EXPECT_HOLDS(ledger.begun(open, Time{}));
  add(2, false);
  EXPECT_EQ(cause_of(ledger.check_commit_refused(open, RowId{1})), cause::store_call_refused);
  EXPECT_HOLDS(ledger.check_commit_refused(open, RowId{2}));
  ledger.closed(open);
  EXPECT_HOLDS(ledger.check_commit_refused(open, RowId{1}));
  EXPECT_EQ(cause_of(ledger.check_mark_refused(RowId{2})), cause::store_call_refused);
  EXPECT_HOLDS(ledger.check_mark_refused(RowId{1}));
  EXPECT_EQ(cause_of(ledger.check_clear_refused(RowId{2}, ChangeSeq{2})),
            cause::store_call_refused);
  EXPECT_HOLDS(ledger.check_clear_refused(RowId{2}, ChangeSeq{1}));
}

TEST(FeedLedgerWithALimit, ALargeRowNeedOnlyBeMarked) {
  FeedLedger ledger("feed", DeadLetterBit::feed, 3);
  EXPECT_HOLDS(ledger.written(RowId{1}, {"k", "four", true}, ChangeSeq{1}));
  EXPECT_EQ(cause_of(ledger.check_drained()), cause::row_stuck);
  ledger.marked(RowId{1}, DeadLetterBit::feed);
  EXPECT_HOLDS(ledger.cursor_stored(ChangeSeq{1}));
  EXPECT_HOLDS(ledger.check_drained());
  EXPECT_HOLDS(ledger.check_cleaned_up());
  EXPECT_HOLDS(ledger.written(RowId{1}, {"k", "two"}, ChangeSeq{2}));
  EXPECT_EQ(cause_of(ledger.check_drained()), cause::row_stuck);
}

}  // namespace
}  // namespace derail::laws::hot_store
