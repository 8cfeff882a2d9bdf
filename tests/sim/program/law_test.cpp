#include <derail/sim/engine/input_error.hpp>

#include "guest_runs.hpp"

#include <gmock/gmock.h>

namespace derail::guests {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

TEST(ProgramLaws, ACrashNamesItsFunctionAndLine) {
  for (const char* const behaviour : {"segv", "segv-in-thread"}) {
    const GuestRun run = run_of(guest(behaviour));
    ASSERT_EQ(run.outcome(), "no program crashes: SIGSEGV in p: write_to_null");
    EXPECT_THAT(run.failure->backtrace.front(), HasSubstr("main.cpp:"));
  }
}

TEST(ProgramLaws, EachSignalOfACrashBreaksTheLawInAnyProcess) {
  for (const std::string name : {"SEGV", "BUS", "ILL", "FPE", "ABRT"}) {
    EXPECT_THAT(run_of(shell("sh -c 'kill -" + name + " $$'; sleep 99")).outcome(),
                HasSubstr("no program crashes: SIG" + name));
  }
  EXPECT_EQ(run_of(shell("sh -c 'kill -TERM $$'; sleep 99")).outcome(), "held");
}

TEST(ProgramLaws, AnAbortShowsItsLastWordsThoughTheyEndNoLine) {
  const GuestRun run = run_of(guest("abort"));
  ASSERT_EQ(run.outcome(), "no program crashes: SIGABRT in p: give_up");
  EXPECT_THAT(run.failure->violation.actual, HasSubstr("It printed: giving up"));
}

TEST(ProgramLaws, AnAbortAfterADiskErrorOnlyRestartsTheProgram) {
  const Decision refusal{"disk/p/p/sync log/fault", 0, {.what = "refused"}};
  const GuestRun run = run_of(guest("abort-if-disk-fails"), {}, {{refusal}});
  EXPECT_THAT(run.unused, IsEmpty());
  EXPECT_EQ(run.outcome(), "held");
  EXPECT_THAT(run.texts_of(StepKind::crash), ElementsAre(HasSubstr("dies of SIGABRT")));
}

TEST(ProgramLaws, ASanitizersReportBreaksTheLawThoughTheProgramGoesOn) {
  EXPECT_THAT(
      run_of(shell("echo 'a.c:3:7: runtime error: signed overflow' >&2; sleep 99")).outcome(),
      HasSubstr("no program crashes: undefined behaviour in p"));
}

TEST(ProgramLaws, AnEndlessLoopIsAHang) {
  const GuestRun run = run_of(guest("spin"));
  ASSERT_EQ(run.outcome(), "no program hangs: hang in p");
  EXPECT_THAT(run.failure->backtrace.front(), HasSubstr("spin"));
}

TEST(ProgramLaws, AnEndlessLoopOfCallsUsesUpTheStepsAndIsNamed) {
  const GuestRun run = run_of(guest("miss-the-end"), {{"steps", "500"}});
  ASSERT_EQ(run.outcome(), "the run ends within its step budget: too many steps");
  EXPECT_THAT(run.failure->violation.actual, HasSubstr("in miss_the_end_of_input"));
}

TEST(ProgramLaws, RunawayMemoryHitsALimit) {
  EXPECT_EQ(run_of(guest("eat")).outcome(),
            "programs stay within their limits: runaway memory in p");
}

TEST(ProgramLaws, RunawayOutputHitsALimitAndFillsNoTrace) {
  const GuestRun run = run_of(guest("flood"));
  EXPECT_EQ(run.outcome(), "programs stay within their limits: runaway output in p");
  EXPECT_THAT(run.notes().back(), HasSubstr("the rest is left out"));
}

TEST(ProgramLaws, AProgramThatACrashHasBrokenDoesNotStayUp) {
  const GuestRun run =
      run_of(shell("mkdir lock || exit 3; sleep 999"), {{"script", "at 500ms crash p"}});
  ASSERT_EQ(run.outcome(), "programs stay up once healed: p exits with status 3");
  EXPECT_THAT(run.failure->violation.actual, HasSubstr("File exists"));
}

TEST(ProgramLaws, AProgramThatAlwaysDiesAfterAWhileDoesNotStayUp) {
  EXPECT_EQ(run_of(shell("sleep 2; exit 1")).outcome(),
            "programs stay up once healed: p exits with status 1");
}

TEST(ProgramLaws, OneExitIsAWayToRecover) {
  const GuestRun run = run_of(shell("test -e seen && sleep 999; : > seen; sleep 2; exit 1"));
  EXPECT_EQ(run.outcome(), "held");
  EXPECT_THAT(run.texts_of(StepKind::crash), ElementsAre(HasSubstr("exits with status 1")));
}

TEST(ProgramLaws, AScriptThatSucceedsOnceHealedHasFinished) {
  const GuestRun run = run_of(shell("sleep 0.7; echo done"));
  EXPECT_EQ(run.outcome(), "held");
  EXPECT_THAT(run.notes(), ElementsAre("done", "done"));
}

TEST(ProgramLaws, ACheckRunsOnceAfterHealing) {
  const GuestRun run = run_of(as_check(shell("echo checked")));
  EXPECT_EQ(run.outcome(), "held");
  ASSERT_THAT(run.notes(), ElementsAre("checked"));
  EXPECT_GE(std::ranges::find(run.steps, "checked", &Step::text)->time, Time(1s));
}

TEST(ProgramLaws, ACheckMustSucceedInTime) {
  EXPECT_EQ(run_of(as_check(shell("exit 7"))).outcome(),
            "every check passes: p exits with status 7");
  EXPECT_EQ(run_of(as_check(shell("sleep 31"))).outcome(), "every check passes: p does not finish");
  EXPECT_EQ(run_of(as_check(shell("sleep 29"))).outcome(), "held");
}

TEST(ProgramLaws, ACallThatDerailLacksIsNamedWithTheFailure) {
  const GuestRun run = run_of(as_check(guest("io_uring")));
  ASSERT_TRUE(run.failure);
  EXPECT_THAT(run.failure->missing_calls, ElementsAre("io_uring_setup"));
}

GuestRun run_asserting(const std::vector<std::string>& assertions) {
  std::string line;
  for (const std::string& fields : assertions) {
    line += "echo '{\"antithesis_assert\":{" + fields + "}}' >> $ANTITHESIS_SDK_LOCAL_OUTPUT;";
  }
  return run_of(as_check(shell(line)));
}

std::string fields_of(const char* message, const char* type, bool condition, bool hit,
                      bool must_hit) {
  return fmt::format(R"("message":"{}","assert_type":"{}","condition":{},"hit":{},"must_hit":{})",
                     message, type, condition, hit, must_hit);
}

TEST(ProgramAssertions, AFalseAlwaysBreaksALawOfItsName) {
  const GuestRun run =
      run_asserting({fields_of("sums", "always", true, true, true),
                     fields_of("sums", "always", false, true, true) + R"(,"details":{"sum":-1})"});
  ASSERT_EQ(run.outcome(), "sums: an assertion is false");
  EXPECT_THAT(run.failure->violation.actual, HasSubstr(R"({"sum":-1})"));
}

TEST(ProgramAssertions, ReachingTheUnreachableBreaksALaw) {
  EXPECT_EQ(run_asserting({fields_of("odd", "reachability", false, true, false)}).outcome(),
            "odd: unreachable code is reached");
}

TEST(ProgramAssertions, TheOthersAreProbesOrOnlyDeclare) {
  const GuestRun run = run_asserting({fields_of("law", "always", false, false, false),
                                      fields_of("never", "reachability", false, false, false),
                                      fields_of("declared", "sometimes", true, false, true),
                                      fields_of("false", "sometimes", false, true, true),
                                      fields_of("true", "sometimes", true, true, true),
                                      fields_of("place", "reachability", true, true, true)});
  EXPECT_EQ(run.outcome(), "held");
  std::vector<std::string> probes;
  probes.reserve(run.probes.size());
  for (const auto& [name, reached] : run.probes) probes.push_back(name + (reached ? "+" : "-"));
  EXPECT_THAT(probes, ElementsAre("declared-", "false-", "true+", "place+"));
}

TEST(ProgramAssertions, OneThatCannotBeReadNeverPasses) {
  EXPECT_THAT([] { run_asserting({R"("message":"m","assert_type":"always","condition":0)"}); },
              ::testing::ThrowsMessage<InputError>(
                  AllOf(HasSubstr("p wrote an assertion"), HasSubstr(R"("condition":0)"))));
}

}  // namespace
}  // namespace derail::guests
