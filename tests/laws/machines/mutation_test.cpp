#include <derail/laws/components/switchboard.hpp>
#include <derail/laws/machines/gtest.hpp>

#include "laws/machines/peer.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <fstream>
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

}  // namespace
}  // namespace derail::laws
