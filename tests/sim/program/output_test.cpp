#include <derail/sim/program/internal/output.hpp>

#include "guest_runs.hpp"

#include <gmock/gmock.h>

namespace derail::guests {
namespace {

TEST(ProgramOutput, BecomesANoteForEachLine) {
  const GuestRun run =
      run_of(as_check(shell(R"(printf 'one\r\nt'; echo err >&2; printf 'wo\nlast')")));
  EXPECT_THAT(run.notes(), ::testing::ElementsAre("one", "err", "two", "last"));
}

TEST(ProgramOutput, IsPartOfTheDigest) {
  EXPECT_EQ(run_of(as_check(shell("echo a"))).digest, run_of(as_check(shell("echo a"))).digest);
  EXPECT_NE(run_of(as_check(shell("echo a"))).digest, run_of(as_check(shell("echo b"))).digest);
}

TEST(ProgramOutput, LosesItsTimeStampInAStory) {
  using detail::after_time_stamp;
  EXPECT_EQ(after_time_stamp("100:M 01 Jan 2025 00:00:27.007 * Ready"), "* Ready");
  EXPECT_EQ(after_time_stamp("[2025-01-01 00:00:27,007] INFO up"), "INFO up");
  EXPECT_EQ(after_time_stamp(R"({"level":"info","ts":"2025-01-01T00:00:01Z","msg":"up"})"),
            R"("msg":"up"})");
  for (const char* const line : {"the lease ends at 00:00:27 today", "00:00:27", "no time", ""}) {
    EXPECT_EQ(after_time_stamp(line), line);
  }
}

TEST(ProgramOutput, LinesOfOneKindDifferOnlyInTheirNumbers) {
  using detail::kind_of_line;
  const std::uint64_t elected = kind_of_line("Jan 1 00:00:27 8e9e05c5 became leader at term 2");
  EXPECT_EQ(kind_of_line("Jan 2 00:01:03 91bc3c39 became leader at term 17"), elected);
  EXPECT_NE(kind_of_line("Jan 1 00:00:27 8e9e05c5 became follower at term 2"), elected);
}

TEST(ProgramOutput, TellsASanitizersReportFromOtherLines) {
  using detail::sanitizer_finding;
  EXPECT_EQ(sanitizer_finding("SUMMARY: AddressSanitizer: heap-use-after-free a.c:7 in f"),
            "heap-use-after-free");
  EXPECT_EQ(sanitizer_finding("SUMMARY: ThreadSanitizer: data race (/a.out+0x12) in f"),
            "data race");
  EXPECT_EQ(sanitizer_finding("SUMMARY: AddressSanitizer: 8 byte(s) leaked in 1 allocation(s)."),
            "a memory leak");
  EXPECT_EQ(sanitizer_finding("WARNING: DATA RACE"), "data race");
  EXPECT_EQ(sanitizer_finding("panic: runtime error: index out of range"), "");
  EXPECT_EQ(sanitizer_finding("2000/01/01 10:00:00: runtime error: retrying"), "");
  EXPECT_EQ(sanitizer_finding("SUMMARY: all is well"), "");
}

}  // namespace
}  // namespace derail::guests
