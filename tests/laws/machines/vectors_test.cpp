#include <derail/laws/components/switchboard.hpp>
#include <derail/laws/wire/history.hpp>
#include <derail/laws/wire/program.hpp>

#include "laws/machines/peer.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

namespace derail::laws {
namespace {

const std::filesystem::path vectors = VECTORS_FOLDER;

class Vectors : public testing::Test {
 protected:
  void SetUp() override {
    if (!exists(vectors)) GTEST_SKIP() << "the recorded histories are not at " << vectors;
  }

  static void expect_every_line_matches(wire::Subject& subject) {
    std::uint64_t requests = 0;
    for (const char* folder : {"upstream", "derived"}) {
      for (const auto& entry : std::filesystem::directory_iterator(vectors / folder)) {
        std::ifstream file(entry.path());
        const std::string name = entry.path().string();
        requests += judge_history(file, name, subject, [&](const wire::Difference& wrong) {
                      ADD_FAILURE()
                          << name << ':' << wrong.line << ": " << wrong.request << "\n  recorded "
                          << wrong.got << "\n  replied  " << wrong.expected;
                    }).requests;
      }
    }
    EXPECT_GT(requests, 0);
  }
};

TEST_F(Vectors, MatchTheReferenceModels) {
  Switchboard references(reference_subject);
  expect_every_line_matches(references);
}

TEST_F(Vectors, MatchEveryBackend) {
  std::size_t most = 0;
  for (const Component component : components) most = std::max(most, backends(component).size());
  for (std::size_t index = 0; index < most; ++index) {
    SCOPED_TRACE(testing::Message() << "backend " << index);
    Switchboard subjects([&](Component component) {
      const std::vector<Backend> own = backends(component);
      return own[index % own.size()].make();
    });
    expect_every_line_matches(subjects);
  }
}

TEST_F(Vectors, MatchThePythonPeer) {
  wire::Program peer(peer_command(), 60s);
  expect_every_line_matches(peer);
}

TEST_F(Vectors, EachHazardIsFlaggedOnItsLastLine) {
  std::vector<std::uint64_t> last_lines;
  std::ifstream file(vectors / "hazards.jsonl");
  std::uint64_t lines = 0;
  for (std::string line; std::getline(file, line); ++lines) {
    if (lines > 0 && line.find("\"hazard\"") != std::string::npos) last_lines.push_back(lines);
  }
  last_lines.push_back(lines);

  std::vector<std::uint64_t> flagged;
  std::ifstream again(vectors / "hazards.jsonl");
  Switchboard references(reference_subject);
  const auto totals =
      judge_history(again, "hazards.jsonl", references,
                    [&](const wire::Difference& wrong) { flagged.push_back(wrong.line); });
  EXPECT_EQ(flagged, last_lines);
  EXPECT_EQ(totals.wrong_cases, totals.cases);
}

}  // namespace
}  // namespace derail::laws
