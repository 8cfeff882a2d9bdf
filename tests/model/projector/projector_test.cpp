#include <derail/model/projector/feed_projector.hpp>
#include <derail/model/projector/memory.hpp>
#include <derail/model/projector/runtime.hpp>
#include <derail/model/projector/sqlite.hpp>

#include <gtest/gtest.h>

#include <set>

namespace derail::projector {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using Numbers = std::vector<std::uint64_t>;

constexpr DeadLetterBit feed_bit = DeadLetterBit::feed;
constexpr DeadLetterBit peer_bit = DeadLetterBit::peer;

Numbers numbers(const Stored<Rows>& rows) {
  Numbers found;
  for (const Row& row : rows.value()) found.push_back(static_cast<std::uint64_t>(row.change_seq));
  return found;
}

struct FlakyFeed final : FeedWrapper {
  using FeedWrapper::FeedWrapper;

  Stored<void> apply(const Row& row) override {
    if (poison.contains(row.content.value)) return fail(StoreError{"poison"});
    return FeedWrapper::apply(row);
  }
  [[nodiscard]] Stored<ChangeSeq> cursor() const override {
    if (cursor_down) return fail(StoreError{"down"});
    return FeedWrapper::cursor();
  }
  Stored<void> set_cursor(ChangeSeq cursor) override {
    if (cursor_down) return fail(StoreError{"down"});
    return FeedWrapper::set_cursor(cursor);
  }

  std::set<std::string> poison;
  bool cursor_down = false;
};

struct FlakyHotStore final : HotStoreWrapper {
  using HotStoreWrapper::HotStoreWrapper;

  bool mark(RowId id, DeadLetterBit bit) override {
    return !read_only && HotStoreWrapper::mark(id, bit);
  }
  Stored<std::size_t> prune(ChangeSeq watermark) override {
    if (read_only) return fail(StoreError{"read only"});
    return HotStoreWrapper::prune(watermark);
  }

  bool read_only = false;
};

class Projecting : public testing::TestWithParam<std::string> {
 protected:
  static std::shared_ptr<HotStore> new_hot_store() {
    if (GetParam() == "memory") return std::make_shared<InMemoryHotStore>();
    return SqliteHotStore::open(sqlite::in_memory).value();
  }
  static std::shared_ptr<Feed> new_feed() {
    if (GetParam() == "memory") return std::make_shared<InMemoryFeed>();
    return SqliteFeed::open(sqlite::in_memory).value();
  }

  std::uint64_t put(std::int64_t id, Content content) {
    return static_cast<std::uint64_t>(hot.put(RowId{id}, std::move(content)).value());
  }
  std::shared_ptr<Projector> open(const FeedOptions& options = {}) {
    return FeedProjector::open(hot, feed, options).value();
  }
  Numbers dead_letters(DeadLetterBit bit = feed_bit) {
    return numbers(hot.read_dead_letters(bit, ChangeSeq{0}, 100));
  }

  Host host() {
    return {[this] { return now; }, [this](auto duration) { now += duration; },
            [this](std::string_view id, const Error& error) {
              reports.push_back(std::string(id) + " " + error.at);
            }};
  }

  FlakyHotStore hot{new_hot_store()};
  FlakyFeed feed{new_feed()};
  Timestamp now{0};
  std::vector<std::string> reports;
};

INSTANTIATE_TEST_SUITE_P(On, Projecting, testing::Values("memory", "sqlite"),
                         [](const auto& instance) { return instance.param; });

TEST_P(Projecting, EveryWriteUsesANumberAndAChangeRestamps) {
  EXPECT_EQ(put(1, {"a", "x", true}), 1);
  EXPECT_EQ(put(1, {"a", "x", false}), 1);
  EXPECT_EQ(put(-2, {"", "\0'\xff"s}), 3);
  ASSERT_TRUE(hot.mark(RowId{1}, peer_bit));
  EXPECT_EQ(put(1, {"a", "y", false}), 4);
  EXPECT_EQ(hot.read_all(), (Rows{{RowId{-2}, {"", "\0'\xff"s}, ChangeSeq{3}, 0},
                                  {RowId{1}, {"a", "y", true}, ChangeSeq{4}, 2}}));
  EXPECT_EQ(dead_letters(peer_bit), Numbers{4});
  EXPECT_EQ(dead_letters(feed_bit), Numbers{});
  EXPECT_EQ(numbers(hot.read_changes(ChangeSeq{0}, 1)), Numbers{3});
  EXPECT_EQ(numbers(hot.read_changes(end_of_log, 1)), Numbers{});
}

TEST_P(Projecting, AClearSparesOtherBitsAndNewerVersions) {
  constexpr DeadLetterBit top_bit{1U << 31};
  EXPECT_FALSE(hot.mark(RowId{1}, feed_bit));
  EXPECT_TRUE(hot.clear(RowId{1}, feed_bit, end_of_log));
  put(1, {"a", "x"});
  ASSERT_TRUE(hot.mark(RowId{1}, feed_bit) && hot.mark(RowId{1}, top_bit));
  put(1, {"a", "y"});
  EXPECT_FALSE(hot.clear(RowId{1}, feed_bit, ChangeSeq{1}));
  EXPECT_EQ(dead_letters(), Numbers{2});
  EXPECT_TRUE(hot.clear(RowId{1}, feed_bit, ChangeSeq{2}));
  EXPECT_EQ(dead_letters(), Numbers{});
  EXPECT_EQ(dead_letters(top_bit), Numbers{2});
}

TEST_P(Projecting, PrunesOnlyFinalUnmarkedRowsUpToTheWatermark) {
  for (const int id : {1, 2, 3, 4}) put(id, {"a", "x", id != 1});
  ASSERT_TRUE(hot.mark(RowId{2}, peer_bit));
  EXPECT_EQ(hot.prune(ChangeSeq{3}), 1U);
  EXPECT_EQ(numbers(hot.read_all()), (Numbers{1, 2, 4}));
  EXPECT_EQ(hot.prune(end_of_log), 1U);
  EXPECT_EQ(put(4, {"a", "x", false}), 5);
  EXPECT_EQ(hot.prune(end_of_log), 0U);
}

TEST_P(Projecting, AFeedKeepsItsNewestItemAndHighestCursor) {
  ASSERT_TRUE(feed.apply({RowId{2}, {"a", "new"}, ChangeSeq{2}}));
  ASSERT_TRUE(feed.apply({RowId{1}, {"a", "old"}, ChangeSeq{1}}));
  EXPECT_EQ(feed.find("a").value(), (Item{"new", ChangeSeq{2}}));
  EXPECT_EQ(feed.find("b").value(), std::nullopt);
  ASSERT_TRUE(feed.set_cursor(ChangeSeq{2}) && feed.set_cursor(ChangeSeq{1}));
  EXPECT_EQ(feed.cursor(), ChangeSeq{2});
}

TEST_P(Projecting, APoisonRowParksTheCursorUntilItIsMarked) {
  put(1, {"a", "bad"});
  put(2, {"b", "good"});
  feed.poison = {"bad"};
  const auto projector = open({.max_attempts = 2});
  EXPECT_EQ(projector->project_batch(8, 0ms), 0U);
  hot.read_only = true;
  EXPECT_EQ(projector->project_batch(8, 0ms), 0U);
  hot.read_only = false;
  EXPECT_EQ(projector->project_batch(8, 0ms), 2U);
  EXPECT_EQ(dead_letters(), Numbers{1});

  feed.poison.clear();
  EXPECT_EQ(projector->project_batch(8, 59'999ms), 0U);
  EXPECT_EQ(projector->project_batch(8, 60'000ms), 1U);
  EXPECT_EQ(dead_letters(), Numbers{});
  EXPECT_EQ(feed.items().value().size(), 2);
}

TEST_P(Projecting, NeitherCursorMovesIfItCannotBeSaved) {
  put(1, {"a", "x"});
  const auto projector = open();
  feed.cursor_down = true;
  EXPECT_EQ(projector->project_batch(8, 0ms), fail(Error{"set_cursor", "down"}));
  EXPECT_EQ(projector->cursor(), ChangeSeq{0});
  EXPECT_FALSE(FeedProjector::open(hot, feed));
  feed.cursor_down = false;
  EXPECT_EQ(projector->project_batch(8, 0ms), 1U);
  EXPECT_EQ(open()->cursor(), ChangeSeq{1});
}

TEST_P(Projecting, RowsThatNeverHealDoNotStarveTheSweep) {
  put(1, {"a", "bad"});
  put(2, {"b", "heals"});
  feed.poison = {"bad", "heals"};
  const auto projector = open({.max_attempts = 0, .sweep_interval = 0ms});
  EXPECT_EQ(projector->project_batch(8, 0ms), 2U);
  feed.poison = {"bad"};
  EXPECT_EQ(projector->project_batch(1, 5ms), 0U);
  EXPECT_EQ(projector->project_batch(1, 4ms), 0U) << "a clock that went back delays the sweep";
  EXPECT_EQ(projector->project_batch(1, 5ms), 1U);
  feed.poison.clear();
  EXPECT_EQ(projector->project_batch(1, 5ms), 1U) << "it starts over";
}

TEST_P(Projecting, TheRuntimePrunesBehindItsSlowestProjector) {
  FlakyFeed peer_feed(new_feed());
  peer_feed.cursor_down = true;
  const auto peer = std::make_shared<FeedProjector>(
      hot, peer_feed, FeedOptions{.id = "peer", .bit = peer_bit}, ChangeSeq{0});
  Runtime runtime(hot, {open(), peer}, host());
  put(1, {"a", "x", true});

  runtime.step();
  EXPECT_EQ(now, 0ms) << "one projector was busy";
  EXPECT_EQ(reports, std::vector{"peer set_cursor"s});
  runtime.step();
  EXPECT_EQ(now, 200ms) << "a failure is not work";
  while (now <= 5s) runtime.step();
  EXPECT_EQ(numbers(hot.read_all()), Numbers{1});

  peer_feed.cursor_down = false;
  while (now < 10s) runtime.step();
  EXPECT_EQ(numbers(hot.read_all()), Numbers{1});
  runtime.step();
  EXPECT_EQ(numbers(hot.read_all()), Numbers{});
}

TEST_P(Projecting, TheRuntimeOutlivesAClockJumpAndAFailedPrune) {
  now = 1000h;
  std::stop_source stop;
  Host stopping = host();
  stopping.report = [&](std::string_view id, const Error& error) {
    host().report(id, error);
    stop.request_stop();
  };
  Runtime runtime(hot, {open()}, stopping);
  hot.read_only = true;
  now = 0ms;
  runtime.run(stop.get_token());
  EXPECT_EQ(reports, std::vector{"runtime prune"s});
  EXPECT_EQ(now, 5200ms);
}

TEST_P(Projecting, ARuntimeWithoutProjectorsPrunesNothing) {
  put(1, {"a", "x", true});
  Runtime runtime(hot, {}, host());
  while (now < 6s) runtime.step();
  EXPECT_EQ(numbers(hot.read_all()), Numbers{1});
}

TEST(HasElapsed, DoesNotOverflow) {
  EXPECT_TRUE(has_elapsed(Timestamp::max(), Timestamp::min(), Timestamp::max()));
  EXPECT_FALSE(has_elapsed(0ms, Timestamp::max(), Timestamp::min()));
}

TEST(SystemHost, ItsClockMovesAsItSleeps) {
  const Host host = system_host();
  const Timestamp before = host.now();
  host.sleep(2ms);
  EXPECT_NE(host.now(), before);
}

}  // namespace
}  // namespace derail::projector
