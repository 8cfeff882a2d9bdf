// The laws of the feed scenario that no planted bug breaks, and its seams and settings.

#include <derail/model/projector/memory.hpp>
#include <derail/scenarios/feed/feed.hpp>

#include "sim/disk/runs.hpp"

#include <gmock/gmock.h>

namespace derail::scenarios {
namespace {

using projector::ChangeSeq;
using projector::DeadLetterBit;
using projector::RowId;
using projector::Stored;
using ::testing::HasSubstr;

std::string first_failure(const FeedParts& parts, const Settings& settings, std::uint64_t seeds) {
  const Setup setup = [&](World& world) { feed(world, parts); };
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    const RunResult run = run_seed(setup, settings, find_strategy(), seed);
    if (run.failure) return testing::failure_text(run);
  }
  return "";
}

struct SoundHotStore : projector::HotStoreWrapper {
  SoundHotStore() : HotStoreWrapper(std::make_shared<projector::InMemoryHotStore>()) {}
};

template <class HotStore>
std::string failure_with() {
  const auto open = [](const FeedPlace&) { return std::make_shared<HotStore>(); };
  return first_failure({.open_hot_store = open}, {{"storage", "memory"}}, 200);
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

TEST(FeedScenario, FindsRowsThatAreNeverPruned) {
  struct Hoards : SoundHotStore {
    Stored<std::size_t> prune(ChangeSeq /*watermark*/) override { return 0; }
  };
  EXPECT_THAT(failure_with<Hoards>(), HasSubstr("row never pruned"));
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
  EXPECT_THAT(first_failure({.open_feed = open}, settings, 200), HasSubstr("cursor stalled"));
}

TEST(FeedScenario, HoldsAndReplaysOnDisk) {
  const derail::Setup setup = [](World& world) { feed(world, {}); };
  const Settings on_disk{{"storage", "disk"}};
  EXPECT_EQ(first_failure({}, on_disk, 30), "");
  EXPECT_EQ(run_seed(setup, on_disk, find_strategy(), 7).digest,
            run_seed(setup, on_disk, find_strategy(), 7, {.on_step = [](const Step&) {}}).digest);
}

TEST(FeedScenario, HoldsAtTheEdgesOfItsSettings) {
  const Settings eager{{"max_attempts", "0"}, {"sweep_interval", "0"}, {"prune_interval", "0"}};
  EXPECT_EQ(first_failure({}, eager, 30), "");
  EXPECT_EQ(
      first_failure({}, {{"writers", "300"}, {"storage", "memory"}, {"duration", "100ms"}}, 2), "");
}

}  // namespace
}  // namespace derail::scenarios
