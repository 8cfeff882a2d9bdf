#include <derail/assert.hpp>
#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/isolation/internal/child.hpp>
#include <derail/sim/isolation/internal/shared_log.hpp>
#include <derail/sim/isolation/internal/usage.hpp>
#include <derail/sim/sim.hpp>

#include <gmock/gmock.h>
#include <poll.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

namespace derail::test {
namespace {

using ::testing::Each;
using ::testing::Not;
using ::testing::StartsWith;
using ::testing::Truly;

TEST(Children, HandOverMessagesAndBadInput) {
  Child child([](const Channel& parent) {
    parent.send(*parent.receive() + "!");
    throw InputError("no such thing");
  });
  const std::string large(1 << 20, 'x');
  child.channel().send(large);
  EXPECT_TRUE(child.channel().receive() == large + "!");
  EXPECT_THAT([&] { child.wait(); }, ::testing::ThrowsMessage<InputError>("no such thing"));
}

TEST(Children, ALongRunThatKeepsSteppingIsNoHang) {
  Child child([](const Channel&) {
    const Watchdog watchdog({.hang = 200ms});
    const auto slow = [](World& world) {
      world.add_node("slow", [](Node& self) {
        for (int step = 0; step < 100; ++step, self.sleep(1ms)) self.note("works");
      });
    };
    simulate(slow, {}, Plan{}, {.on_step = [](const Step&) { poll(nullptr, 0, 5); }});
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

TEST(Children, ASharedLogDoesNotCountAgainstTheMemoryLimit) {
  detail::SharedLog<std::string> log;
  Child child([&](const Channel&) {
    const Watchdog watchdog({.memory = 32 << 20});
    const std::string entry(1 << 20, 'x');
    for (int i = 0; i < 64; ++i) log.add(entry);
  });
  EXPECT_EQ(child.wait().kind, Ending::Kind::returned);
  EXPECT_GT(log.bytes_used(), 64U << 20);
}

// Gives the ids of two sleepers that a child has started, of which one has left its session.
std::array<pid_t, 2> start_sleepers() {
  std::array<pid_t, 2> ids{};
  for (pid_t& id : ids) {
    id = fork();
    if (id != 0) continue;
    if (&id == &ids[1]) setsid();
    sleep(600);
    _exit(0);
  }
  return ids;
}

bool is_gone(pid_t process) { return kill(process, 0) != 0; }

TEST(Children, LeaveNoProcessWhenTheyAbort) {
  const Shared<std::array<pid_t, 2>> sleepers;
  Child child([&](const Channel&) {
    *sleepers = start_sleepers();
    std::abort();
  });
  EXPECT_FALSE(child.channel().receive());
  EXPECT_THAT(child.wait().failure.value().violation.cause, StartsWith("abort"));
  EXPECT_THAT(*sleepers, Each(Truly(is_gone)));
}

TEST(Children, LeaveNoProcessWhenTheyAreDropped) {
  const Shared<std::array<pid_t, 2>> sleepers;
  {
    const Child child([&](const Channel& parent) {
      *sleepers = start_sleepers();
      parent.send("started");
      while (true) pause();
    });
    ASSERT_TRUE(child.channel().receive());
    EXPECT_THAT(*sleepers, Each(Not(Truly(is_gone))));
  }
  EXPECT_THAT(*sleepers, Each(Truly(is_gone)));
}

// The owner is no Child, so that nothing but the guardian below it can clean up.
TEST(Children, LeaveNoProcessWhenTheirParentsGroupIsKilled) {
  auto [near_end, far_end] = detail::socket_pair();
  const Channel to_owner(std::move(near_end));
  const pid_t owner = fork();
  if (owner == 0) {
    setpgid(0, 0);
    const Channel to_test(std::move(far_end));
    Child([&](const Channel&) {
      start_sleepers();
      to_test.send("started");
      while (true) pause();
    }).wait();
    _exit(0);
  }
  far_end.close();
  ASSERT_TRUE(to_owner.receive());
  kill(-owner, SIGKILL);
  waitpid(owner, nullptr, 0);
  // The sleepers share the channel, so it closes only once they have gone.
  EXPECT_TRUE(to_owner.ready(1min));
}

TEST(Children, AreKilledWithTheirGuardian) {
  Child child([](const Channel& parent) {
    parent.send(std::to_string(getppid()));
    while (true) pause();
  });
  kill(std::stoi(child.channel().receive().value()), SIGKILL);
  EXPECT_FALSE(child.channel().receive());
  EXPECT_EQ(child.wait().kind, Ending::Kind::killed);
}

TEST(Children, AreNotInterruptedByTheirWatchdog) {
  Child child([](const Channel& parent) {
    const Watchdog watchdog({});
    parent.send(std::to_string(poll(nullptr, 0, 100)));
  });
  EXPECT_EQ(child.channel().receive(), "0");
}

TEST(Children, ThatBlockEverySignalAreStillEnded) {
  Child child([](const Channel&) {
    const Watchdog watchdog({.hang = 20ms});
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, nullptr);
    while (true) pause();
  });
  EXPECT_EQ(child.wait().failure.value().law, no_hang_law);
}

TEST(Children, ThatCloseTheirChannelSaySo) {
  Child child([](const Channel& parent) {
    closefrom(3);
    parent.send("lost");
  });
  EXPECT_FALSE(child.channel().receive());
  EXPECT_EQ(child.wait().failure.value().violation.cause, "closed descriptors");
}

TEST(Children, TellDerailsOwnFailureFromAnExitWithTheSameStatus) {
  Child broken([](const Channel&) { DERAIL_ASSERT(getpid() == 0); });
  EXPECT_THAT([&] { broken.wait(); },
              ::testing::ThrowsMessage<std::runtime_error>(
                  StartsWith("derail has a bug: this does not hold: getpid() == 0 (")));
  Child exited([](const Channel&) { _exit(detail::broken_invariant_status); });
  EXPECT_EQ(exited.wait().failure.value().violation.cause, "exit");
}

}  // namespace
}  // namespace derail::test
