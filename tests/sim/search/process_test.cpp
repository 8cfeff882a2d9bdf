#include <derail/sim/isolation/internal/child.hpp>
#include <derail/sim/isolation/internal/journal.hpp>
#include <derail/sim/isolation/internal/usage.hpp>

#include "sim/search/worlds.hpp"

#include <gmock/gmock.h>
#include <poll.h>
#include <sched.h>
#include <unistd.h>

#include <csignal>

namespace derail::test {
namespace {

using ::testing::HasSubstr;

TEST(Children, HandOverMessagesAndBadInput) {
  Child child([](const Channel& parent) {
    parent.send(*parent.receive() + "!");
    target("nowhere");
  });
  const std::string large(1 << 20, 'x');
  child.channel().send(large);
  EXPECT_TRUE(child.channel().receive() == large + "!");
  EXPECT_THAT(refusal([&] { child.wait(); }), HasSubstr("no scenario `nowhere`"));
}

TEST(Children, ALongRunThatKeepsSteppingIsNoHang) {
  Child child([](const Channel&) {
    const Watchdog watchdog({.hang = 200ms});
    const auto slow = [](World& world) {
      world.add_node("slow", [](Node& self) {
        for (int step = 0; step < 100; ++step, self.sleep(1ms)) poll(nullptr, 0, 5);
      });
    };
    simulate(slow, {}, Script{});
  });
  EXPECT_EQ(child.wait().kind, Ending::Kind::returned);
}

TEST(Children, WaitingForACoreIsNoHang) {
  Child child([](const Channel&) {
    cpu_set_t one_core;
    CPU_ZERO(&one_core);
    CPU_SET(sched_getcpu(), &one_core);
    sched_setaffinity(0, sizeof one_core, &one_core);
    const auto work_until = [](Duration cpu_time) {
      while (detail::usage_of().cpu < cpu_time) {
      }
    };
    const auto rival = [&](const Channel&) { work_until(1min); };
    const std::array rivals{Child(rival), Child(rival), Child(rival), Child(rival)};
    const Watchdog watchdog({.hang = 150ms});
    work_until(detail::usage_of().cpu + 80ms);
  });
  EXPECT_EQ(child.wait().kind, Ending::Kind::returned);
}

TEST(Children, ALoopThatYieldsIsAHang) {
  Child child([](const Channel&) {
    const Watchdog watchdog({.hang = 50ms});
    while (true) sched_yield();
  });
  EXPECT_EQ(child.wait().failure.value().law, no_hang_law);
}

TEST(Children, DieWithTheirParent) {
  Child parent([](const Channel& test) {
    Child([&](const Channel&) {
      test.send("alive");
      while (true) pause();
    }).wait();
  });
  ASSERT_EQ(parent.channel().receive(), "alive");
  kill(parent.id(), SIGKILL);
  // The channel closes only once the grandchild, which shares it, has gone too.
  EXPECT_FALSE(parent.channel().receive());
  EXPECT_EQ(parent.wait().kind, Ending::Kind::killed);
}

TEST(Children, AJournalDoesNotCountAgainstTheMemoryLimit) {
  detail::Journal<std::string> journal;
  Child child([&](const Channel&) {
    const Watchdog watchdog({.memory = 32 << 20});
    const std::string entry(1 << 20, 'x');
    for (int i = 0; i < 64; ++i) journal.add(entry);
  });
  EXPECT_EQ(child.wait().kind, Ending::Kind::returned);
  EXPECT_GT(journal.bytes_used(), 64U << 20);
}

// Each run of `leaky` leaks 8 MiB.
TEST(Leaks, OfEarlierRunsDoNotEndAHunt) {
  const Hunted hunted = hunt(target("leaky"), {.seeds = 30, .limits = {.memory = 40 << 20}});
  EXPECT_FALSE(hunted.sighting);
  EXPECT_EQ(hunted.runs, 30U);
}

TEST(Leaks, AreNotNondeterminism) {
  for (const std::uint64_t mebibytes : {4, 12, 20, 28}) {
    EXPECT_FALSE(check_determinism(target("leaky"), 3, {}, {.memory = mebibytes << 20}));
  }
}

TEST(Leaks, PastTheLimitFailHoweverShortTheRun) {
  const Hunted hunted = hunt(target("leaky"), {.seeds = 1, .limits = {.memory = 4 << 20}});
  EXPECT_EQ(hunted.sighting.value().failure.law, memory_law);
}

}  // namespace
}  // namespace derail::test
