#include <derail/laws/gate/gtest.hpp>
#include <derail/model/gate/and.hpp>
#include <derail/model/gate/gates.hpp>

#include "docs/components/window.hpp"
#include "model/gate/faulty_gates.hpp"

#include <gtest/gtest.h>

#include <map>
#include <set>

namespace derail::laws {
namespace {

using gate::StationId;
namespace faulty = gate::faulty;
using manual::Window;

struct WrapsAround : gate::Fifo {
  static bool deliverable(const Progress& progress, StationId sender, Dep number) {
    return number == progress[sender] + 1;
  }
};

struct BreaksLate : Window {
  static bool stale(Progress released, StationId sender, const Dep& dep) {
    return released != 12 && Window::stale(released, sender, dep);
  }
};

struct ResetsAtThreeStations : gate::Causal {
  static void advance(Progress& progress, StationId sender, const Dep& dep) {
    if (progress.size() == 3) progress = {};
    Causal::advance(progress, sender, dep);
  }
};

struct RevivesOldEpochs : gate::EpochGate {
  static bool stale(const Progress& progress, StationId sender, const Dep& address) {
    return EpochGate::stale(progress, sender, address) &&
           progress.adopted->generation - address.generation < 2;
  }
};

struct NeverMoves : gate::Fifo {
  static void advance(Progress& /*progress*/, StationId /*sender*/, Dep /*number*/) {}
};

struct NeverDelivers : gate::Fifo {
  static bool deliverable(const Progress& /*progress*/, StationId /*sender*/, Dep /*number*/) {
    return false;
  }
};

struct Oversleeps : gate::Fifo {};

}  // namespace
}  // namespace derail::laws

template <>
struct derail::gate::Wakeups<derail::laws::Oversleeps> : Wakeups<Fifo> {
  static void awaited(const VersionVector& /*progress*/, StationId sender, std::uint64_t number,
                      Marks& marks) {
    marks.push_back({static_cast<std::uint64_t>(sender), number});
  }
};

namespace derail::laws {
namespace {

const GateSearch only_scopes{.walks = 0};
const GateSearch only_walks{.scopes = {}};

template <gate::Gate G>
std::string cause(const GateSearch& search) {
  const GateReport report = verify_gate<G>(search);
  return report.verdict.holds() ? "none" : report.verdict.violation().cause;
}

template <gate::Gate G>
void expect_both_searches_find(const std::string& expected) {
  EXPECT_EQ(cause<G>(only_scopes), expected);
  EXPECT_EQ(cause<G>(only_walks), expected);
}

TEST(GateLaws, HoldForCausal) { EXPECT_TRUE(obeys_gate_laws<gate::Causal>()); }
TEST(GateLaws, HoldForFifo) { EXPECT_TRUE(obeys_gate_laws<gate::Fifo>()); }
TEST(GateLaws, HoldForQuorum) { EXPECT_TRUE(obeys_gate_laws<gate::Quorum>()); }
TEST(GateLaws, HoldForEpochGate) { EXPECT_TRUE(obeys_gate_laws<gate::EpochGate>()); }
TEST(GateLaws, HoldForAnd) {
  EXPECT_TRUE((obeys_gate_laws<gate::And<gate::Causal, gate::Fifo>>()));
}
TEST(GateLaws, HoldForAUsersGateWithNoGenerator) { EXPECT_TRUE(obeys_gate_laws<Window>()); }

TEST(VerifyGate, FindsEachBrokenLaw) {
  expect_both_searches_find<faulty::ForgetsStale>("StaleNotTerminal");
  expect_both_searches_find<faulty::DeliversRepeats>("DeliverableAndStale");
  expect_both_searches_find<faulty::OnlyAtBottom>("StableNotUpClosed");
  expect_both_searches_find<faulty::Overwrites>("AdvanceNotMonotone");
  expect_both_searches_find<ResetsAtThreeStations>("AdvanceNotMonotone");
  expect_both_searches_find<RevivesOldEpochs>("StableNotUpClosed");
  expect_both_searches_find<Oversleeps>("WakeupMissed");
}

TEST(VerifyGate, PrintsAMinimalCounterexample) {
  const testing::AssertionResult result = obeys_gate_laws<faulty::ForgetsStale>();
  EXPECT_FALSE(result);
  EXPECT_STREQ(result.message(),
               "StaleNotTerminal\n"
               "  expected: a stale event stays stale\n"
               "  actual:   (sender 1, dep 0) is stale at progress {} but waiting at {1:1}\n"
               "  progress {} is bottom\n"
               "  progress {1:1} is bottom, advanced by (sender 1, dep 1)");
}

TEST(VerifyGate, WalksReachOverflowAndShrinkToIt) {
  EXPECT_EQ(cause<WrapsAround>({.scopes = {}, .extremes = false}), "none");
  const GateReport report = verify_gate<WrapsAround>(only_walks);
  ASSERT_FALSE(report.verdict.holds());
  const std::string& actual = report.verdict.violation().actual;
  EXPECT_EQ(report.verdict.violation().cause, "DeliverableAndStale");
  EXPECT_NE(actual.find(":18446744073709551615}"), std::string::npos) << actual;
  EXPECT_EQ(actual.find("advanced by"), actual.rfind("advanced by")) << actual;
}

TEST(VerifyGate, WalksGoDeeperThanTheScopesAndRepeat) {
  EXPECT_EQ(cause<BreaksLate>(only_scopes), "none");
  EXPECT_NE(cause<BreaksLate>(only_walks), "none");
  EXPECT_EQ(to_string(verify_gate<BreaksLate>(only_walks)),
            to_string(verify_gate<BreaksLate>(only_walks)));
}

TEST(VerifyGate, FailsWhenItCheckedNothing) {
  const GateSearch brief{.scopes = {{1, 1, 2}}, .walks = 10};
  EXPECT_EQ(cause<NeverMoves>(brief), "NothingChecked");
  EXPECT_EQ(cause<NeverDelivers>(brief), "NothingChecked");
  EXPECT_THROW(cause<Window>({.stations = 0}), std::invalid_argument);
}

TEST(VerifyGate, ClaimsOnlyTheScopesItFinished) {
  const GateReport report = verify_gate<gate::Causal>(
      {.scopes = {{1, 2, 2}, {4, 4, 4}}, .exhaustive_budget = 1000, .walks = 7});
  EXPECT_EQ(report.exhausted, (std::vector<GateScope>{{1, 2, 2}}));
  EXPECT_EQ(report.walks, 7);
}

TEST(GateLawsHold, ReportsProgressThatFalls) {
  const Verdict verdict = gate_laws_hold<Window>(2, 1, StationId{1}, {});
  ASSERT_FALSE(verdict.holds());
  EXPECT_EQ(verdict.violation(),
            (Violation{"ProgressDescends", "progress only rises", "it went from 2 to 1"}));
}

template <class T>
std::size_t distinct_examples(std::uint32_t stations, std::uint64_t largest) {
  std::set<T> seen;
  Draw draw({}, stations, largest);
  do {
    seen.insert(draw.any<T>());
  } while (draw.next_tape());
  return seen.size();
}

struct Nested {
  std::optional<bool> flag;
  std::pair<StationId, int> origin;
  std::set<std::uint8_t> needs;

  auto operator<=>(const Nested&) const = default;
};

TEST(Example, EnumeratesEverySmallValue) {
  EXPECT_EQ(distinct_examples<int>(1, 3), 4);
  EXPECT_EQ(distinct_examples<gate::Stamp>(3, 1), 2 * 2 * 2 * 3);
  EXPECT_EQ((distinct_examples<std::map<StationId, bool>>(2, 2)), 9);
  EXPECT_EQ(distinct_examples<std::vector<int>>(1, 2), 1 + 3 + 9);
  EXPECT_EQ(distinct_examples<Nested>(2, 1), 3 * 4 * 3);
}

}  // namespace
}  // namespace derail::laws
