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

template <class HotStore>
std::string failure_with() {
  const auto open = [](const FeedPlace&) { return std::make_shared<HotStore>(); };
  return first_failure(feed, {.open_hot_store = open}, {{"storage", "memory"}}, 200);
}

TEST(FeedScenario, TakesAUsersHotStore) { EXPECT_EQ(failure_with<SoundHotStore>(), ""); }

TEST(FeedScenario, FindsWritesThatAreNeverTaken) {
  struct ReadOnly : SoundHotStore {
    Stored<ChangeSeq> put(RowId /*id*/, projector::Content /*content*/) override {
      return fail(projector::StoreError{"read-only"});
    }
  };
  EXPECT_THAT(failure_with<ReadOnly>(), HasSubstr("every write is acknowledged"));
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
  struct KeepsMarks : SoundHotStore {
    bool clear(RowId /*id*/, DeadLetterBit /*bit*/, ChangeSeq /*applied*/) override {
      return false;
    }
  };
  EXPECT_THAT(failure_with<KeepsMarks>(), HasSubstr("mark never cleared"));
}

TEST(FeedScenario, FindsACursorThatIsNeverStored) {
  struct Frozen : projector::FeedWrapper {
    Frozen() : FeedWrapper(std::make_shared<projector::InMemoryFeed>()) {}
    Stored<void> set_cursor(ChangeSeq /*reached*/) override {
      return fail(projector::StoreError{"frozen"});
    }
  };
  const auto open = [](const FeedPlace&) { return std::make_shared<Frozen>(); };
  const Settings settings{{"storage", "memory"}, {"rows", "1"}};
  EXPECT_THAT(first_failure(feed, {.open_feed = open}, settings, 200), HasSubstr("cursor stalled"));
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
