#include <derail/sim/world/disk/disk.hpp>

#include "sim/search/worlds.hpp"

#include <gmock/gmock.h>

#include <filesystem>
#include <map>
#include <set>

namespace derail::test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

const std::string clean_case = R"(case_version = 1
scenario = "retry"
bug = "no_dedup"
law = "each put counts once"
cause = "counted twice"
decisions = [
  "world/retry_mode: at least once",
  "op/client1/put #0: at 10ms",
  "net/server>client1/Ack/drop #0: dropped",
  "fault/crash/server #2: crash server at 1.5s for 300ms",
]
[settings]
clients = 2
faults.loss = "off"
)";

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

std::uint64_t digest_of(const std::string& text) {
  Case found = parse_case(text);
  const Target where = target_of(catalog(), found);
  found.settings = where.settings;
  const RunResult result = replay(where, found);
  EXPECT_TRUE(result.failure && found.is_about(*result.failure)) << text;
  return result.digest;
}

std::string case_refusal(const std::string& from, const std::string& to) {
  return refusal(
      [&] { target_of(catalog(), parse_case(replaced(clean_case, from, to), "c.toml")); });
}

TEST(CaseFile, KeepsAnyTextThroughWritingAndReading) {
  Case found = parse_case(clean_case);
  found.violation = {"cause \"with\" \\ marks", "two\nlines ✓", "\x1b[0m'''\t#"};
  found.decisions.push_back({"choice/a/x: y", 0, {.number = -4}});
  found.origin = {seed_limit - 1, "uniform", 900};
  found.allow_unreached = 2;
  const Case again = parse_case(to_toml(found));
  EXPECT_EQ(again.violation, found.violation);
  EXPECT_EQ(again.settings, found.settings);
  EXPECT_EQ(again.origin, found.origin);
  EXPECT_EQ(again.allow_unreached, 2U);
  EXPECT_EQ(again.decisions.front().outcome.what, "at least once");
  EXPECT_EQ(again.decisions.back().stream, "choice/a/x: y");
  EXPECT_EQ(to_toml(again), to_toml(found));
}

TEST(CaseFile, StaysReadableWhenALawReportsRawBytes) {
  Case found = parse_case(clean_case);
  found.violation.actual = "\xff\xc3 then \xe2\x82";
  EXPECT_EQ(parse_case(to_toml(found)).decisions.size(), found.decisions.size());
}

TEST(CaseFile, ReadsTheSameAsPeopleSaveAndTypeIt) {
  const std::uint64_t clean = digest_of(clean_case);
  EXPECT_EQ(digest_of("\xef\xbb\xbf" + replaced(clean_case, "\n", " \r\n\r\n")), clean);
  EXPECT_EQ(digest_of(replaced(clean_case, "put ", "put\u00a0")), clean);
  std::string shouted = clean_case;
  std::ranges::transform(shouted, shouted.begin(), ::toupper);
  EXPECT_EQ(digest_of(shouted), clean);
  EXPECT_EQ(digest_of(replaced(clean_case, "/put #0: at 10ms", " / put# 0 :at  10 ms ")), clean);
  EXPECT_EQ(digest_of(replaced(clean_case, "drop #0:", "drop:")), clean);
}

TEST(CaseFile, NamesTheLineAndWhatIsAllowed) {
  EXPECT_THAT(case_refusal("at 10ms", "at 10"),
              AllOf(HasSubstr("c.toml:8: "), HasSubstr("a unit")));
  EXPECT_THAT(case_refusal("at 10ms", "soon"), AllOf(HasSubstr(":8: "), HasSubstr("at 20ms")));
  EXPECT_THAT(case_refusal("#0: dropped", "#-1: dropped"), HasSubstr(":9: a decision is"));
  EXPECT_THAT(case_refusal("crash server at", "kill server at"), HasSubstr(":10: a step is"));
  EXPECT_THAT(case_refusal("net/server>client1/Ack/drop #0: dropped", "OP/client1/put: at 1s"),
              AllOf(HasSubstr(":9: "), HasSubstr("already decided on line 8")));
  EXPECT_THAT(case_refusal("cause =", "reason ="), HasSubstr(":5: a case has no key `reason`"));
  EXPECT_THAT(case_refusal("\"retry\"", "\"rerty\""),
              AllOf(HasSubstr(":2: "), HasSubstr("cursor")));
  EXPECT_THAT(case_refusal("no_dedup", "dedup"), AllOf(HasSubstr(":3: "), HasSubstr("no_dedup")));
  EXPECT_THAT(case_refusal("clients = 2", "clients = 0"),
              AllOf(HasSubstr(":13: "), HasSubstr("1 to 100")));
  EXPECT_THAT(case_refusal("law =", "#"), HasSubstr("a case needs `law`"));
  EXPECT_THAT(case_refusal("law =", "lwa ="), HasSubstr("no key `lwa`"));
  EXPECT_THAT(case_refusal("\"off\"", "off"), AllOf(HasSubstr(":14: "), HasSubstr("quotes")));
  EXPECT_THAT(case_refusal("case_version = 1", "case_version = 4\nnovelty = [{a = 1}]"),
              HasSubstr("from a newer derail"));
}

TEST(CaseFile, RefusesStreamsAndOutcomesThatNoWorldHas) {
  EXPECT_THAT(case_refusal(": dropped", ": droped"),
              AllOf(HasSubstr("c.toml:9: "), HasSubstr("It can be: delivered, dropped")));
  EXPECT_THAT(case_refusal("drop #0: dropped", "latency #0: 40"),
              AllOf(HasSubstr(":9: "), HasSubstr("It can be: a duration")));
  EXPECT_THAT(case_refusal("Ack/drop", "Ack/dorp"),
              AllOf(HasSubstr(":9: "), HasSubstr("drop, latency, duplicate, order")));
  EXPECT_THAT(case_refusal("net/", "nte/"), AllOf(HasSubstr(":9: "), HasSubstr("fault, net")));
  EXPECT_EQ(case_refusal("Ack/drop", "Renamed/drop"), "");
}

TEST(CaseFile, RefusesALawOrAChoiceThatItsScenarioLacks) {
  const auto replay_refusal = [](const std::string& from, const std::string& to,
                                 const TargetRequest& overrides = {}) {
    const Case found = parse_case(replaced(clean_case, from, to), "c.toml");
    return refusal([&] { replay_isolated(target_of(catalog(), found, overrides), found); });
  };
  for (const char* bug : {"no_dedup", "none"}) {
    EXPECT_THAT(replay_refusal("put counts", "put count", {.bug = bug}),
                AllOf(HasSubstr("c.toml:4: "), HasSubstr("It has: \"each put counts once\"")));
    EXPECT_EQ(replay_refusal("put counts", "PUT  counts", {.bug = bug}), "");
  }
  EXPECT_EQ(replay_refusal("each put counts once", "no exception escapes"), "");
  EXPECT_THAT(replay_refusal("at least once", "at last once"),
              AllOf(HasSubstr("c.toml:7: "), HasSubstr("at most once")));
  EXPECT_EQ(replay_refusal("retry_mode", "removed"), "");
  EXPECT_EQ(replay_refusal("Ack", "Ack", {.sets = {"retry_mode=at most once"}}), "");
}

// Fails if the simulator gains a stream or an outcome that cases do not know.
TEST(CaseFile, TakesEveryDecisionThatARunRecords) {
  const auto setup = [](World& world) {
    catalog().find("retry").setup(world);
    const auto store = world.store<int>("db");
    const Probe saved = world.sometimes("saved");
    world.add_node("writer", [=](Node& self) {
      for (int round = 0; round < 20; ++round) {
        self.sleep(self.choose("rest", 1ms, 9ms));
        if (self.rarely("counts")) std::ignore = store.write("add", [](int& n) { ++n; });
        const auto file = self.disk().open_or_create("draft");
        if (!file || !file->append(std::string(1 + self.choose("size", 2000), 'x'))) continue;
        std::ignore = round % 3 == 0 ? file->truncate(1) : file->sync();
        saved.reach_if(self.disk().rename("draft", "saved").has_value());
        if (round % 4 == 0) std::ignore = self.disk().remove("saved");
      }
    });
  };
  std::map<std::string, Decision> samples;
  const auto keep = [&](const Decision& taken) {
    samples[taken.stream + taken.outcome.what] = taken;
  };
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    run_seed(setup, {{"duration", "300ms"}}, find_strategy(), seed, {.on_decision = keep});
  }
  std::set<std::string> families;
  for (const auto& [name, decision] : samples) {
    families.insert(name.substr(0, name.find('/')));
    const std::string text = to_toml({.scenario = "retry", .decisions = {decision}});
    EXPECT_EQ(refusal([&] { parse_case(text); }), "");
  }
  EXPECT_THAT(families, ::testing::IsSupersetOf({"choice", "clock", "disk", "fault", "net", "op",
                                                 "probe", "rare", "store", "world"}));
}

TEST(CaseFile, RefusesFilesPastTheLimits) {
  const auto repeated = [](const std::string& piece, int times) {
    std::string text;
    while (times-- > 0) text += piece;
    return text;
  };
  const auto refused = [](const std::string& text) { return refusal([&] { parse_case(text); }); };
  EXPECT_THAT(refused("\na = " + std::string(100'000, '[')),
              HasSubstr(":2: keys and lists may nest"));
  EXPECT_THAT(refused(repeated("a.", 100'000) + "a = 1"), HasSubstr("may nest 8 deep"));
  EXPECT_THAT(refused("[" + repeated("'a'.", 100'000) + "a]"), HasSubstr("may nest 8 deep"));
  EXPECT_THAT(refused("a = [" + repeated("0,", 500'000) + "]"), HasSubstr("at most 500000 values"));
  EXPECT_THAT(refusal([] { read_case("/dev/zero"); }), HasSubstr("at most 32 MiB"));
  EXPECT_EQ(refused("# [[[[[[[[[[ it's\nactual = '''[[[[[[[[[[.''''\n" + clean_case), "");
}

TEST(CaseFile, IsWrittenWholeOrNotAtAll) {
  const Scratch scratch;
  const std::string path = scratch.path + "/new/folder/case.toml";
  write_case(path, parse_case(clean_case));
  EXPECT_TRUE(is_case_file(path));
  EXPECT_THROW(write_case(scratch.path + "/new/folder", read_case(path)), std::system_error);
  EXPECT_EQ(std::distance(std::filesystem::recursive_directory_iterator(scratch.path), {}), 3);
  EXPECT_FALSE(is_case_file(scratch.write("plain.toml", "scenario = 'retry'")));
  EXPECT_FALSE(is_case_file("retry"));
}

class ScenarioFile : public ::testing::Test {
 protected:
  std::vector<Target> resolve(const std::string& text, TargetRequest request = {}) {
    request.names = {scratch.write("s.toml", text)};
    return resolve_targets(catalog(), request);
  }

  std::string refused(const std::string& text, const TargetRequest& request = {}) {
    return refusal([&] { resolve(text, request); });
  }

  Scratch scratch;
};

TEST_F(ScenarioFile, TakesNaturalToml) {
  const auto targets = resolve(R"(Scenario = "Retry"  # any letter case
    strategy = "uniform"
    Call-Latency = "1ms..2ms"
    topology = [["server", "client1"], ["client1", "client2"]]
    script = ["at 2s cut server from client1", "at 3s crash the leader for 1s"]
    [parameters]
    clients = 2
    "retry mode" = ["at most once", "at least once"]
    [phases]
    duration = "5 s"
    [faults]
    others = false
    loss = 0.05
    crash = true)");
  ASSERT_EQ(targets.size(), 1U);
  EXPECT_EQ(targets[0].strategy->name, "uniform");
  EXPECT_EQ(targets[0].settings,
            (Settings{{"call_latency", "1ms..2ms"},
                      {"clients", "2"},
                      {"duration", "5 s"},
                      {"faults", "false"},
                      {"faults.crash", "true"},
                      {"faults.loss", "0.05"},
                      {"retry_mode", "at most once, at least once"},
                      {"script", "at 2s cut server from client1; at 3s crash the leader for 1s"},
                      {"topology", "server client1, client1 client2"}}));
}

TEST_F(ScenarioFile, GivesEachOfSeveralScenariosTheKeysThatItHas) {
  const auto targets = resolve(
      "scenarios = ['retry', 'election']\nduration = '2s'\nclients = 3\n[election]\nduration = "
      "'9s'",
      {.sets = {"nodes=4"}});
  ASSERT_EQ(targets.size(), 2U);
  EXPECT_EQ(targets[0].settings, (Settings{{"clients", "3"}, {"duration", "2s"}}));
  EXPECT_EQ(targets[1].settings, (Settings{{"duration", "9s"}, {"nodes", "4"}}));
  EXPECT_EQ(replay_command(targets[1], 7),
            "derail replay election --seed 7 --set duration=9s --set nodes=4");
  EXPECT_EQ(resolve("scenario = 'all'").size(), catalog().scenarios.size());
  EXPECT_EQ(resolve("scenario = 'all'", {.bug = "Gives_Up"}).at(0).bug, "gives_up");
}

TEST_F(ScenarioFile, NamesTheLineAndWhatIsAllowed) {
  const std::string start = "scenario = 'retry'\n";
  EXPECT_THAT(refused(start + "client = 2"), AllOf(HasSubstr("s.toml:2: "), HasSubstr("clients")));
  EXPECT_THAT(refused(start + "\nduration = 5"), AllOf(HasSubstr(":3: "), HasSubstr("its unit")));
  EXPECT_THAT(refused(start + "[faults]\nloss = 7"), AllOf(HasSubstr(":3: "), HasSubstr("5%")));
  EXPECT_THAT(refused(start + "script = [\n'at 1s mend',\n'at 2s crash sever']"),
              AllOf(HasSubstr(":4: "), HasSubstr("server")));
  EXPECT_THAT(refused(start + "script = '''\nat 1s mend\n\nat 2s crash sever\nat 3s mend\n'''"),
              HasSubstr(":5: "));
  EXPECT_THAT(refused(start + "script = 'at 3s mend'\nduration = '1s'"),
              AllOf(HasSubstr(":2: "), HasSubstr("after the fault phase")));
  EXPECT_THAT(refused(start + "[[script]]\nat = '1s'"),
              HasSubstr(":2: `script` cannot hold tables"));
  EXPECT_THAT(refused(start + "clients = 1\n[parameters]\nClients = 2"),
              HasSubstr(":4: `clients` is set twice"));
  EXPECT_THAT(refused(start + "[election]\nnodes = 3"), HasSubstr(":3: this is for election"));
  EXPECT_THAT(refused("scenario = 'all'\nnode = 3"),
              AllOf(HasSubstr(":2: "), HasSubstr("election has: nodes")));
  EXPECT_THAT(refused("clients = 2"), HasSubstr("needs `scenario"));
  EXPECT_THAT(refused("version = 9\nworld = 'new'"), HasSubstr("from a newer derail"));
  EXPECT_THAT(refused(clean_case), HasSubstr("this is a case"));
  EXPECT_THAT(refused(start, {.sets = {"clients"}}),
              HasSubstr("--set clients: write it as KEY=VALUE"));
  EXPECT_THAT(refusal([] { target("missing.toml"); }),
              HasSubstr("cannot read missing.toml: No such"));
}

TEST_F(ScenarioFile, ReplayCommandHoldsOnlyWhatTheFileDoesNot) {
  const std::string text = "scenario = 'retry'\nbug = 'no_dedup'\nclients = 2\nduration = '3s'";
  const auto targets = resolve(text, {.sets = {"Clients = 3", "script=at 1s mend"}, .bug = "none"});
  EXPECT_EQ(replay_command(targets.at(0), 5, "it's"),
            "'it'\\''s' replay " + shell_quoted(scratch.path + "/s.toml") +
                " --seed 5 --bug none --set clients=3 --set 'script=at 1s mend'");
}

}  // namespace
}  // namespace derail::test
