// The two ways in: a GoogleTest assertion, and `shrink` on the command line.

#include <derail/sim/cli/main.hpp>
#include <derail/sim/testing/gtest.hpp>

#include "sim/search/worlds.hpp"

#include <gmock/gmock.h>

#include <filesystem>

namespace derail::test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

const std::string lost_ack = R"(case_version = 1
scenario = "retry"
law = "each put counts once"
decisions = ["op/client1/put #2: at 1.37s", "net/server>client1/Ack/drop #0: dropped"]
)";
const std::string planted = "bug = 'no_dedup'\n";

std::string complaint(const ::testing::AssertionResult& result) {
  return result ? "" : result.message();
}

TEST(Assertions, PassForASoundScenario) {
  EXPECT_TRUE(holds("retry", {.seeds = 20, .set = {"clients=2"}, .catalog = &catalog()}));
}

TEST(Assertions, PrintTheStoryAndACaseThatReplays) {
  const std::string report = complaint(holds(edited_retry({})));
  EXPECT_THAT(report, AllOf(HasSubstr("fails at seed"), HasSubstr("begins put 0")));
  const Case found = parse_case(report.substr(report.find("case_version")));
  EXPECT_EQ(found.decisions.size(), 2U);
  EXPECT_TRUE(simulate(edited_retry({}), found.settings, found.list()).failure);
}

TEST(Assertions, CatchCrashesNondeterminismAndBadInput) {
  const auto with = [](const char* bug) {
    return TestOptions{.seeds = 50, .bug = bug, .catalog = &catalog()};
  };
  EXPECT_THAT(complaint(holds("fragile", with("abort"))), HasSubstr("the ledger is corrupt"));
  EXPECT_THAT(complaint(holds("fickle", with("leaked_static"))), HasSubstr("nondeterminism"));
  EXPECT_THAT(complaint(holds("retry", with("typo"))), HasSubstr("has no bug `typo`"));
  EXPECT_THAT(complaint(holds("retry", {.seeds = 0})), HasSubstr("at least one seed"));
}

TEST(Assertions, DoNotLoseAnExpectationThatFailsInsideARun) {
  const auto setup = [](World& world) {
    world.add_node("node", [](Node& self) { EXPECT_EQ(self.name(), "other") << "wrong name"; });
  };
  EXPECT_THAT(complaint(holds(setup)), HasSubstr("wrong name"));
}

class RegressionCases : public ::testing::Test {
 protected:
  std::string check(const std::string& text, const Catalog& scenarios = catalog()) {
    scratch.write("deep/one.toml", text);
    return complaint(cases_hold(scratch.path, {.catalog = &scenarios}));
  }

  Scratch scratch;
  const Scenario& retry = catalog().find("retry");
};

TEST_F(RegressionCases, MustHoldOnceTheBugIsFixed) {
  EXPECT_EQ(check(lost_ack), "");
  EXPECT_THAT(check(lost_ack, {{{"retry", "", edited_retry({})}}}),
              AllOf(HasSubstr("one.toml: it fails"), HasSubstr("counted twice")));
}

TEST_F(RegressionCases, AreLoudAboutDecisionsThatWereNeverReached) {
  std::string renamed = lost_ack;
  renamed.replace(renamed.find("Ack"), 3, "Done");
  EXPECT_THAT(check(renamed),
              AllOf(HasSubstr("never reached"), HasSubstr("line 4: net/server>client1/Done")));
  EXPECT_EQ(check("allow_unreached = 1\n" + renamed), "");
}

TEST_F(RegressionCases, OfAPlantedBugMustFailWithItAndOnlyWithIt) {
  EXPECT_EQ(check(planted + lost_ack), "");
  EXPECT_THAT(
      check(planted + lost_ack, {{{"retry", "", retry.setup, {{"no_dedup", "", retry.setup}}}}}),
      HasSubstr("no longer catches the bug no_dedup"));
  EXPECT_THAT(check(planted + lost_ack, {{{"retry", "", edited_retry({}), retry.bugs}}}),
              HasSubstr("even without its planted bug"));
}

TEST_F(RegressionCases, CannotPassByBeingAbsent) {
  EXPECT_THAT(complaint(cases_hold(scratch.path)), HasSubstr("holds no .toml files"));
  EXPECT_THAT(complaint(cases_hold(scratch.path + "/typo")), HasSubstr("cannot read"));
}

int shrink_command(std::vector<const char*> words) {
  words.insert(words.begin(), {"derail", "shrink"});
  return cli::main(static_cast<int>(words.size()), words.data(), catalog());
}

TEST(ShrinkCommand, RewritesTheCaseAndKeepsTheOriginal) {
  const Scratch scratch;
  const std::string path = scratch.write("case.toml", planted + lost_ack);
  EXPECT_EQ(shrink_command({path.c_str()}), 1);
  EXPECT_EQ(to_string(read_case(path).decisions.at(0)), "op/client1/put #0: at 0s");
  EXPECT_EQ(read_case(path + ".orig").decisions.at(0).index, 2U);

  EXPECT_EQ(shrink_command({path.c_str(), "--json"}), 1);
  EXPECT_FALSE(std::filesystem::exists(path + ".orig2"));
}

TEST(ShrinkCommand, LeavesOtherFilesAlone) {
  const Scratch scratch;
  const std::string path = scratch.write("case.toml", planted + lost_ack);
  const std::string out = scratch.path + "/out.toml";
  EXPECT_EQ(shrink_command({path.c_str(), "--out", out.c_str()}), 1);
  EXPECT_EQ(read_case(out).decisions.at(0).index, 0U);
  EXPECT_EQ(read_case(path).decisions.at(0).index, 2U);

  const std::string scenario_file = scratch.write("nightly.toml", "scenario = 'all'");
  EXPECT_EQ(shrink_command({path.c_str(), "--out", scenario_file.c_str()}), 2);
  EXPECT_EQ(shrink_command({scratch.write("fixed.toml", lost_ack).c_str()}), 0);
}

}  // namespace
}  // namespace derail::test
