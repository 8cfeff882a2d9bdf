#include <gmock/gmock.h>
#include <nlohmann/json.hpp>
#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace {

using nlohmann::json;
using testing::HasSubstr;

const std::string check_broken =
    "./derail check coverage --exec 'python3 broken.py' --requests 300";

std::string contents(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

// Runs shell commands in a folder of their own, which holds the docs' example program.
class Commands : public testing::Test {
 protected:
  struct Outcome {
    int status;
    std::string output;
    std::string errors;
  };

  void SetUp() override {
    std::string name = testing::TempDir() + "derail-commands-XXXXXX";
    ASSERT_NE(mkdtemp(name.data()), nullptr);
    folder_ = name;
    std::filesystem::create_symlink(DERAIL_PROGRAM, folder_ / "derail");
    std::filesystem::copy(DOCS_FOLDER "/examples/coverage_store.py", folder_);
    run("sed 's/start <= merged/start < merged/' coverage_store.py > broken.py");
  }

  void TearDown() override { remove_all(folder_); }

  Outcome run(const std::string& command) const {
    const std::string line = "cd '" + folder_.string() + "' && (" + command + ") >output 2>errors";
    const int status = std::system(line.c_str());  // NOLINT(bugprone-command-processor)
    return {WEXITSTATUS(status), contents(folder_ / "output"), contents(folder_ / "errors")};
  }

  std::filesystem::path folder_;
};

TEST_F(Commands, TheDocsShowTheExampleAsItIs) {
  EXPECT_THAT(contents(DOCS_FOLDER "/wire-protocol.md"),
              HasSubstr(contents(folder_ / "coverage_store.py")));
}

TEST_F(Commands, TheExamplePassesAndLeavesNoFiles) {
  const Outcome passed =
      run("./derail check coverage --exec 'python3 coverage_store.py' --requests 2000 --json");
  EXPECT_EQ(passed.status, 0) << passed.errors;
  const json report = json::parse(passed.output);
  EXPECT_GE(report["operations"], 2000);
  EXPECT_EQ(report["failures"], json::array());
  EXPECT_FALSE(exists(folder_ / "derail-out"));
}

TEST_F(Commands, AFailureIsWrittenAsAHistoryThatFailsTheSameWay) {
  const Outcome found = run(check_broken + " --out a/b --json");
  EXPECT_EQ(found.status, 1) << found.errors;
  const json failure = json::parse(found.output)["failures"].at(0);
  EXPECT_EQ(failure["line"], 4);
  EXPECT_EQ(failure["expected"]["ok"].size(), 1);
  EXPECT_EQ(failure["got"]["ok"].size(), 2);

  const std::string history = failure["history"];
  EXPECT_THAT(history, testing::StartsWith("a/b/coverage-"));
  const Outcome judged = run("./derail check --json --history " + history);
  EXPECT_EQ(judged.status, 1);
  const json again = json::parse(judged.output)["failures"];
  ASSERT_EQ(again.size(), 1);
  for (const char* field : {"line", "request", "expected", "got", "history"}) {
    EXPECT_EQ(again[0].at(field), failure.at(field));
  }
  EXPECT_THAT(run("./derail check --history - <" + history).output, HasSubstr("-:4: {\"op\":"));
}

TEST_F(Commands, AFailureThatCannotBeSavedIsStillShown) {
  const Outcome outcome = run(check_broken + " --out broken.py");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.errors, HasSubstr("cannot write broken.py/"));
  EXPECT_THAT(outcome.output, AllOf(HasSubstr("not saved"), HasSubstr("line 4: ")));

  const Outcome as_json = run(check_broken + " --out broken.py --json");
  EXPECT_EQ(as_json.status, 1);
  EXPECT_EQ(json::parse(as_json.output)["failures"].at(0).at("history"), nullptr);
}

TEST_F(Commands, KnownCausesPassUntilTheyExpire) {
  const json causes = json::parse(run(check_broken + " --json").output)["failures"];
  const auto with_known_causes = [&](const char* until) {
    std::ofstream known(folder_ / "known.toml");
    known << "version = 1\n";
    for (std::size_t i = 0; i <= causes.size(); ++i) {
      known << "[entry-" << i << "]\nscenario = 'Coverage'\nlaw = " << causes.at(0)["law"]
            << "\ncause = " << (i < causes.size() ? causes[i]["cause"] : json("fixed since"))
            << "\nuntil = " << until << "\n";
    }
    known.close();
    return run(check_broken + " --known known.toml");
  };
  const Outcome excused = with_known_causes("2999-01-01");
  EXPECT_EQ(excused.status, 0) << excused.output << excused.errors;
  EXPECT_THAT(excused.output, AllOf(HasSubstr("known until 2999-01-01"), HasSubstr("Known, unseen"),
                                    Not(HasSubstr("all correct"))));
  const Outcome expired = with_known_causes("2001-01-01");
  EXPECT_EQ(expired.status, 1);
  EXPECT_THAT(expired.output, HasSubstr("Expired: [entry-0]"));
}

TEST_F(Commands, AProgramPassesWithoutTheOpThatItLacks) {
  run("sed 's/return {.ok.: gaps.*/raise NotImplementedError/' coverage_store.py > partial.py");
  const std::string check = "./derail check coverage --exec 'python3 partial.py' --requests 300";
  EXPECT_EQ(run(check + " --fail-fast").status, 1);
  EXPECT_EQ(run(check + " --without Gaps").status, 0);
}

TEST_F(Commands, TooFewRequestsProveNothing) {
  const std::string check = "./derail check coverage --exec 'python3 coverage_store.py' --time 1ns";
  const Outcome outcome = run(check);
  EXPECT_EQ(outcome.status, 4);
  EXPECT_THAT(outcome.output, AllOf(HasSubstr("proved nothing"), Not(HasSubstr("all correct"))));
  EXPECT_EQ(json::parse(run(check + " --json").output).at("inconclusive"),
            "the time ran out before 300 requests");
}

TEST_F(Commands, ServePassesItsOwnCheck) {
  const Outcome outcome = run("./derail check broker --exec './derail serve' --requests 500");
  EXPECT_EQ(outcome.status, 0) << outcome.output;
  EXPECT_THAT(outcome.output, HasSubstr("all correct"));
}

TEST_F(Commands, CheckRunsEveryBackendOfOurComponent) {
  const Outcome outcome = run("./derail check Coverage --requests 200");
  EXPECT_EQ(outcome.status, 0) << outcome.output;
  EXPECT_THAT(outcome.output,
              AllOf(HasSubstr("coverage (memory)"), HasSubstr("coverage (SQLite)")));
}

TEST_F(Commands, JsonStaysWholeWhenAMalformedLineFollowsAWrongOne) {
  std::ofstream(folder_ / "h") << R"({"op":"reset","component":"router","expect":{"ok":1}})"
                               << "\n?";
  const Outcome outcome = run("./derail check --history h --json");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.errors, HasSubstr("h:2: not JSON"));
  EXPECT_EQ(json::parse(outcome.output)["failures"].size(), 1);
}

TEST_F(Commands, BadUsageIsStatusTwoAndNamesItsCause) {
  const std::vector<std::pair<std::string, std::string>> misuses = {
      {"", "name a component"},
      {"stack", "unknown component `stack`"},
      {"gate --exec ./absent", "cannot run `./absent`"},
      {"gate --exec ' '", "--exec needs a command"},
      {"gate --time 0", "--time must be"},
      {"gate --timeout 1s", "--timeout needs --exec"},
      {"gate --history /dev/null", "unknown workload `gate`"},
      {"kv", "kv is a workload"},
      {"log --history h --budget 5", "--budget bounds"},
      {"broker --without journl", "without `journl`: choose from journal, "},
      {"gate --known absent", "absent: No such file"},
      {"--history absent", "absent: No such file"},
      {"--history .", ".: cannot be read"}};
  for (const auto& [arguments, cause] : misuses) {
    const Outcome outcome = run("./derail check " + arguments);
    EXPECT_EQ(outcome.status, 2) << arguments;
    EXPECT_THAT(outcome.errors, HasSubstr(cause));
  }
}

}  // namespace
