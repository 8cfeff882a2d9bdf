#include "sim/libc/runs.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include <fstream>
#include <map>
#include <random>
#include <set>
#include <thread>

namespace derail::test {
namespace {

using std::chrono::steady_clock;
using std::chrono::system_clock;

TEST(Clocks, ShowSimulatedTime) {
  in_app([](Node& self) {
    const auto start = steady_clock::now();
    const std::clock_t used = std::clock();
    self.sleep(20s + 5us);
    EXPECT_EQ(steady_clock::now() - start, 20s + 5us);
    EXPECT_EQ(std::clock() - used, 20'000'005);
    EXPECT_EQ(system_clock::now().time_since_epoch(), self.clock().time_since_epoch());
    EXPECT_EQ(std::time(nullptr), 3620);
    timeval reading{};
    gettimeofday(&reading, nullptr);
    EXPECT_EQ(std::pair(reading.tv_sec, reading.tv_usec), std::pair(3620L, 5L));
    timespec raw{};
    syscall(SYS_clock_gettime, CLOCK_REALTIME, &raw);
    EXPECT_EQ(raw.tv_sec, 3620);
  });
}

TEST(Clocks, OnlyTheWallClockJumpsAndNoSleepEndsEarly) {
  int jumps = 0;
  const auto setup = [&](World& world) {
    world.without({Fault::crash, Fault::pause});
    world.add_node("app", [&](Node& self) {
      while (!self.healed()) {
        const auto steady = steady_clock::now();
        const auto wall = system_clock::now();
        std::this_thread::sleep_for(100ms);
        const Duration passed = steady_clock::now() - steady;
        EXPECT_TRUE(passed >= 100ms && passed < 101ms) << to_string(passed);
        EXPECT_EQ(system_clock::now().time_since_epoch(), self.clock().time_since_epoch());
        jumps += system_clock::now() - wall != passed ? 1 : 0;
      }
    });
  };
  Plan plan;
  plan.rates[Fault::clock] = times(3);
  for (plan.seed = 0; plan.seed < 10; ++plan.seed) simulate(setup, {{"duration", "2s"}}, plan);
  EXPECT_GT(jumps, 0);
}

TEST(Clocks, AreRealOutsideNodes) {
  const auto is_real = [] { return system_clock::now().time_since_epoch() > 24h * 365; };
  std::map<std::string, bool> seen;
  const auto setup = [&](World& world) {
    seen["set-up"] = is_real();
    world.allow(Escape::thread);
    world.always("a law", [&] { return seen["law"] = is_real(); });
    world.add_node("app", [&](Node& self) {
      std::thread([&] { seen["thread"] = is_real(); }).join();
      self.note("is seen");
      seen["node"] = !is_real();
    });
  };
  const auto observe = [&](const Step& step) { seen[step.text] = is_real(); };
  simulate(setup, {}, Plan{}, {.on_step = observe});
  for (const char* who : {"set-up", "law", "thread", "is seen", "node"})
    EXPECT_TRUE(seen[who]) << who;
}

TEST(Sleeps, BlockOnlyTheirTask) {
  in_app([](Node& self) {
    const timespec second{1, 0};
    const std::vector<std::function<void()>> sleeps{
        [] { std::this_thread::sleep_for(1s); },
        [] { std::this_thread::sleep_until(system_clock::now() + 1s); },
        [] { usleep(1'000'000); },
        [] { sleep(1); },
        [] { poll(nullptr, 0, 1000); },
        [&] { clock_nanosleep(CLOCK_MONOTONIC, 0, &second, nullptr); },
        [&] { syscall(SYS_nanosleep, &second, nullptr); }};
    std::vector<Time> woke;
    for (const auto& sleeper : sleeps) {
      self.spawn("sleeper", [&] {
        sleeper();
        woke.push_back(self.now());
      });
    }
    self.sleep(2s);
    EXPECT_EQ(woke, std::vector(sleeps.size(), Time(1s)));
  });
}

TEST(Sleeps, NeverReturnToATaskThatHasCrashed) {
  bool went_on = false;
  const auto sleeper = [&](Node& self) {
    if (self.restarts() > 0) return;
    try {
      std::this_thread::sleep_for(1s);
      went_on = true;
    } catch (...) {
      throw;
    }
  };
  EXPECT_EQ(complaint_of(run_app(sleeper, "at 5ms crash app")), "");
  EXPECT_FALSE(went_on);
}

TEST(Sleeps, InAHandlerOnlyMoveItsClocks) {
  in_app([](Node& self) {
    const auto start = steady_clock::now();
    self.after("nap", 1s, [&] {
      std::this_thread::sleep_until(start + 3s);
      EXPECT_EQ(steady_clock::now() - start, 3s);
      EXPECT_EQ(self.now(), Time(1s));
    });
    self.sleep(5s);
    EXPECT_EQ(steady_clock::now() - start, 5s);
  });
}

TEST(Sleeps, ALoopThatYieldsLetsTimePass) {
  in_app([](Node& self) {
    bool done = false;
    self.after("finish", 50ms, [&] { done = true; });
    while (!done) std::this_thread::yield();
    EXPECT_LE(self.now(), Time(51ms));
  });
}

TEST(Errno, IsTheTasksOwn) {
  int checked = 0;
  const auto setup = [&](World& world) {
    world.always("a law that sets it", [] { return (errno = EIO) != 0; });
    for (const int mine : {EAGAIN, ENOENT}) {
      world.add_node(std::to_string(mine), [&, mine](Node& self) {
        errno = mine;
        self.note("is observed");
        for (const Duration nap : {1ms, 1ms * mine, 1ms}) self.sleep(nap);
        checked += errno == mine ? 1 : 0;
      });
    }
  };
  simulate(setup, {}, Plan{}, {.on_step = [](const Step&) { errno = EPERM; }});
  EXPECT_EQ(checked, 2);
}

// Gives one number from each source.
std::vector<std::uint64_t> draw_entropy() {
  // NOLINTNEXTLINE(cert-msc50-cpp): it is under test
  std::vector<std::uint64_t> drawn{std::random_device()(), arc4random(), std::uint64_t(std::rand()),
                                   std::uint64_t(random()), std::uint64_t(lrand48())};
  constexpr std::size_t size = sizeof(std::uint64_t);
  EXPECT_EQ(getrandom(&drawn.emplace_back(), size, 0), size);
  EXPECT_EQ(getentropy(&drawn.emplace_back(), size), 0);
  syscall(SYS_getrandom, &drawn.emplace_back(), size, 0);
  const int device = open("/dev/urandom", O_RDONLY);
  EXPECT_EQ(read(device, &drawn.emplace_back(), size), size);
  close(device);
  std::FILE* const stream = std::fopen("/dev/random", "rb");
  EXPECT_EQ(std::fread(&drawn.emplace_back(), size, 1, stream), 1U);
  std::fclose(stream);
  std::ifstream("/dev/urandom").read(reinterpret_cast<char*>(&drawn.emplace_back()), size);
  return drawn;
}

TEST(Entropy, RepeatsInAReplayAndDiffersOtherwise) {
  std::vector<std::uint64_t> drawn;
  const auto setup = [&](World& world) {
    drawn.clear();
    for (const char* name : {"a", "b"}) {
      world.add_node(name, [&](Node& self) {
        for (const std::uint64_t number : draw_entropy()) drawn.push_back(number);
        if (self.restarts() == 0) self.restart(1ms);
      });
    }
  };
  DecisionList recorded;
  simulate(setup, {}, Plan{.seed = 1},
           {.on_decision = [&](const Decision& taken) { recorded.decisions.push_back(taken); }});
  const std::vector<std::uint64_t> first = drawn;
  simulate(setup, {}, recorded);
  EXPECT_EQ(drawn, first);

  std::set<std::uint64_t> distinct(first.begin(), first.end());
  simulate(setup, {}, Plan{.seed = 2});
  distinct.insert(drawn.begin(), drawn.end());
  simulate(setup, {}, DecisionList{});
  distinct.insert(drawn.begin(), drawn.end());
  EXPECT_EQ(distinct.size(), 3 * first.size());
}

TEST(Entropy, ASeededGeneratorGivesGlibcsNumbers) {
  const auto numbers = [] {
    std::srand(42);  // NOLINT(bugprone-random-generator-seed): it is under test
    srand48(42);
    return std::array<long, 2>{std::rand(), lrand48()};  // NOLINT(cert-msc50-cpp)
  };
  const auto real = numbers();
  in_app([&](Node&) { EXPECT_EQ(numbers(), real); });
}

}  // namespace
}  // namespace derail::test
