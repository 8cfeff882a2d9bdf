#include <derail/sim/campaign/internal/seed_queue.hpp>
#include <derail/sim/campaign/internal/store.hpp>
#include <derail/sim/cli/internal/figures.hpp>
#include <derail/sim/engine/dice.hpp>

#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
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
  Store(folder, Store::Access::write)
      .save({.number = 1,
             .label = "night",
             .shards = {{.request = "r", .share = {1, 3}, .program = "p", .targets = {target}}}});

  const auto again = Store(folder, Store::Access::read).load_latest("r", {1, 3});
  const std::vector<Results> all = read_results(folder);
  std::filesystem::remove_all(folder);

  EXPECT_EQ(again.value().shards.at(0).targets.at(0).done.spans(), target.done.spans());
  const Results& results = all.at(0);
  EXPECT_EQ(results.label, "night");
  EXPECT_EQ(results.totals().digest, ~0ULL);
  EXPECT_EQ(results.totals().faults, target.results.totals.faults);
  EXPECT_EQ(results.unreached(), std::vector<std::string>{"file.toml: z"});
  EXPECT_FALSE(results.failed());
  const Cause& cause = results.scenarios.at(0).causes.at(0);
  EXPECT_EQ(cause.law, target.results.causes[0].law);
  EXPECT_EQ(cause.replay, "p replay '" + folder + "/cases/1/a b.toml'");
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
