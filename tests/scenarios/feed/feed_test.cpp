// The laws of the feed scenario that no planted bug breaks, and its seams and settings.

#include <derail/model/projector/memory.hpp>
#include <derail/scenarios/feed/feed.hpp>

#include "scenarios/first_failure.hpp"

#include <gmock/gmock.h>

namespace derail::scenarios {
namespace {

using projector::ChangeSeq;
using projector::DeadLetterBit;
using projector::RowId;
using projector::Stored;
using ::testing::HasSubstr;

struct SoundHotStore : projector::HotStoreWrapper {
  SoundHotStore() : HotStoreWrapper(std::make_shared<projector::InMemoryHotStore>()) {}
};

/// The stores of these tests change `put`, which neither a commit nor an old row would test.
const Settings serial_and_young{{"storage", "memory"}, {"commits", "serial"}, {"old_rows", "0"}};

template <class HotStore>
std::string failure_with() {
  const auto open = [](const FeedPlace&) { return std::make_shared<HotStore>(); };
  return first_failure(feed, {.open_hot_store = open}, serial_and_young, 200);
}

TEST(FeedScenario, TakesAUsersHotStore) { EXPECT_EQ(failure_with<SoundHotStore>(), ""); }

TEST(FeedScenario, FindsWritesThatAreNeverAnswered) {
  const auto add_silent_host = [](World& world, std::string_view name, const FeedSystem*) {
    return world.add_node(name, [](Node&) {});
  };
  EXPECT_THAT(first_failure(feed, {.add_host = add_silent_host}, serial_and_young, 20),
              HasSubstr("every write is acknowledged"));
}

TEST(FeedScenario, FindsAStoreThatRefusesWithoutCause) {
  struct ReadOnly : SoundHotStore {
    Stored<ChangeSeq> put(RowId /*id*/, projector::Content /*content*/) override {
      return fail(projector::StoreError{"read-only"});
    }
  };
  EXPECT_THAT(failure_with<ReadOnly>(), HasSubstr("store call refused without cause"));
}

TEST(FeedScenario, FindsAPassThatFailsWithoutCause) {
  struct FailsWhenBusy : projector::ProjectorWrapper {
    using ProjectorWrapper::ProjectorWrapper;
    Result<std::size_t, projector::Error> project_batch(std::size_t limit,
                                                        projector::Timestamp now) override {
      auto done = ProjectorWrapper::project_batch(limit, now);
      if (done.value_or(0) > 0) return fail(projector::Error{"pass", "busy"});
      return done;
    }
  };
  const auto open = [](const auto&... arguments) -> FeedParts::Opened {
    return FeedParts::our_projector(arguments...).map([](const FeedParts::Projector& ours) {
      return std::make_shared<FailsWhenBusy>(ours);
    });
  };
  EXPECT_THAT(first_failure(feed, {.open_projector = open}, serial_and_young, 20),
              HasSubstr("failed pass without cause"));
}

TEST(FeedScenario, FindsNumbersThatAreReused) {
  struct Unnumbered : SoundHotStore {
    Stored<ChangeSeq> put(RowId id, projector::Content content) override {
      return SoundHotStore::put(id, std::move(content)).map([](ChangeSeq) { return ChangeSeq{1}; });
    }
  };
  EXPECT_THAT(failure_with<Unnumbered>(), HasSubstr("keeps and numbers its writes"));
}

TEST(FeedScenario, FindsAPruneThatLeavesRows) {
  struct Hoards : SoundHotStore {
    Stored<std::size_t> prune(ChangeSeq /*watermark*/) override { return 0; }
  };
  EXPECT_THAT(failure_with<Hoards>(), HasSubstr("row left by a prune"));
}

TEST(FeedScenario, FindsAPruneThatMiscounts) {
  struct Boasts : SoundHotStore {
    Stored<std::size_t> prune(ChangeSeq watermark) override {
      return SoundHotStore::prune(watermark).map([](std::size_t rows) { return rows + 1; });
    }
  };
  EXPECT_THAT(failure_with<Boasts>(), HasSubstr("pruned rows miscounted"));
}

/// Has our runtime see the hot store through a `View`.
template <class View>
void run_through(const FeedParts::HotStore& hot_store,
                 const std::vector<FeedParts::Projector>& projectors, const projector::Host& host,
                 const projector::RuntimeOptions& options) {
  FeedParts::our_runtime(std::make_shared<View>(hot_store), projectors, host, options);
}

// The row has been consumed, so only the watermark forbids it.
TEST(FeedScenario, FindsAPruneThatPassesItsWatermark) {
  struct AsksForLess : projector::HotStoreWrapper {
    using HotStoreWrapper::HotStoreWrapper;
    Stored<std::size_t> prune(ChangeSeq watermark) override {
      if (watermark == ChangeSeq{0}) return 0;
      return HotStoreWrapper::prune(ChangeSeq{static_cast<std::uint64_t>(watermark) - 1});
    }
  };
  struct TakesMore : SoundHotStore {
    Stored<std::size_t> prune(ChangeSeq watermark) override {
      return SoundHotStore::prune(ChangeSeq{static_cast<std::uint64_t>(watermark) + 1});
    }
  };
  const FeedParts parts{
      .open_hot_store = [](const FeedPlace&) { return std::make_shared<TakesMore>(); },
      .run_projectors = run_through<AsksForLess>};
  EXPECT_THAT(first_failure(feed, parts, {{"storage", "memory"}}, 200),
              HasSubstr("row pruned past the limits"));
}

TEST(FeedScenario, FindsRowsThatAreNeverPruned) {
  struct NeverPrunes : projector::HotStoreWrapper {
    using HotStoreWrapper::HotStoreWrapper;
    Stored<std::size_t> prune(ChangeSeq /*watermark*/) override { return 0; }
  };
  EXPECT_THAT(first_failure(feed, {.run_projectors = run_through<NeverPrunes>},
                            {{"storage", "memory"}}, 200),
              HasSubstr("row never pruned"));
}

TEST(FeedScenario, FindsMarksThatAreNeverCleared) {
  struct KeepsMarks : projector::HotStoreWrapper {
    using HotStoreWrapper::HotStoreWrapper;
    bool clear(RowId /*id*/, DeadLetterBit /*bit*/, ChangeSeq /*applied*/) override {
      return false;
    }
  };
  const auto open = [](Node&, const FeedParts::HotStore& hot_store, Duration) {
    return std::make_shared<KeepsMarks>(hot_store);
  };
  const Settings settings{{"storage", "memory"}, {"commits", "serial"}, {"too_large", "nothing"}};
  EXPECT_THAT(first_failure(feed, {.open_reader = open}, settings, 200),
              HasSubstr("mark never cleared"));
}

TEST(FeedScenario, FindsACursorThatIsNeverStored) {
  struct Frozen : projector::FeedWrapper {
    using FeedWrapper::FeedWrapper;
    Stored<void> set_cursor(ChangeSeq /*reached*/) override {
      return fail(projector::StoreError{"frozen"});
    }
  };
  // On a disk a store may have cause to fail, so only the end of the run shows this.
  const auto open = [](const FeedPlace& place) -> Stored<FeedParts::Feed> {
    return FeedParts::our_feed(place).map(
        [](const FeedParts::Feed& ours) { return std::make_shared<Frozen>(ours); });
  };
  const Settings settings{{"storage", "disk"}, {"rows", "1"}, {"old_rows", "0"}, {"faults", "off"}};
  EXPECT_THAT(first_failure(feed, {.open_feed = open}, settings, 20), HasSubstr("cursor stalled"));
}

std::string failure_with_indexer(const feeding::IndexStep& step) {
  const auto run = [step](Node& self, const feeding::IndexerLinks& links) {
    feeding::keep_index(self, links, step);
  };
  return first_failure(feed, {.run_indexer = run}, {{"storage", "memory"}, {"indexer", "on"}}, 50);
}

TEST(FeedScenario, FindsAnIndexerThatSkipsRowsOrGoesBack) {
  using feeding::IndexPosition, feeding::IndexUpdate, projector::Unread;
  const auto skips = [](const IndexPosition& from, const Unread& unread) {
    IndexUpdate update{.position = from};
    update.position.cursor.pass(unread.rows.back().change_seq);
    return update;
  };
  const auto is_silent = [skips](const IndexPosition& from, const Unread& unread) {
    IndexUpdate update = skips(from, unread);
    update.rows = unread.rows;
    return update;
  };
  const auto goes_back = [skips](const IndexPosition& from, const Unread& unread) {
    return from.cursor.highest == ChangeSeq{0} ? skips(from, unread) : IndexUpdate{};
  };
  EXPECT_THAT(failure_with_indexer(skips), HasSubstr("row never indexed"));
  EXPECT_THAT(failure_with_indexer(is_silent), HasSubstr("change never announced"));
  EXPECT_THAT(failure_with_indexer(goes_back), HasSubstr("goes back only for a rebuild"));
}

TEST(FeedScenario, KeepsTheWritesOfAStoreSerialUnlessItOverlapsThem) {
  struct Serial : SoundHotStore {
    [[nodiscard]] bool overlaps_writes() const override { return false; }
    Stored<ChangeSeq> begin_write() override { return fail(projector::StoreError{"serial"}); }
  };
  const auto open = [](const FeedPlace&) { return std::make_shared<Serial>(); };
  const Settings settings{{"storage", "memory"}, {"commits", "overlapping"}, {"indexer", "on"}};
  EXPECT_EQ(first_failure(feed, {.open_hot_store = open}, settings, 10), "");
}

TEST(FeedScenario, HoldsWithThousandsOfOldRows) {
  for (const char* state : {"consumed", "pending", "dead_letters"}) {
    const Settings settings{{"storage", "memory"}, {"old_rows", "2049"}, {"old_rows_are", state}};
    EXPECT_EQ(first_failure(feed, {}, settings, 1), "") << state;
  }
}

TEST(FeedScenario, HoldsAndReplaysOnDisk) {
  const derail::Setup setup = [](World& world) { feed(world, {}); };
  const Settings on_disk{{"storage", "disk"}};
  EXPECT_EQ(first_failure(feed, {}, on_disk, 30), "");
  EXPECT_EQ(run_seed(setup, on_disk, find_strategy(), 7).digest,
            run_seed(setup, on_disk, find_strategy(), 7, {.on_step = [](const Step&) {}}).digest);
}

TEST(FeedScenario, HoldsAtTheEdgesOfItsSettings) {
  const Settings eager{{"max_attempts", "0"}, {"sweep_interval", "0"}, {"prune_interval", "0"}};
  EXPECT_EQ(first_failure(feed, {}, eager, 30), "");
  EXPECT_EQ(first_failure(feed, {},
                          {{"writers", "300"}, {"storage", "memory"}, {"duration", "100ms"}}, 2),
            "");
}

}  // namespace
}  // namespace derail::scenarios
