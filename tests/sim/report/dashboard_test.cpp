#include <derail/sim/report/internal/benchmark_series.hpp>
#include <derail/sim/report/internal/dashboard.hpp>
#include <derail/sim/report/internal/nights.hpp>

#include "sim/report/history.hpp"

#include <gmock/gmock.h>

#include <map>

namespace derail {
namespace {

using namespace std::chrono_literals;
using namespace history;
using Status = detail::FailureHistory::Status;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

std::map<std::string, Status> statuses(const std::vector<campaign::Results>& campaigns) {
  std::map<std::string, Status> by_law;
  const auto nights = detail::nights_of(campaigns);
  for (const auto& failure : detail::failure_histories(nights)) {
    by_law[failure.latest->law] = failure.status;
  }
  return by_law;
}

TEST(Nights, SortFailuresIntoNewStillThereAndGoneWhateverTheOrderGiven) {
  EXPECT_THAT(statuses({campaign_of(2, {scenario("s", {"back", "new", "still"})}),
                        campaign_of(0, {scenario("s", {"back", "old"})}),
                        campaign_of(1, {scenario("s", {"gone", "still"})})}),
              ElementsAre(Pair("back", Status::fresh), Pair("gone", Status::gone),
                          Pair("new", Status::fresh), Pair("old", Status::long_gone),
                          Pair("still", Status::still_there)));
}

TEST(Nights, JudgeAFailureOnlyByNightsThatRanItsScenario) {
  std::vector campaigns{campaign_of(0, {scenario("s", {"law"})}),
                        campaign_of(1, {scenario("other", {})})};
  EXPECT_THAT(statuses(campaigns), ElementsAre(Pair("law", Status::unchecked)));
  campaigns.push_back(campaign_of(2, {scenario("s", {"law"})}));
  EXPECT_THAT(statuses(campaigns), ElementsAre(Pair("law", Status::still_there)));
}

TEST(Nights, LetOnlyAnotherBuildThatProvedSomethingClearAFailure) {
  std::vector campaigns{campaign_of(0, {scenario("s", {"law"})}),
                        campaign_of(1, {scenario("s", {})})};
  const auto verdict = [&] { return dashboard_of(campaigns).judgement.value().name(); };
  EXPECT_THAT(statuses(campaigns), ElementsAre(Pair("law", Status::gone)));
  EXPECT_EQ(verdict(), "held");

  campaigns[1].scenarios[0].judgement.kind = campaign::Judgement::Kind::proved_nothing;
  EXPECT_THAT(statuses(campaigns), ElementsAre(Pair("law", Status::unchecked)));

  judge(campaigns[1]);
  campaigns[1].build = campaigns[0].build;
  EXPECT_THAT(statuses(campaigns), ElementsAre(Pair("law", Status::still_there)));
  EXPECT_EQ(verdict(), "failed");
}

TEST(Nights, LetOnlyTheSameSettingsClearAFailure) {
  std::vector campaigns{campaign_of(0, {scenario("s", {"law"})}),
                        campaign_of(1, {scenario("s", {})})};
  campaigns[1].scenarios[0].settings = "faults=off";
  EXPECT_THAT(statuses(campaigns), ElementsAre(Pair("law", Status::gone))) << "from an old store";
  campaigns[0].scenarios[0].settings = "";
  EXPECT_THAT(statuses(campaigns), ElementsAre(Pair("law", Status::unchecked)));
  campaigns[0].scenarios[0].settings = "faults=off";
  EXPECT_THAT(statuses(campaigns), ElementsAre(Pair("law", Status::gone)));
}

TEST(Nights, AreNotCompletedByAShardOfOtherSettings) {
  std::vector campaigns{campaign_of(0, {scenario("s", {})}), campaign_of(0, {scenario("s", {})})};
  campaigns[1].build = campaigns[0].build;
  campaigns[0].shares = {{0, 2}};
  campaigns[1].shares = {{1, 2}};
  campaigns[0].scenarios[0].settings = campaigns[1].scenarios[0].settings = "";
  EXPECT_EQ(dashboard_of(campaigns).judgement.value().name(), "held");
  campaigns[1].scenarios[0].settings = "faults=off";
  EXPECT_EQ(dashboard_of(campaigns).judgement.value().name(), "incomplete");
}

TEST(Nights, DateAFailureFromTheStartOfItsStreak) {
  const std::vector campaigns{
      campaign_of(0, {scenario("s", {"law"})}), campaign_of(1, {scenario("s", {})}),
      campaign_of(2, {scenario("s", {"law"})}), campaign_of(3, {scenario("other", {})}),
      campaign_of(4, {scenario("s", {"law"})})};
  const auto nights = detail::nights_of(campaigns);
  EXPECT_EQ(detail::failure_histories(nights).at(0).since, 2);
}

TEST(Nights, DoNotCallKnownWhatFailedOneOfTheirCampaigns) {
  std::vector campaigns{campaign_of(0, {scenario("s", {"law"})}),
                        campaign_of(0, {scenario("s", {"law"})})};
  campaigns[0].elapsed = 8h;
  campaigns[0].scenarios[0].causes[0].known_until = "2030-12-31";
  EXPECT_THAT(statuses(campaigns), ElementsAre(Pair("law", Status::fresh)));
  campaigns[1].scenarios[0].settings = "faults=off";
  EXPECT_THAT(statuses(campaigns), ElementsAre(Pair("law", Status::fresh)));
}

TEST(Nights, JoinCampaignsThatRanSideBySideOrCompleteEachOther) {
  std::vector campaigns{campaign_of(0, {scenario("s", {"law"})}),
                        campaign_of(0, {scenario("s", {"law"})}),
                        campaign_of(0, {scenario("other", {})})};
  EXPECT_EQ(detail::nights_of(campaigns).size(), 2);

  campaigns[0].elapsed = 8h;
  const auto nights = detail::nights_of(campaigns);
  ASSERT_EQ(nights.size(), 1);
  EXPECT_EQ(nights[0].scenarios[0].totals.runs, 200);
  EXPECT_EQ(nights[0].scenarios[0].causes.at(0).count, 2);
}

TEST(Nights, CountACopiedCampaignOnce) {
  std::vector campaigns(2, campaign_of(0, {scenario("s", {})}));
  campaigns[1].scenarios[0].totals.runs = 150;
  const auto nights = detail::nights_of(campaigns);
  ASSERT_EQ(nights.size(), 1);
  EXPECT_EQ(nights[0].scenarios[0].totals.runs, 150);
}

bool regresses(const std::vector<double>& medians, double spread = 0.01,
               const std::string& name = "ours") {
  Measurements measurements;
  for (int night = static_cast<int>(medians.size()); night-- > 0;) {
    measurements.benchmarks.push_back(
        timings_of(night, {timing(name, medians[night], spread), timing("hold/derail", 1)}));
  }
  return !dashboard_of({}, measurements).regressions.empty();
}

TEST(Regressions, AreSlowdownsBeyondTheNoise) {
  EXPECT_TRUE(regresses({100, 101, 99, 100, 110}));
  EXPECT_TRUE(regresses({100, 120}));
  EXPECT_FALSE(regresses({100}));
  EXPECT_FALSE(regresses({100, 101, 99, 100, 103}));
  EXPECT_FALSE(regresses({100, 101, 99, 100, 50}));
  EXPECT_FALSE(regresses({100, 101, 99, 100, 115}, 0.1)) << "repetitions differ as much";
  EXPECT_FALSE(regresses({100, 85, 115, 90, 110, 120})) << "nights differ as much";
}

TEST(Regressions, AreNeitherRaisedNorHiddenByOneOddNight) {
  EXPECT_FALSE(regresses({100, 101, 99, 50, 100}));
  EXPECT_FALSE(regresses({100, 101, 99, 200, 100}));
  EXPECT_TRUE(regresses({100, 101, 99, 200, 120}));
}

TEST(Regressions, AreNotThoseOfAPeerOrOfARetiredBenchmark) {
  EXPECT_FALSE(regresses({100, 200}, 0.01, "hold/ns3"));
  const Measurements retired{{timings_of(0, {timing("a", 1)}), timings_of(1, {timing("a", 9)}),
                              timings_of(2, {timing("b", 1)})}};
  EXPECT_THAT(dashboard_of({}, retired).regressions, IsEmpty());
}

TEST(Series, AreNotCurrentOnceAnotherCommitIsTimedWithoutThem) {
  std::vector runs{timings_of(0, {timing("a", 1)}), timings_of(0, {timing("b", 1)})};
  runs[0].from.commit = runs[1].from.commit = "abc";
  EXPECT_TRUE(detail::series_of(runs)[0].current);
  runs[1].from.commit = "def";
  EXPECT_FALSE(detail::series_of(runs)[0].current);
}

TEST(Series, PairOursWithAPeerOfTheSameRunAndSize) {
  const std::vector runs{
      timings_of(0, {timing("hold/derail/64", 10), timing("hold/derail/1024", 10)}),
      timings_of(1, {timing("hold/derail/64", 20), timing("hold/ns3/64", 100)})};
  const auto series = detail::series_of(runs);
  ASSERT_EQ(series[0].peers.size(), 1);
  EXPECT_EQ(series[0].peers[0].peer, "ns3");
  EXPECT_THAT(series[0].peers[0].by_run, ElementsAre(Pair(1, 5.0)));
  EXPECT_THAT(series[1].peers, IsEmpty());
}

TEST(Dashboard, EmbedsChartJsWithItsLicenceAndHoldsTextOnlyAsData) {
  std::vector campaigns{campaign_of(0, {scenario("s", {"</script><img>\xff"})})};
  campaigns[0].label = "<!--<img>";
  const std::string html = dashboard_of(campaigns).html;
  for (const char* wanted : {"Chart.js Contributors", "Permission is hereby", "\\u003cimg>"}) {
    EXPECT_NE(html.find(wanted), html.npos) << wanted;
  }
  for (const char* unwanted : {"<img>", "\xff", " src="}) {
    EXPECT_EQ(html.find(unwanted), html.npos) << unwanted;
  }
}

}  // namespace
}  // namespace derail
