// derail's own thread traps the time-stamp counter while it runs programs. No other code may
// notice.

#include "sim/program/guest_runs.hpp"

#include <dlfcn.h>
#include <gtest/gtest.h>
#include <sys/prctl.h>

#include <csignal>
#include <cstdlib>
#include <functional>
#include <thread>

namespace derail::guests {
namespace {

bool traps_counter() {
  int mode = 0;
  prctl(PR_GET_TSC, &mode, 0, 0, 0);
  return mode == PR_TSC_SIGSEGV;
}

/// Calls `act` outside any node, just after a program has run.
void after_a_program(const std::function<void()>& act) {
  bool has_acted = false;
  const auto setup = [](World& world) { world.add_program("p", as_check(shell("echo ready"))); };
  const auto on_step = [&](const Step& step) {
    if (step.kind != StepKind::note) return;
    act();
    has_acted = true;
  };
  EXPECT_FALSE(simulate(setup, {}, DecisionList(), {.on_step = on_step}).failure);
  EXPECT_TRUE(has_acted);
}

class CounterTrap : public ::testing::Test {
 protected:
  void SetUp() override {
    if (dlsym(RTLD_DEFAULT, "__sanitizer_set_report_path") != nullptr) {
      GTEST_SKIP() << "a sanitized thread never has the trap";
    }
  }
};

TEST_F(CounterTrap, LastsOnlyAsLongAsTheRun) {
  after_a_program([] { EXPECT_TRUE(traps_counter()); });
  EXPECT_FALSE(traps_counter());
}

TEST_F(CounterTrap, LetsTheCounterBeRead) {
  const auto before = __builtin_ia32_rdtsc();
  after_a_program([&] { EXPECT_GT(__builtin_ia32_rdtsc(), before); });
}

TEST_F(CounterTrap, LetsAClockBeReadWithAllSignalsBlocked) {
  const auto before = std::chrono::steady_clock::now();
  after_a_program([&] {
    sigset_t all, outer;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &outer);
    EXPECT_GT(std::chrono::steady_clock::now(), before);
    pthread_sigmask(SIG_SETMASK, &outer, nullptr);
  });
}

TEST_F(CounterTrap, IsNotInherited) {
  after_a_program([] { std::thread([] { EXPECT_FALSE(traps_counter()); }).join(); });
  // The dynamic loader reads the counter.
  after_a_program([] { EXPECT_EQ(std::system("true"), 0); });  // NOLINT(bugprone-command-processor)
}

TEST_F(CounterTrap, HidesNoRealFault) {
  const auto halt = [] { asm volatile("hlt"); };
  EXPECT_EXIT(after_a_program(halt), ::testing::KilledBySignal(SIGSEGV), "");
  EXPECT_EXIT(after_a_program([] { raise(SIGSEGV); }), ::testing::KilledBySignal(SIGSEGV), "");
}

}  // namespace
}  // namespace derail::guests
