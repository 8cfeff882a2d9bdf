// A case must stay a test when the code under it gains or loses steps.

#include <derail/sim/cli/main.hpp>
#include <derail/sim/sim.hpp>
#include <derail/sim/testing/checks.hpp>

#include "sim/search/worlds.hpp"

#include <gmock/gmock.h>

namespace derail::test {
namespace {

struct Ledger {
  int debits = 0, credits = 0;
};
struct Transfer {};
struct Prepare {};

/// Ways in which the bank's code may have changed.
struct Bank {
  bool atomic = false;
  int reads_at_start = 0, reads_each_time = 0, empty_debits = 0;
  Duration warm_up{};
  bool reaches_probe = false, hangs = false;
};

// Money is lost if the teller crashes between its two writes, on its second start or later.
Catalog bank(Bank code, int crashes_needed = 1) {
  const auto setup = [=](World& world) {
    const Law balanced = world.always("the books balance");
    const auto ledger = world.store<Ledger>("ledger");
    const Probe debited = world.sometimes("debited");
    const auto gap = [=] { return ledger.peek().debits - ledger.peek().credits; };
    const auto read = [=](int count) {
      while (count-- > 0)
        std::ignore = ledger.read("audit", [](const Ledger& l) { return l.debits; });
    };
    const auto debit = [](Ledger& l, int amount, int credit) {
      l.debits += amount, l.credits += credit;
    };
    world.add_node("teller", [=](Node& self) {
      balanced.check_equal("money lost", false, gap() >= crashes_needed);
      self.sleep(code.warm_up);
      read(code.reads_at_start);
      for ([[maybe_unused]] const int id : self.operations("transfer", 5)) {
        if (code.hangs) self.receive<Transfer>();
        read(code.reads_each_time);
        for (int i = 0; i < code.empty_debits; ++i)
          std::ignore = ledger.write("debit", debit, 0, 0);
        std::ignore = ledger.write("debit", debit, 1, code.atomic ? 1 : 0);
        std::ignore =
            ledger.write("credit", [](Ledger& l, int n) { l.credits += n; }, code.atomic ? 0 : 1);
        debited.reach_if(code.reaches_probe);
      }
    });
  };
  return {{{"bank", "", setup}}};
}

std::string bank_case(const std::string& decisions) {
  return "case_version = 1\nscenario = 'bank'\nlaw = 'the books balance'\ndecisions = [" +
         decisions + "]\n";
}

const std::string by_time =
    bank_case("'op/teller/transfer: at 0s', 'fault/crash/teller: crash teller at 75us'");
const std::string by_call =
    bank_case("'op/teller/transfer: at 0s', 'store/ledger/teller/debit/fault: crash after'");

std::vector<std::string> shrunk_lines(const Catalog& scenarios, const std::string& text) {
  const Case start = parse_case(text);
  std::vector<std::string> lines;
  const Finding finding = shrink(target_of(scenarios, start), start, {.budget = 5min}).value();
  lines.reserve(finding.smallest.decisions.size());
  for (const Decision& decision : finding.smallest.decisions) lines.push_back(to_string(decision));
  return lines;
}

TEST(Addressing, NamesTheCallThatACrashFollows) {
  EXPECT_THAT(shrunk_lines(bank({}), by_time),
              ::testing::Contains("store/ledger/teller/debit/fault #0: crash after"));
}

// The server forgets what it prepared if it crashes, and never hears of it if the message is lost.
const Catalog forgetful{
    {{"bank", "", [](World& world) {
        const Law prepared_first = world.always("the books balance");
        const Address server = world.add_node("server", [=](Node& self) {
          self.on<Prepare>([&self](Prepare) { self.on<Transfer>([](Transfer) {}); });
          self.on<Transfer>([=](Transfer) { prepared_first.fail("not prepared", "", ""); });
        });
        world.add_node("client", [=](Node& self) {
          self.send(server, Prepare{});
          self.sleep(50ms);
          self.send(server, Transfer{});
        });
      }}}};

TEST(Addressing, NamesTheMessageThatACrashFollowsOrACutLoses) {
  EXPECT_THAT(
      shrunk_lines(forgetful, bank_case("'fault/crash/server: crash server at 20ms for 5ms'")),
      ::testing::ElementsAre("net/client>server/Prepare/receiver #0: crash for 1ms"));
  EXPECT_THAT(
      shrunk_lines(forgetful, bank_case("'fault/partition: cut client from server at 0s for 5ms'")),
      ::testing::ElementsAre("net/client>server/Prepare/drop #0: dropped"));
}

TEST(Addressing, AddsNoFaultThatTheSettingsRuleOut) {
  EXPECT_THAT(
      shrunk_lines(forgetful, bank_case("'fault/partition: cut client from server at 0s for 5ms'") +
                                  "settings = {'faults.loss' = 'off'}"),
      ::testing::ElementsAre(::testing::StartsWith("fault/partition #0: cut")));
}

class MovedCases : public ::testing::Test {
 protected:
  TestResult check(const std::string& text, const Catalog& scenarios) {
    return check_cases(scratch.write("case.toml", text), {.catalog = &scenarios});
  }

  int command(const char* name, const Catalog& scenarios) {
    const std::string path = scratch.path + "/case.toml";
    const std::array words{"derail", name, path.c_str()};
    return cli::main(words.size(), words.data(), scenarios);
  }

  void expect_found_nearby(const std::string& text, const Catalog& scenarios) {
    const Case stored = parse_case(text);
    ASSERT_FALSE(replay(target_of(scenarios, stored), stored).failure) << "the edit moved nothing";
    const TestResult result = check(text, scenarios);
    ASSERT_FALSE(result.passed);
    const Case offered = parse_case(result.report.substr(result.report.find("case_version")));
    EXPECT_TRUE(replay(target_of(scenarios, offered), offered).failure);
  }

  Scratch scratch;
};

TEST_F(MovedCases, StillFailWhenATimedFaultStrikesAnotherStep) {
  for (const Bank code : {Bank{.reads_each_time = 1}, {.reads_at_start = 40}, {.warm_up = 300ms}}) {
    expect_found_nearby(by_time, bank(code));
  }
}

TEST_F(MovedCases, StillFailWhenAnIndexNamesAnotherCall) {
  for (const int added : {1, 12}) expect_found_nearby(by_call, bank({.empty_debits = added}));
}

TEST_F(MovedCases, StillFailWhenTwoFaultsHaveMovedByDifferentAmounts) {
  const std::string twice = bank_case(
      "'op/teller/transfer #0: at 0s', 'fault/crash/teller #0: crash teller at 75us for 1ms',"
      "'op/teller/transfer #1: at 0s', 'fault/crash/teller #1: crash teller at 1150us for 1ms'");
  const Case stored = parse_case(twice);
  const Catalog unchanged = bank({}, 2);
  ASSERT_TRUE(replay(target_of(unchanged, stored), stored).failure);
  expect_found_nearby(twice, bank({.reads_each_time = 1}, 2));
}

TEST_F(MovedCases, StillFailWhenTheProbeOfACrashHasMoved) {
  // The case is from when the probe stood between the two writes.
  expect_found_nearby(bank_case("'op/teller/transfer: at 0s', 'probe/teller/debited: crash'"),
                      bank({.reaches_probe = true}));
}

TEST_F(MovedCases, StillFailWhenADelayHasBecomeTooShort) {
  const std::string overtaken = bank_case("'net/client>server/Prepare/latency: 2ms'");
  expect_found_nearby(overtaken, forgetful);
  EXPECT_TRUE(check(overtaken + "settings = {'faults.delay' = 'off'}", forgetful).passed)
      << "no search could delay it so";
}

TEST_F(MovedCases, ProveNothingIfTheirOperationsGetStuck) {
  EXPECT_THAT(check(bank_case("'op/teller/transfer: at 0s'"), bank({.hangs = true})).report,
              ::testing::HasSubstr("never got going"));
  EXPECT_EQ(command("replay", bank({.hangs = true})), 4);
}

TEST_F(MovedCases, PassOnceTheBugIsFixed) {
  for (const std::string& text : {by_time, by_call}) {
    EXPECT_TRUE(check(text, bank({.atomic = true, .reads_each_time = 1})).passed);
    EXPECT_EQ(command("replay", bank({.atomic = true})), 0);
  }
}

TEST_F(MovedCases, FailReplayAndAreUpdatedByShrink) {
  const Catalog edited = bank({.reads_each_time = 1});
  const std::string path = scratch.write("case.toml", by_time);
  EXPECT_EQ(command("replay", edited), 1);
  EXPECT_EQ(command("shrink", edited), 1);
  const Case updated = read_case(path);
  EXPECT_TRUE(replay(target_of(edited, updated), updated).failure);
}

TEST_F(MovedCases, ProveNothingIfTheirDecisionsAreNeverReached) {
  const std::string renamed =
      bank_case("'op/clerk/transfer: at 0s', 'store/ledger/clerk/debit/fault: crash after'");
  EXPECT_THAT(check(renamed, bank({})).report, ::testing::HasSubstr("proved nothing"));
  EXPECT_EQ(command("replay", bank({})), 4);
  EXPECT_EQ(command("shrink", bank({})), 4);
}

TEST(Cases, TakeALinkAsAStoryPrintsIt) {
  for (const char* link :
       {"client>server", "client -> server", "client->server", "client → server"}) {
    const Case typed = parse_case(bank_case(fmt::format("'net/{}/Prepare/drop: dropped'", link)));
    EXPECT_TRUE(replay(target_of(forgetful, typed), typed).failure) << link;
  }
  const Decision dashed{"net/a->b/Put/drop", 0, {.what = "dropped"}};
  const Case reread = parse_case(to_toml({.scenario = "bank", .decisions = {dashed}}));
  EXPECT_EQ(stream_key(reread.decisions.at(0).stream), stream_key(dashed.stream));
}

}  // namespace
}  // namespace derail::test
