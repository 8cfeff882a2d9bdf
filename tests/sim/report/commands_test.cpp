// `replay` and `report`, run as a user runs them.

#include <derail/sim/case/case.hpp>
#include <derail/sim/case/internal/atomic_file.hpp>
#include <derail/sim/case/internal/read_file.hpp>
#include <derail/sim/isolation/internal/child.hpp>
#include <derail/sim/report/internal/isolated_run.hpp>
#include <derail/sim/report/internal/measurements.hpp>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>
#include <tuple>

namespace derail {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

struct Output {
  int status = 0;
  std::string out, err;
};

class Command : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(folder.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(folder); }

  [[nodiscard]] std::string path(const std::string& name) const { return folder + "/" + name; }
  [[nodiscard]] std::string read(const std::string& name) const {
    return detail::read_file(path(name), 1 << 26);
  }
  void write(const std::string& name, std::string_view text) const {
    detail::replace_file(path(name), text);
  }

  [[nodiscard]] Output shell(const std::string& line) const {
    // NOLINTNEXTLINE(bugprone-command-processor)
    const int status = std::system(
        fmt::format("cd {} && ulimit -c 0 && {} >out 2>err </dev/null", shell_quoted(folder), line)
            .c_str());
    return {WEXITSTATUS(status), read("out"), read("err")};
  }
  [[nodiscard]] Output derail(const std::string& arguments) const {
    return shell(program + " " + arguments);
  }
  void expect_refusal(const std::string& arguments, const std::string& why) const {
    const Output output = derail(arguments);
    EXPECT_EQ(output.status, 2) << arguments;
    EXPECT_THAT(output.err, HasSubstr(why));
  }

  std::string folder = testing::TempDir() + "derail-report-XXXXXX";
  const std::string program = shell_quoted(REPORT_WORLDS);
};

class Replay : public Command {
 protected:
  void SetUp() override {
    Command::SetUp();
    write_case(path("case.toml"), lost_ack);
  }

  Case lost_ack{.scenario = "counter",
                .bug = "no_dedup",
                .law = "each put counts once",
                .violation = {"put repeated"},
                .decisions = {{"op/client/put", 7, parse_outcome("at 2ms")},
                              {"net/server>client/Ack/drop", 0, parse_outcome("dropped")}}};
};

TEST_F(Replay, TellsTheStoryOfACaseWithoutColourInAPipe) {
  const Output output = derail("replay case.toml");
  EXPECT_EQ(output.status, 1);
  EXPECT_THAT(output.out, AllOf(StartsWith("Law broken: each put counts once\n"),
                                HasSubstr("Ack{7} is lost"), Not(HasSubstr("\x1b"))));
}

TEST_F(Replay, ColoursATerminalUnlessNoColorIsSet) {
  const std::string on_terminal =
      "script -qc " + shell_quoted(program + " replay case.toml") + " log";
  EXPECT_THAT(shell("NO_COLOR= " + on_terminal).out, HasSubstr("\x1b[1;31mLaw broken"));
  EXPECT_THAT(shell("NO_COLOR=1 " + on_terminal).out, StartsWith("Law broken"));
}

TEST_F(Replay, TellsAFixedCaseFromOneThatNoLongerApplies) {
  const Output fixed = derail("replay case.toml --bug none");
  EXPECT_EQ(fixed.status, 0);
  EXPECT_THAT(fixed.out, HasSubstr("holds, and every decision was used"));

  lost_ack.decisions[1].stream = "net/server>client/Reply/drop";
  lost_ack.decisions.push_back({"net/client>server/Put/latency", 0, parse_outcome("-1ms")});
  write_case(path("case.toml"), lost_ack);
  const Output stale = derail("replay case.toml --bug none");
  EXPECT_EQ(stale.status, 4);
  EXPECT_THAT(stale.out,
              AllOf(ContainsRegex("never reached:\n  line [0-9]+: net/server>client/Reply/drop"),
                    ContainsRegex("do not fit:\n.*-1ms\n.*allowed.*a duration from"),
                    Not(HasSubstr("every decision"))));
  EXPECT_THAT(derail("replay case.toml --bug none --json").out,
              AllOf(HasSubstr("\"law\": null"), HasSubstr("\"unused_decisions\": 2")));
  EXPECT_EQ(derail("replay case.toml").status, 4) << "no move may hide the wrong name";
}

TEST_F(Replay, DoesNotTakeATypoForAFix) {
  lost_ack.law = "each put count once";
  write_case(path("case.toml"), lost_ack);
  expect_refusal("replay case.toml --bug none", "case.toml:5: counter has no law");
  EXPECT_EQ(derail("replay case.toml").status, 1);
  expect_refusal("shrink case.toml", "\"each put counts once\"");

  lost_ack.decisions[1].outcome.what = "eaten";
  write_case(path("case.toml"), lost_ack);
  expect_refusal("replay case.toml", "cannot be `eaten`. It can be: delivered, dropped");
}

TEST_F(Replay, SaysSoIfADifferentLawBreaks) {
  const Output output = derail("replay case.toml --bug throws");
  EXPECT_EQ(output.status, 1);
  EXPECT_THAT(output.out, AllOf(HasSubstr("no exception escapes"),
                                HasSubstr("different law broke: the case is about \"each put")));
}

TEST_F(Replay, GivesASeedTheSameDigestHoweverItIsWatched) {
  const Output plain = derail("replay counter --seed 3 --json");
  const Output watched = derail("replay counter --seed 3 --json --trace --html a/b.html");
  EXPECT_THAT(plain.out, ContainsRegex("\"digest\": \"[0-9a-f]{16}\""));
  EXPECT_EQ(watched.out, plain.out);
  EXPECT_THAT(watched.err, HasSubstr("client starts"));
  EXPECT_THAT(read("a/b.html"), StartsWith("<!doctype html>"));
  EXPECT_NE(derail("replay counter --seed 4 --json").out, plain.out);
  EXPECT_NE(derail("replay counter --seed 3 --set duration=9s --json").out, plain.out);
}

TEST_F(Replay, FiltersTheTraceAndWritesItAsJsonLines) {
  EXPECT_THAT(derail("replay case.toml --trace --node Client").out,
              AllOf(HasSubstr("client sends Put{7} to server"), Not(HasSubstr("server sends"))));
  const Output lines = derail("replay case.toml --jsonl - --node ledger");
  EXPECT_THAT(lines.out, testing::MatchesRegex(R"((\{"version":2,[^{]*"kind":"call"[^{]*\}.){2})"));
  EXPECT_THAT(lines.err, HasSubstr("Law broken"));
  expect_refusal("replay case.toml --node sever", "no node or store `sever`. It has: bystander-a");
}

TEST_F(Replay, KeepsTheTraceOfARunThatSegfaults) {
  const Output output = derail("replay segfault --seed 0 --trace --jsonl trace.jsonl");
  EXPECT_EQ(output.status, 1);
  EXPECT_THAT(output.out, HasSubstr("doomed is about to fall"));
  EXPECT_THAT(read("trace.jsonl"), HasSubstr("is about to fall"));
}

TEST_F(Replay, ExplainsACaseThatIsKnownToKillItsProcess) {
  write_case(path("crash.toml"), {.scenario = "segfault",
                                  .law = std::string(no_crash_law),
                                  .violation = {"segmentation fault"}});
  const Output output = derail("replay crash.toml");
  EXPECT_EQ(output.status, 1);
  EXPECT_THAT(output.out, AllOf(HasSubstr("segmentation fault"), HasSubstr("is about to fall"),
                                Not(HasSubstr("different"))));
}

TEST(IsolatedRun, LosesNoStepOfALongRunThatEndsItsProcess) {
  constexpr StepNumber steps = 20'000;
  const auto run = [](const Observers& observers) -> RunResult {
    for (StepNumber number = 1; number <= steps; ++number) observers.on_step({.number = number});
    std::_Exit(1);
  };
  StepNumber in_order = 0;
  const RunResult result =
      trace_isolated(run, [&](const Step& step) { in_order += step.number == in_order + 1; });
  EXPECT_EQ(in_order, steps);
  EXPECT_EQ(result.failure.value().law, no_crash_law);
}

TEST_F(Replay, StopsInGdbJustBeforeTheStep) {
  const Output output = shell(fmt::format(
      "ASAN_OPTIONS=detect_leaks=0 gdb -batch -nx -ex run -ex backtrace -ex 'echo going on\\n' "
      "-ex continue --args {} replay case.toml --trace --break-at 7",
      program));
  EXPECT_THAT(output.err, HasSubstr("Stopped at step 7: client sends Put{7}"));
  EXPECT_THAT(output.out, ContainsRegex("client sends Put.*SIGTRAP.*retrying_client.*going on.*"
                                        "server receives Put.*exited with code 01"));
}

TEST_F(Replay, SaysHowToStartADebuggerAndGoesOnWithoutOne) {
  const Output output = derail("replay case.toml --break-at 700");
  EXPECT_EQ(output.status, 1);
  EXPECT_THAT(output.err, AllOf(ContainsRegex("gdb .* replay case.toml --break-at 700"),
                                HasSubstr("before step 700")));
}

TEST_F(Replay, RefusesWhatItCannotDo) {
  expect_refusal("replay", "takes a case file");
  expect_refusal("replay counter", "needs --seed");
  expect_refusal("replay missing.toml", "missing.toml");
  expect_refusal("replay case.toml --seed 1", "takes no --seed");
  expect_refusal("replay counter --seed 9007199254740992", "2^53");
  expect_refusal("replay all --seed 1", "Replay one");
  expect_refusal("replay case.toml --break-at 0", "from 1");
  expect_refusal("replay case.toml --json --jsonl -", "cannot share");
  expect_refusal("replay case.toml --html case.toml", "would overwrite");
  expect_refusal("replay case.toml --html .", "is a folder");
  EXPECT_EQ(derail("replay case.toml --jsonl /dev/full").status, 3);
}

class Report : public Command {
 protected:
  void write_timing(const std::string& name, std::string_view date, int nanoseconds) const {
    write(name, fmt::format(R"({{"context": {{"date": "{}"}}, "benchmarks": [)"
                            R"({{"name": "a", "cpu_time": {}}}]}})",
                            date, nanoseconds));
  }

  [[nodiscard]] Measurements parse(std::string_view text) const {
    write("in.json", text);
    Measurements measurements;
    measurements.read(path("in.json"));
    return measurements;
  }
};

TEST_F(Report, FailsOnARegressionOnlyIfAsked) {
  write_timing("a.json", "2030-01-02T01:00:00+00:00", 200);
  write_timing("b.json", "2030-01-02T02:00:00+05:00", 100);
  const Output output = derail("report --bench a.json b.json --out index.html");
  EXPECT_EQ(output.status, 0);
  EXPECT_THAT(output.out, HasSubstr("a is 100% slower"));
  EXPECT_EQ(derail("report --bench a.json --bench b.json --out i.html --fail-on-regression").status,
            1);
  EXPECT_EQ(derail("report --bench a.json --out i.html --fail-on-regression").status, 0);
}

TEST_F(Report, SeesASlowdownPastOneSlowRepetition) {
  write_timing("old.json", "2030-01-01", 100);
  // The same five repetitions, first one by one and then only as aggregates.
  for (const std::string entries :
       {R"({"name": "a", "cpu_time": 129}, {"name": "a", "cpu_time": 130},
           {"name": "a", "cpu_time": 400}, {"name": "a", "cpu_time": 130},
           {"name": "a", "cpu_time": 131})",
        R"({"name": "a", "repetitions": 5, "aggregate_name": "mean", "cpu_time": 184},
           {"name": "a", "repetitions": 5, "aggregate_name": "median", "cpu_time": 130},
           {"name": "a", "repetitions": 5, "aggregate_name": "stddev", "cpu_time": 120.75})"}) {
    write("new.json", R"({"context": {"date": "2030-01-02"}, "benchmarks": [)" + entries + "]}");
    EXPECT_THAT(derail("report old.json new.json --out i.html").out, HasSubstr("a is 30% slower"));
  }
}

TEST_F(Report, DoesNotPassABenchmarkThatWasNotTimed) {
  write_timing("old.json", "2030-01-01", 100);
  for (const auto& [entries, status, why] : std::vector<std::tuple<std::string, int, std::string>>{
           {R"({"name": "a", "error_occurred": true})", 1, "a: it failed"},
           {R"({"name": "a", "skipped": true, "skip_message": "no GPU"})", 4, "skipped (no GPU)"},
           {R"({"name": "b", "cpu_time": 1})", 4, "a: it was timed last time"},
           {"", 4, "new.json: it holds no timing"}}) {
    write("new.json", R"({"context": {"date": "2030-01-02"}, "benchmarks": [)" + entries + "]}");
    const Output output = derail("report old.json new.json --out i.html --fail-on-regression");
    EXPECT_EQ(output.status, status) << entries;
    EXPECT_THAT(output.out, HasSubstr(why));
  }
  write_timing("newest.json", "2030-01-03", 100);
  EXPECT_EQ(derail("report *.json --out i.html --fail-on-regression").status, 0);
}

TEST_F(Report, ReadsRepetitionsAsGoogleBenchmarkWritesThem) {
  const Measurements read = parse(
      "\xef\xbb\xbf"
      R"({"context": {"commit": "abc"}, "benchmarks": [
    {"name": "NaN", "run_name": "NaN", "cpu_time": 3, "time_unit": "us"},
    {"name": "NaN", "run_name": "NaN", "cpu_time": 1, "time_unit": "us", "peak_bytes": 9e6},
    {"name": "NaN", "run_name": "NaN", "cpu_time": 2, "time_unit": "us"},
    {"name": "NaN_cv", "run_name": "NaN", "aggregate_name": "cv", "cpu_time": NaN, "x": -Infinity},
    {"name": "b_mean", "run_name": "b", "aggregate_name": "mean", "cpu_time": 7, "items_per_second": 1e8},
    {"name": "b_stddev", "run_name": "b", "aggregate_name": "stddev", "cpu_time": 1, "items_per_second": 1e7},
    {"name": "c_BigO", "run_name": "c", "aggregate_name": "BigO", "cpu_coefficient": 2},
    {"name": "d", "error_occurred": true, "error_message": "no disk"}]})"
      "\r\n");
  const BenchmarkRun& run = read.benchmarks.at(0);
  EXPECT_EQ(run.from.commit, "abc");
  EXPECT_THAT(run.timings,
              testing::ElementsAre(testing::FieldsAre("NaN", false, 2000, 1000, 3000,
                                                      testing::DoubleEq(1482.6), 3, 9e6),
                                   testing::FieldsAre("b", true, 10, 9, 11, 1, 1, std::nullopt)));
  EXPECT_THAT(run.untimed,
              testing::ElementsAre(testing::FieldsAre("d", "it failed (no disk)", true)));
}

TEST_F(Report, ListsShuffledBenchmarksAsTheyWereRegistered) {
  const Measurements read = parse(R"({"benchmarks": [
    {"name": "c", "cpu_time": 1, "family_index": 1, "per_family_instance_index": 1},
    {"name": "a", "cpu_time": 1, "family_index": 0, "per_family_instance_index": 0},
    {"name": "b", "cpu_time": 1, "family_index": 1, "per_family_instance_index": 0}]})");
  std::string names;
  for (const Timing& timing : read.benchmarks.at(0).timings) names += timing.name;
  EXPECT_EQ(names, "abc");
}

TEST_F(Report, ReadsScoresWithBugsThatWereNeverFound) {
  const Measurements read = parse(R"({"strategy": "uniform", "date": "2030-01-02", "bugs": [
    {"name": "a", "found": 0, "trials": 5, "median_cpu_seconds": 10, "median_decisions": null}]})");
  EXPECT_EQ(read.scores.at(0).strategy, "uniform");
  EXPECT_THAT(read.scores[0].bugs.at(0), testing::FieldsAre("a", "", 0, 5, 10.0, std::nullopt));
}

TEST_F(Report, NamesTheFileAndTheCauseOfBadInputAndKeepsTheOldPage) {
  write("index.html", "yesterday");
  for (const auto& [text, why] : std::vector<std::pair<std::string, std::string>>{
           {"", "it is empty"},
           {"{\n\"benchmarks\": [", "it is not JSON: parse error at line 2"},
           {"[1]", "it has neither `benchmarks`"},
           {std::string(100'000, '['), "it is nested more than"},
           {R"({"benchmarks": 1})", "`benchmarks` must be a list"},
           {R"({"benchmarks": [7]})", "entry 1 of `benchmarks`: `name` is missing"},
           {R"({"benchmarks": [{"name": "a", "cpu_time": "1"}]})",
            "entry 1 of `benchmarks`: `cpu_time` must be a number"},
           {R"({"bugs": [{"name": "a"}]})", "entry 1 of `bugs`: `found` is missing"},
           {R"({"bugs": [], "date": "May"})", "`date` must look like"},
           {R"({"bugs": [], "version": 99})", "it was written by a newer derail"}}) {
    write("bad.json", text);
    expect_refusal("report --bench bad.json --out index.html", "bad.json: " + why);
  }
  expect_refusal("report --bench missing.json --out index.html", "missing.json");
  expect_refusal("report nowhere --out index.html", "nowhere");
  expect_refusal("report --out index.html", "at least one");
  expect_refusal("report --bench bad.json", "--out");
  expect_refusal("report --bench bad.json --out bad.json", "would overwrite");
  EXPECT_EQ(read("index.html"), "yesterday");
}

}  // namespace
}  // namespace derail
