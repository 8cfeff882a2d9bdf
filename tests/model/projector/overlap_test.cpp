// Writes that commit out of order, and the readers that cope with them.

#include <derail/model/projector/gap_cursor.hpp>
#include <derail/model/projector/in_order.hpp>
#include <derail/model/projector/memory.hpp>
#include <derail/model/projector/paged.hpp>
#include <derail/model/projector/sqlite.hpp>

#include <gtest/gtest.h>

#include <random>

namespace derail::projector::overlap {
namespace {

using namespace std::chrono_literals;
using Changes = std::vector<ChangeSeq>;

constexpr ChangeSeq start{0}, one{1}, two{2}, three{3};

Changes changes_of(const Stored<Rows>& rows) {
  Changes found;
  for (const Row& row : rows.value()) found.push_back(row.change_seq);
  return found;
}

/// Change 1 is open, and change 2 has committed.
class Overtaken : public testing::Test {
 protected:
  void SetUp() override {
    EXPECT_EQ(store->begin_write(), one);
    EXPECT_EQ(store->commits(), Commits{start});
    EXPECT_EQ(store->put(RowId{2}, {"b", "x"}), two);
  }

  std::shared_ptr<HotStore> store = std::make_shared<InMemoryHotStore>();
  InOrderHotStore::Span now = 1h;
  InOrderHotStore reader{store, [this] { return now; }, 10ms};
};

TEST_F(Overtaken, AnOpenWriteIsAHoleUntilItCommits) {
  EXPECT_EQ(store->commits(), (Commits{two, {one}}));
  EXPECT_EQ(changes_of(store->read_all()), Changes{two});
  EXPECT_EQ(changes_of(reader.read_all()), Changes{});
  EXPECT_EQ(store->commit_write(one, RowId{1}, {"a", "y"}).value(), one);
  EXPECT_EQ(changes_of(reader.read_all()), (Changes{one, two}));
  EXPECT_EQ(store->commit_write(one, RowId{3}, {"c", "z"}).value(), std::nullopt);
}

TEST_F(Overtaken, ARowNeverGoesBackToALowerNumber) {
  EXPECT_EQ(store->commit_write(one, RowId{2}, {"b", "older"}).value(), std::nullopt);
  EXPECT_EQ(store->commits(), Commits{two});
}

TEST_F(Overtaken, AHoleIsTimedFromItsFirstSightingAndThenAborted) {
  EXPECT_EQ(changes_of(reader.read_all()), Changes{});
  now += 9ms;
  EXPECT_EQ(store->begin_write(), three);
  EXPECT_TRUE(store->put(RowId{4}, {"d", "x"}));
  EXPECT_EQ(changes_of(reader.read_all()), Changes{});
  now += 1ms;
  EXPECT_EQ(changes_of(reader.read_all()), Changes{two});
  EXPECT_EQ(store->commit_write(one, RowId{1}, {"a", "y"}).value(), std::nullopt);
  EXPECT_EQ(store->commit_write(three, RowId{3}, {"c", "y"}).value(), three);
}

TEST_F(Overtaken, AGapCursorComesBackForTheHole) {
  GapCursor cursor;
  const Unread first = read_unread(*store, cursor, 9).value();
  EXPECT_EQ(changes_of(first.rows), Changes{two});
  cursor.pass(two, first.open);
  EXPECT_EQ(cursor, (GapCursor{two, {one}}));

  EXPECT_TRUE(store->commit_write(one, RowId{1}, {"a", "y"}));
  EXPECT_EQ(changes_of(read_unread(*store, cursor, 9).value().rows), Changes{one});
  EXPECT_TRUE(store->put(RowId{1}, {"a", "rewritten"}));
  const Unread last = read_unread(*store, cursor, 9).value();
  EXPECT_EQ(changes_of(last.rows), Changes{three});
  EXPECT_EQ(last.empty_holes, Changes{one});
}

TEST(GapCursor, AMergeHasPassedWhatEitherHas) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat
  const auto draw = [&random] {
    GapCursor cursor{ChangeSeq{random() % 8}};
    for (std::uint64_t number = 1; ChangeSeq{number} < cursor.highest; ++number) {
      if (random() % 2 == 0) cursor.holes.push_back(ChangeSeq{number});
    }
    return cursor;
  };
  for (int round = 0; round < 500; ++round) {
    const GapCursor left = draw();
    const GapCursor right = draw();
    GapCursor merged = left;
    merged.merge(right);
    for (std::uint64_t each = 1; each < 9; ++each) {
      const ChangeSeq number{each};
      ASSERT_EQ(merged.has_passed(number), left.has_passed(number) || right.has_passed(number));
    }
  }
}

struct SmallPages : HotStoreWrapper {
  explicit SmallPages(std::size_t rows)
      : HotStoreWrapper(std::make_shared<InMemoryHotStore>()), most(rows) {}

  [[nodiscard]] Stored<Rows> read_changes(ChangeSeq after, std::size_t limit) const override {
    if (limit > most) return fail(StoreError{"too many", StoreError::Kind::too_large});
    return HotStoreWrapper::read_changes(after, limit);
  }

  std::size_t most;
};

TEST(PagedHotStore, JoinsPagesUpToTheLimit) {
  PagedHotStore store(std::make_shared<SmallPages>(3));
  for (int id = 1; id <= 10; ++id) EXPECT_TRUE(store.put(RowId{id}, {"k", "v"}));
  EXPECT_EQ(store.read_all()->size(), 10);
  EXPECT_EQ(store.read_changes(one, 7)->back().change_seq, ChangeSeq{8});
  EXPECT_EQ(store.read_changes(one, 0), Rows{});
  EXPECT_FALSE(PagedHotStore(std::make_shared<SmallPages>(0)).read_all());
}

TEST(HotStores, SkipNumbersButNeverGoBack) {
  constexpr ChangeSeq far{std::uint64_t{1} << 40};
  const std::shared_ptr<HotStore> on_disk = SqliteHotStore::open(sqlite::in_memory).value();
  for (const auto& store :
       {on_disk, std::shared_ptr<HotStore>(std::make_shared<InMemoryHotStore>())}) {
    EXPECT_TRUE(store->skip_through(just_before(far)));
    EXPECT_TRUE(store->skip_through(one));
    EXPECT_EQ(store->put(RowId{1}, {"k", "v"}), far);
  }
  EXPECT_FALSE(on_disk->skip_through(end_of_log));
  EXPECT_FALSE(on_disk->begin_write());
}

}  // namespace
}  // namespace derail::projector::overlap
