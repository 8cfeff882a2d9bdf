// This file is optimised, because a lock that is inlined is harder to unwind from.

#include "sim/libc/runs.hpp"

#include <mutex>
#include <shared_mutex>

namespace derail::test {
namespace {

template <class Lock>
void expect_clean_crash() {
  Lock mutex;
  const auto alive = std::make_shared<int>();
  std::vector<Time> entered;
  const auto main = [&](Node& self) {
    for (int i = 0; i < 2; ++i) {
      self.spawn("worker", [&] {
        const auto owned = alive;  // NOLINT(performance-unnecessary-copy-initialization)
        mutex.lock();              // No guard unlocks it, as in C.
        entered.push_back(self.now());
        self.sleep(1h);
      });
    }
  };
  for (int run = 0; run < 2; ++run) {
    EXPECT_EQ(complaint_of(run_app(main, "at 1s crash app for 1s")), "");
    EXPECT_THAT(std::exchange(entered, {}), ::testing::ElementsAre(Time(0s), Time(2s)));
    EXPECT_EQ(alive.use_count(), 1);
  }
  EXPECT_TRUE(std::unique_lock(mutex, std::try_to_lock).owns_lock());
}

TEST(Crashes, UnwindWaitersAndReleaseWhatWasHeld) {
  expect_clean_crash<std::mutex>();
  expect_clean_crash<std::recursive_mutex>();
  expect_clean_crash<std::shared_mutex>();
}

}  // namespace
}  // namespace derail::test
