#include <derail/sim/campaign/internal/agenda.hpp>
#include <derail/sim/campaign/internal/seed_queue.hpp>
#include <derail/sim/campaign/internal/store.hpp>
#include <derail/sim/cli/internal/figures.hpp>
#include <derail/sim/cli/internal/limits.hpp>
#include <derail/sim/engine/dice.hpp>
#include <derail/sim/engine/quantity.hpp>
#include <derail/sim/sim.hpp>
#include <derail/sim/testing/checks.hpp>

#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>

namespace derail::campaign {
namespace {

using Numbers = std::set<std::uint64_t>;

Numbers seeds_of(const SpanSet& set, Share share = {}) {
  Numbers seeds;
  for (const Span& span : set.spans()) {
    for (std::uint64_t at = span.begin; at < span.end; ++at) seeds.insert(share.seed_at(at));
  }
  return seeds;
}

Span any_span(Dice& dice) {
  const std::uint64_t begin = dice.below(30);
  return {begin, begin + dice.below(8)};
}

TEST(SpanSet, BehavesAsASetOfNumbers) {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    Dice dice(0, seed);
    SpanSet set;
    Numbers expected;
    for (int step = 0; step < 8; ++step) {
      const Span span = any_span(dice);
      Numbers missing;
      for (std::uint64_t at = span.begin; at < span.end; ++at) {
        if (expected.insert(at).second) missing.insert(at);
      }
      ASSERT_EQ(seeds_of(set.missing_from(span)), missing) << seed;
      set.add(span);
      ASSERT_EQ(seeds_of(set), expected) << seed;
      const auto touch = [](Span left, Span right) { return left.end >= right.begin; };
      ASSERT_EQ(std::ranges::adjacent_find(set.spans(), touch), set.spans().end()) << seed;
    }
  }
}

TEST(Shares, OverlapExactlyWhenTheyHaveASeedInCommon) {
  for (std::uint64_t seed = 0; seed < 2000; ++seed) {
    Dice dice(1, seed);
    std::array<Share, 2> shares;
    std::array<SpanSet, 2> sets;
    for (const int i : {0, 1}) {
      shares[i].count = 1 + dice.below(6);
      shares[i].index = dice.below(shares[i].count);
      for (int spans = 0; spans < 3; ++spans) sets[i].add(any_span(dice));
    }
    const Numbers first = seeds_of(sets[0], shares[0]);
    const bool expected = std::ranges::any_of(seeds_of(sets[1], shares[1]),
                                              [&](std::uint64_t s) { return first.contains(s); });
    ASSERT_EQ(overlap(shares[0], sets[0], shares[1], sets[1]), expected) << seed;
  }
}

TEST(SeedQueue, SharesTimeEvenlyBetweenFastAndSlowScenarios) {
  SeedQueue queue({.time = 1h}, {.targets = {{}, {}}});
  const std::array<Seconds, 2> pace{20us, 100ms};
  std::array<Seconds, 2> spent{};
  for (int batches = 0; batches < 500; ++batches) {
    const Batch batch = *queue.take(50ms);
    const Seconds took = pace[batch.target] * batch.positions.size();
    EXPECT_LT(took, 101ms);
    queue.settle(batch, batch.positions, took);
    spent[batch.target] += took;
  }
  EXPECT_GT(spent[0], 10s);
  EXPECT_NEAR(spent[0].count(), spent[1].count(), 0.11);
}

// Gives when a cause that is found at once gets shrunk, and for how long.
std::pair<Seconds, Seconds> first_inquiry_of_programs(Duration time, bool fail_fast) {
  const Scenario scenario{"world"};
  const Request request{.targets = {{.scenario = &scenario}},
                        .declared = {{.program_files = {"/bin/true"}}},
                        .time = time,
                        .fail_fast = fail_fast};
  CampaignRecord campaign{.shards = {{.targets = {{}}}}};
  SeedQueue seeds(request, campaign.shards.front());
  CauseTracker causes(request, campaign);
  Agenda agenda(request, seeds, causes, {});
  causes.note(0, {.law = "a law"});
  for (Seconds now = 0s;; now += 1s) {
    const Task task = agenda.next(now).value();
    if (const auto* const inquiry = std::get_if<Inquiry>(&task)) return {now, inquiry->budget};
    seeds.settle(std::get<Batch>(task), std::get<Batch>(task).positions, 1s);
    agenda.charge(task, 1s);
  }
}

TEST(Agenda, LetsAShortSearchOfProgramsEndBeforeItShrinks) {
  using When = std::pair<Seconds, Seconds>;
  EXPECT_EQ(first_inquiry_of_programs(20s, false), When(20s, 40s));
  EXPECT_EQ(first_inquiry_of_programs(20s, true), When(0s, 40s));
  EXPECT_EQ(first_inquiry_of_programs(10min, false), When(0s, 40s));
}

TEST(SeedQueue, LeavesNoGapWhenTimeRunsOut) {
  for (std::uint64_t seed = 0; seed < 50; ++seed) {
    Dice dice(2, seed);
    SeedQueue queue({.time = 1h}, {.first_seed = 7, .targets = {{}}});
    SpanSet done;
    for (int batches = 0; const auto batch = queue.take(50ms); ++batches) {
      const std::uint64_t crash = batch->positions.begin + dice.below(batch->positions.size());
      const Span part = dice.below(3) == 0 ? Span{crash, crash + 1} : batch->positions;
      ASSERT_EQ(done.missing_from(part).spans(), std::vector{part}) << seed;
      done.add(part);
      queue.settle(*batch, part, 1ms);
      if (batches == 10) queue.narrow(SeedQueue::Scope::gaps);
    }
    ASSERT_EQ(done.spans().size(), 1U) << seed;
    EXPECT_EQ(done.spans().front().begin, 7U);
  }
}

TEST(Store, GivesBackWhatWasSaved) {
  const std::string folder = testing::TempDir() + "derail-store-" + std::to_string(getpid());
  TargetRecord target{.fingerprint = "f",
                      .results = {.name = "file.toml",
                                  .scenario = "s",
                                  .totals = {.runs = 3, .events = 9, .digest = ~0ULL, .cpu = 2s},
                                  .probes = {{"z", 0}, {"a", 2}},
                                  .causes = {{.law = std::string("'\0\xff", 3),
                                              .count = 2,
                                              .case_path = "cases/1/a b.toml",
                                              .known_until = "2030-01-01"}}}};
  target.results.totals.faults[Fault::disk] = 4;
  target.done.add({5, 8});
  CampaignRecord campaign{
      .number = 1,
      .label = "night",
      .shards = {{.request = "r", .share = {1, 3}, .program = "p", .targets = {target}}}};
  Store(folder, Store::Access::write).save(campaign);
  std::filesystem::create_directories(folder + "/cases/1");
  std::ofstream(folder + "/cases/1/a b.toml") << "\n";

  const auto again = Store(folder, Store::Access::read).load_all();
  const std::vector<Results> all = read_results(folder);
  std::filesystem::remove_all(folder);

  EXPECT_EQ(again.at(0).shards.at(0).targets.at(0).done.spans(), target.done.spans());
  const Results& results = all.at(0);
  EXPECT_EQ(results.label, "night");
  EXPECT_EQ(results.totals().digest, ~0ULL);
  EXPECT_EQ(results.totals().faults, target.results.totals.faults);
  EXPECT_EQ(results.unreached(), std::vector<std::string>{"file.toml: z"});
  EXPECT_EQ(results.judgement.name(), "incomplete");
  EXPECT_EQ(results.scenarios.at(0).judgement.name(), "proved_nothing");
  const Cause& cause = results.scenarios.at(0).causes.at(0);
  EXPECT_EQ(cause.law, target.results.causes[0].law);
  EXPECT_EQ(cause.replay, "p replay '" + folder + "/cases/1/a b.toml'");
}

TEST(TestHelpers, FailAWorldThatProvesNothing) {
  const auto world_that_waits = [](int times) {
    return [times](World& world) {
      world.always("a law that only fails");
      world.add_node("sleeper", [times](Node& self) {
        for (int i = 0; i < times; ++i) self.sleep(1ms);
      });
    };
  };
  EXPECT_TRUE(check_seeds(world_that_waits(3), {.seeds = 5}).passed);
  const TestResult idle = check_seeds(world_that_waits(0), {.seeds = 5});
  EXPECT_FALSE(idle.passed);
  EXPECT_EQ(idle.report, "test proved nothing: nothing happened, and nothing was checked.\n");
}

TEST(Quantities, AreReadAsPeopleTypeThem) {
  for (const char* text :
       {"1500000", "1,500,000", "1_500_000", "1.5e6", "15E+5", "1.5M", " 1,500 k"}) {
    EXPECT_EQ(parse_count(text), 1'500'000) << text;
  }
  EXPECT_EQ(parse_count("9,007,199,254,740,991"), (std::int64_t{1} << 53) - 1);
  for (const char* text : {"", "k", "e", "1e", ".", "1,5", "1,0000", ",100", "1.5", "1e-3", "1e19",
                           "10e18", "1kk", "1.2.3k", "0x10"}) {
    EXPECT_EQ(parse_count(text), std::nullopt) << text;
  }
  for (const char* text : {"1536", "1,536M", "1.5G", "1.5 GiB", "1536mb", "1572864k"}) {
    EXPECT_EQ(parse_size(text), std::int64_t{1536} << 20) << text;
  }
  for (const char* text : {"", "G", "-1G", "2X", "9999999T"})
    EXPECT_EQ(parse_size(text), std::nullopt) << text;
}

TEST(UsableCores, StayWithinTheQuotaOfEveryEnclosingGroup) {
  const std::filesystem::path root =
      testing::TempDir() + "derail-cores-" + std::to_string(getpid());
  const auto write = [&](const std::string& file, const std::string& text) {
    std::filesystem::create_directories((root / file).parent_path());
    std::ofstream(root / file) << text;
  };
  const std::uint64_t all = cli::usable_cores(root);
  write("proc/self/cgroup", "2:cpu,cpuacct:/old\n0::/job/step\n");
  write("sys/fs/cgroup/job/step/cpu.max", "max 100000\n");
  EXPECT_EQ(cli::usable_cores(root), all);
  write("sys/fs/cgroup/job/cpu.max", "50000 100000\n");
  EXPECT_EQ(cli::usable_cores(root), 1U);
  write("sys/fs/cgroup/job/cpu.max", "150000 100000\n");
  EXPECT_EQ(cli::usable_cores(root), std::min<std::uint64_t>(all, 2));
  write("sys/fs/cgroup/cpu,cpuacct/old/cpu.cfs_quota_us", "100000\n");
  write("sys/fs/cgroup/cpu,cpuacct/old/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(cli::usable_cores(root), 1U);
  std::filesystem::remove_all(root);
}

TEST(Figures, RoundIntoTheNextUnit) {
  EXPECT_EQ(cli::rough(999.0), "999");
  EXPECT_EQ(cli::rough(12'345.0), "12.3k");
  EXPECT_EQ(cli::rough(999'900.0), "1.00M");
  EXPECT_EQ(cli::rough(Seconds(0.9999)), "1.0s");
  EXPECT_EQ(cli::rough(Seconds(59.99)), "1m 0s");
  EXPECT_EQ(cli::rough(Seconds(8h + 5min)), "8h 5m");
}

}  // namespace
}  // namespace derail::campaign
