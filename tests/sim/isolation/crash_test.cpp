#undef NDEBUG
#include <derail/sim/backtrace/internal/function_name.hpp>
#include <derail/sim/isolation/internal/child.hpp>
#include <derail/sim/sim.hpp>

#include <gmock/gmock.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cassert>
#include <cstdio>
#include <iostream>

// The functions that crash are outside derail's namespace, as a user's are.
namespace ledger {

[[gnu::noinline]] void check(int balance) {
  assert(balance != 1 && "first");
  assert(balance != 7 && "second");
}

[[gnu::noinline]] void check_again(int balance) { assert(balance != 1 && "first"); }

[[gnu::noinline]] void give_up() { std::abort(); }

[[gnu::noinline]] void complain(int balance) {
  std::fprintf(stderr, "/src/ledger.cpp:%d: %d at %p is too low\n", balance, -balance,
               static_cast<void*>(&balance));
  std::abort();
}

[[gnu::noinline]] void complain_by_stream(int balance) {
  std::cerr << "the balance is " << balance << '\n';
  std::abort();
}

[[gnu::noinline]] void end_on_exception(int balance) {
  try {
    throw std::range_error("a balance of " + std::to_string(balance));
  } catch (...) {
    std::terminate();
  }
}

[[gnu::noinline]] void expect(int balance) {
  EXPECT_EQ(balance / 10, 0) << "at " << balance;
  EXPECT_LT(balance, 5);
  EXPECT_TRUE(balance < 3);
}

[[gnu::noinline]] void spin() {
  for (volatile bool again = true; again;) {
  }
}

[[gnu::noinline]] void write_to(volatile int* place) { *place = 1; }

template <std::size_t Size>
[[gnu::noinline]] void large_frame() {
  [[maybe_unused]] volatile char buffer[Size];
  for (int i = 0; i < 4096; ++i) buffer[i] = 'x';
}

[[gnu::noinline]] int recurse(int depth) { return depth < 0 ? 0 : recurse(depth + 1) + depth % 2; }

}  // namespace ledger

namespace derail::test {
namespace {

using ::testing::HasSubstr;

enum class In { task, timer };

// Runs `code` in the node "hog", while two other nodes sleep.
Failure failure_of(const std::function<void()>& code, In place = In::task, Duration hang = 1min) {
  const auto setup = [&](World& world) {
    const auto sleeper = [](Node& self) { self.sleep(10ms); };
    world.add_node("before", sleeper);
    world.add_node("hog", [&](Node& self) {
      std::fputs("an earlier step logs this\n", stderr);
      if (place == In::timer) self.after("timer", 1ms, code);
      self.sleep(place == In::timer ? 2ms : 1ms);
      code();
    });
    world.add_node("after", sleeper);
  };
  Child child([&](const Channel&) {
    GTEST_FLAG_SET(break_on_failure, true);
    const Watchdog watchdog({.hang = hang});
    simulate(setup, {{"faults", "off"}}, Plan{});
  });
  return child.wait().failure.value();
}

std::string cause_of(void (*code)(int), int balance) {
  return failure_of([=] { code(balance); }).violation.cause;
}

TEST(Causes, OfAssertionsNameTheFunctionAndTheCondition) {
  EXPECT_EQ(cause_of(ledger::check, 1),
            "abort in ledger::check: assert(balance != 1 && \"first\")");
  EXPECT_EQ(cause_of(ledger::check, 7),
            "abort in ledger::check: assert(balance != 7 && \"second\")");
  EXPECT_EQ(cause_of(ledger::check_again, 1),
            "abort in ledger::check_again: assert(balance != 1 && \"first\")");
}

TEST(Causes, OfAbortsHoldTheStepsMessageWithoutItsValues) {
  EXPECT_EQ(failure_of(ledger::give_up).violation.cause, "abort in ledger::give_up");
  for (const int balance : {0, 31}) {
    EXPECT_EQ(cause_of(ledger::complain, balance),
              "abort in ledger::complain: ledger.cpp:#: # at # is too low");
  }
  EXPECT_EQ(cause_of(ledger::complain_by_stream, 5),
            "abort in ledger::complain_by_stream: the balance is #");
}

TEST(Causes, OfTerminateNameTheException) {
  EXPECT_EQ(
      cause_of(ledger::end_on_exception, 3),
      "abort in ledger::end_on_exception: std::terminate after std::range_error: a balance of #");
}

TEST(Causes, OfGoogleTestsChecksNameTheCheck) {
  const std::string start = "trap in ledger::expect: GoogleTest's check of ";
  EXPECT_EQ(cause_of(ledger::expect, 10), start + "balance / 10 == 0");
  EXPECT_EQ(cause_of(ledger::expect, 25), start + "balance / 10 == 0");
  EXPECT_EQ(cause_of(ledger::expect, 6), start + "(balance) < (5)");
  EXPECT_EQ(cause_of(ledger::expect, 4), start + "balance < 3, Expected: true");
}

TEST(Causes, OfCrashesAreNamedByTheirStart) {
  const std::string cause = "abort in ledger::check: assert(ok)";
  EXPECT_TRUE(names_cause("Abort", no_crash_law, cause));
  EXPECT_TRUE(names_cause("abort in ledger::check", no_crash_law, cause));
  EXPECT_TRUE(names_cause("segmentation fault", no_crash_law, stack_overflow_cause));
  EXPECT_FALSE(names_cause("abort in ledger", no_crash_law, cause));
  EXPECT_FALSE(names_cause("abort in ledger::check: assert(o", no_crash_law, cause));
  EXPECT_FALSE(names_cause("abort", "a user's law", cause));
}

TEST(FunctionNames, AreTheSameFromBothCompilers) {
  for (const char* signature : {
           "shop::Till<T>::add(int)::<lambda(derail::Node&)> [with T = int]",
           "auto shop::(anonymous namespace)::Till<int>::add(int)::(anonymous class)::operator()()",
           "const std::map<int, int>& shop::{anonymous}::Till<T>::add(int) const",
           "_ZNSt17_Function_handlerIFvvEZN6derail5World8add_nodeIZN4shop4Till3addEiE3$_0JEQsr3std",
           "shop::Till<int>::add[abi:cxx11](int) [clone .cold]",
           // NOLINTNEXTLINE(bugprone-suspicious-missing-comma): it is one long symbol
           "std::_Function_handler<void (derail::Node&), shop::Till<int>::add(int, "
           "char)::{lambda(derail::Node&)#1}>::_M_invoke(std::_Any_data const&, derail::Node&)",
           "void std::__invoke_impl<void, shop::Till<int>::add(int)::$_0&>(std::__invoke_other)",
       }) {
    EXPECT_EQ(detail::short_function_name(signature), "shop::Till::add") << signature;
  }
  EXPECT_EQ(detail::short_function_name("bool Key::operator<(const Key&)"), "Key::operator<");
  EXPECT_EQ(detail::short_function_name("Key::operator()(int)"), "Key::operator()");
}

TEST(Backtraces, SayWhereARunHangsCrashesOrExits) {
  const auto expect_place = [](const Failure& failure, const char* cause, const char* place) {
    EXPECT_EQ(failure.violation.cause, cause);
    EXPECT_THAT(failure.violation.actual, HasSubstr(place));
    EXPECT_THAT(failure.backtrace, ::testing::Contains(HasSubstr("derail::test::failure_of")));
    EXPECT_EQ(failure.node, "hog");
    EXPECT_EQ(failure.time, Time(1ms));
  };
  expect_place(failure_of(ledger::spin, In::task, 300ms), "hang", ", in ledger::spin");
  expect_place(failure_of([] {
                 ledger::write_to(static_cast<int*>(
                     mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)));
               }),
               "segmentation fault", ", in ledger::write_to");
  expect_place(failure_of([] { std::exit(0); }), "exit", "status 0, in derail::test::Backtraces");
}

TEST(StackOverflows, HaveOneCauseAndBlameTheirOwnNode) {
  const std::vector<std::function<void()>> hogs{
      ledger::large_frame<(1 << 20) + (32 << 10)>, ledger::large_frame<(3 << 20)>,
      ledger::large_frame<(100 << 20)>, [] { ledger::recurse(0); }};
  for (const auto& hog : hogs) {
    const Failure failure = failure_of(hog);
    EXPECT_EQ(failure.violation.cause, stack_overflow_cause);
    EXPECT_THAT(failure.violation.actual, HasSubstr(", on the node hog"));
  }
  const Failure in_timer = failure_of(hogs.back(), In::timer);
  EXPECT_EQ(in_timer.violation.cause, stack_overflow_cause);
  EXPECT_THAT(in_timer.violation.actual, HasSubstr(", in ledger::recurse"));
}

}  // namespace
}  // namespace derail::test
