#include <derail/laws/components/switchboard.hpp>
#include <derail/laws/machines/gtest.hpp>

#include "laws/machines/peer.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <functional>
#include <sstream>

// How far the state machines reach: each single-line bug in peer/mutations must be found soon and
// shrunk small. The nightly build takes them all, and the other a sample.
namespace derail::laws {
namespace {

constexpr std::uint64_t request_budget = 40'000;
constexpr std::uint64_t largest_median = 8;

std::vector<std::string> mutations_of(Component component) {
  std::vector<std::string> names;
  std::ifstream table(fmt::format("{}/peer/mutations/{}.txt", PEER_FOLDER, to_string(component)));
  for (std::string line; std::getline(table, line);) {
    if (line.empty() || line[0] == '-' || line[0] == '+') continue;
    names.push_back(fmt::format("{}.{}", to_string(component), line.substr(0, line.find(' '))));
  }
  return names;
}

std::vector<std::uint64_t> wrong_lines(const std::string& history) {
  std::istringstream input(history);
  Switchboard references(reference_subject);
  std::vector<std::uint64_t> lines;
  judge_history(input, "history", references,
                [&](const auto& wrong) { lines.push_back(wrong.line); });
  return lines;
}

class Peer : public testing::TestWithParam<Component> {};

INSTANTIATE_TEST_SUITE_P(Reach, Peer, testing::ValuesIn(components), component_test_name);

TEST_P(Peer, PassesWhenSound) {
  wire::Program peer(peer_command(), 60s);
  EXPECT_TRUE(matches_reference(GetParam(), peer, {.requests = SOUND_REQUESTS}));
}

TEST_P(Peer, FailsWithEachMutation) {
  // The peer exits with status 70 at a request that the contract leaves open.
  const std::string undefined = fmt::format("{}derail-undefined-{}", testing::TempDir(), getpid());
  const std::string note_undefined = fmt::format("; [ $? != 70 ] || : >'{}'", undefined);
  const std::vector<std::string> names = mutations_of(GetParam());
  ASSERT_FALSE(names.empty());
  std::vector<std::uint64_t> lengths;
  for (std::size_t i = 0; i < names.size(); i += MUTATION_STRIDE) {
    wire::Program mutant(peer_command(names[i]) + note_undefined, 60s);
    const CheckResult result = check(
        GetParam(), mutant, {.requests = request_budget, .shrink_time = 60s, .fail_fast = true});
    EXPECT_NE(std::remove(undefined.c_str()), 0) << names[i] << " was sent an undefined request";
    if (!result.failure) {
      ADD_FAILURE() << names[i] << " was not found";
      continue;
    }
    const Counterexample& failure = *result.failure;
    EXPECT_TRUE(failure.repeatable) << names[i];
    // The peer also stops at once if a mutation no longer fits its source.
    EXPECT_EQ(failure.error_output.find("not once"), std::string::npos) << failure.error_output;
    EXPECT_EQ(wrong_lines(failure.history), std::vector{failure.difference.line}) << names[i];
    lengths.push_back(failure.difference.line);
    fmt::print("{:<45} found in {:>5} requests, shrunk to {:>3} in {:>4} reruns\n", names[i],
               result.requests, failure.difference.line, failure.reruns);
  }
  std::ranges::sort(lengths);
  EXPECT_LE(lengths.at(lengths.size() / 2), largest_median);
}

// Tells whether the program gives the history's last reply, which is the wrong one.
bool reproduces(wire::Program& program, const Counterexample& cause) {
  std::istringstream history(cause.history);
  wire::Json recorded;
  wire::Json reply;
  for (std::string line; std::getline(history, line);) {
    wire::Json request = wire::Json::parse(line);
    recorded = request["expect"];
    request.erase("expect");
    reply = program.answer(request);
    if (!wire::no_reply_cause(reply).empty()) break;
  }
  return reply == recorded;
}

// A fault counts as shown if a broker with that fault alone gives the wrong reply of some cause.
TEST(TenFaultsAtOnce, ShowAtLeastNine) {
  std::ifstream table(PEER_FOLDER "/peer/mutations/broker-sets.txt");
  int sets = 0;
  for (std::string line; sets < FAULT_SETS && std::getline(table, line); ++sets) {
    std::istringstream words(line);
    std::vector<std::string> faults;
    for (std::string word; words >> word;) faults.push_back("broker." + word);
    ASSERT_EQ(faults.size(), 10) << line;
    wire::Program broker(peer_command(fmt::format("{}", fmt::join(faults, " "))), 60s);
    const std::vector<Counterexample> causes =
        check(Component::broker, broker, {.requests = 25'000, .shrink_time = 60s}).causes;
    std::erase_if(faults, [&](const std::string& fault) {
      wire::Program alone(peer_command(fault), 60s);
      return std::ranges::any_of(causes, std::bind_front(reproduces, std::ref(alone)));
    });
    fmt::print("{} of 10 in {} causes. Not shown: {}\n", 10 - faults.size(), causes.size(),
               fmt::join(faults, " "));
    EXPECT_LE(faults.size(), 1) << line;
    EXPECT_LE(causes.size(), 40) << line;
  }
  EXPECT_GT(sets, 0);
}

}  // namespace
}  // namespace derail::laws
