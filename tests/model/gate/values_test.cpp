#include <derail/model/gate/and.hpp>
#include <derail/model/gate/check_laws.hpp>
#include <derail/model/gate/epoch.hpp>
#include <derail/model/gate/producer.hpp>

#include "stations.hpp"

#include <gtest/gtest.h>

#include <limits>
#include <map>

namespace derail::gate {
namespace {

using Entry = VersionVector::Entry;

constexpr std::uint64_t highest = std::numeric_limits<std::uint64_t>::max();

TEST(Stamp, OrdersByPhysicalLogicalTagStation) {
  EXPECT_LT((Stamp{1, 9, 9, two}), (Stamp{2, 0, 0, one}));
  EXPECT_LT((Stamp{1, 1, 9, two}), (Stamp{1, 2, 0, one}));
  EXPECT_LT((Stamp{1, 1, 1, two}), (Stamp{1, 1, 2, one}));
  EXPECT_LT((Stamp{1, 1, 1, one}), (Stamp{1, 1, 1, two}));
}

TEST(VersionVector, MissingMeansZero) {
  const auto vector = VersionVector::of({0, 5});
  EXPECT_EQ(vector[one], 0);
  EXPECT_EQ(vector[two], 5);
  EXPECT_EQ(vector[StationId{0}], 0);
  EXPECT_EQ(vector.size(), 1);
  EXPECT_EQ(VersionVector::of({0, 0}), VersionVector{});
}

TEST(VersionVector, ComparesPointwise) {
  EXPECT_LT(VersionVector::of({1}), VersionVector::of({1, 1}));
  EXPECT_GT(VersionVector::of({2, 1}), VersionVector::of({0, 1}));
  EXPECT_EQ(VersionVector::of({2, 1}) <=> VersionVector::of({1, 2}),
            std::partial_ordering::unordered);
  EXPECT_EQ(VersionVector::of({1}) <=> VersionVector::of({0, 1}), std::partial_ordering::unordered);
}

TEST(VersionVector, MergesManyScatteredStations) {
  VersionVector left;
  VersionVector right;
  for (std::uint32_t step = 100; step > 0; --step) {
    left.raise(StationId{step * 2}, 1);
    right.raise(StationId{step * 3}, 2);
  }
  left.merge(right);
  left.merge(left);
  for (std::uint32_t id = 1; id <= 300; ++id) {
    const std::uint64_t from_left = id % 2 == 0 && id <= 200 ? 1 : 0;
    EXPECT_EQ(left[StationId{id}], id % 3 == 0 ? 2 : from_left) << id;
  }
}

TEST(VersionVector, TreatsLowAndHighStationsAlike) {
  constexpr std::array<std::uint32_t, 5> ids{0, 9, 10, 12, 4'000'000'000};
  const auto from_bits = [&](unsigned bits) {
    VersionVector vector;
    for (std::size_t i = ids.size(); i-- > 0;) vector.raise(StationId{ids[i]}, (bits >> i) & 1);
    return vector;
  };
  for (unsigned left = 0; left < 32; ++left) {
    EXPECT_EQ(std::ranges::distance(from_bits(left)), std::popcount(left));
    for (unsigned right = 0; right < 32; ++right) {
      EXPECT_EQ(from_bits(left) <= from_bits(right), (left & ~right) == 0);
      VersionVector merged = from_bits(left);
      merged.merge(from_bits(right));
      EXPECT_EQ(merged, from_bits(left | right));
      const unsigned leads = left & ~right & ~4U;
      const auto lead = from_bits(left).first_lead(from_bits(right), StationId{ids[2]});
      ASSERT_EQ(lead.has_value(), leads != 0);
      EXPECT_TRUE(!lead || lead->station == StationId{ids[std::countr_zero(leads)]});
    }
  }
}

TEST(VersionVector, MatchesAShortVectorAnywhereInALongOne) {
  VersionVector known;
  for (std::uint32_t id = 2000; id < 2060; id += 2) known.raise(StationId{id}, 5);
  for (std::uint32_t id = 1999; id <= 2060; ++id) {
    VersionVector few;
    few.raise(StationId{2020}, 5);
    few.raise(StationId{id}, 5);
    const bool is_new = known[StationId{id}] == 0;
    EXPECT_EQ(few.leads(known, StationId{1}), is_new) << id;

    few.raise(StationId{id}, 6);
    VersionVector merged = known;
    merged.merge(few);
    EXPECT_EQ(merged[StationId{id}], 6U) << id;
    EXPECT_EQ(merged.size(), known.size() + (is_new ? 1 : 0)) << id;
  }
}

TEST(VersionVector, AgreesWithAMapOnAnyStationsAndCounts) {
  using Counts = std::map<std::uint32_t, std::uint64_t>;
  constexpr std::array<std::uint32_t, 9> ids{0, 3, 11, 12, 500, 1023, 1024, 1030, 4'000'000'000};
  constexpr std::array<std::uint64_t, 6> levels{0, 1, 0x7ffffffe, 0x7fffffff, 0x80000000, highest};
  std::uint64_t state = 1;
  const auto any_of = [&](const auto& values) {
    state = state * 6364136223846793005 + 1442695040888963407;
    return values[(state >> 33) % values.size()];
  };
  const auto raise_some = [&](VersionVector& vector, Counts& model) {
    for (int left = any_of(std::array{0, 1, 2, 6}); left > 0; --left) {
      const std::uint32_t id = any_of(ids);
      const std::uint64_t count = any_of(levels);
      vector.raise(StationId{id}, count);
      if (count > 0) model[id] = std::max(model[id], count);
    }
  };
  const auto first_lead = [](const Counts& model, Counts other, std::uint32_t except) {
    for (const auto& [id, count] : model) {
      if (count > other[id] && id != except) return std::optional(Entry{StationId{id}, count});
    }
    return std::optional<Entry>();
  };
  for (int round = 0; round < 3000; ++round) {
    VersionVector left;
    Counts left_model;
    raise_some(left, left_model);
    VersionVector right = left;
    Counts right_model = left_model;
    raise_some(left, left_model);
    raise_some(right, right_model);

    const std::uint32_t except = any_of(ids);
    const auto lead = first_lead(left_model, right_model, except);
    ASSERT_EQ(left.first_lead(right, StationId{except}), lead);
    ASSERT_EQ(left.leads(right, StationId{except}), lead.has_value());
    ASSERT_EQ(left <= right, !first_lead(left_model, right_model, 1));
    ASSERT_EQ(left == right, left_model == right_model);

    left.merge(right);
    right = left;
    for (const auto& [id, count] : right_model) left_model[id] = std::max(left_model[id], count);
    std::vector<Entry> expected;
    for (const auto& [id, count] : left_model) expected.push_back({StationId{id}, count});
    ASSERT_TRUE(std::ranges::equal(right, expected));
    ASSERT_EQ(right.size(), expected.size());
  }
}

TEST(Text, ReadsWell) {
  EXPECT_EQ(fmt::format("{} {}", Stamp{17, 2, 0, two}, Stamp{17, 2, 5, two}), "17.2@2 17.2/5@2");
  EXPECT_EQ(testing::PrintToString(Stamp{1, 0, 0, one}), "1.0@1");
  EXPECT_EQ(text(std::pair{VersionVector::of({4, 0, 1}), 7}), "({1:4, 3:1}, 7)");
  EXPECT_EQ(text(AndProgress<VersionVector, int>{{}, 3}), "({}, 3)");
  EXPECT_EQ(text(EpochProgress{}), "no epoch");
  EXPECT_EQ(text(EpochProgress{EpochAddress{2, one, 3}}), "generation 2 of 1#3");
  EXPECT_EQ(text(LawBreak{LawError::DeliverableAndStale, Endpoint::Upper}),
            "DeliverableAndStale at Upper");
  EXPECT_EQ(text(std::map<int, std::optional<int>>{{1, 2}, {3, {}}}), "[(1, 2), (3, none)]");
  struct Plain {
    StationId origin;
    std::optional<bool> urgent;
    VersionVector known;
  };
  EXPECT_EQ(text(Plain{two, true, {}}), "(2, true, {})");
  struct Opaque {
    explicit Opaque() = default;
  };
  EXPECT_EQ(text(Opaque{}), "?");
}

Producer producer_at(HybridClock clock) { return *Producer::create(one, {}, clock); }

HybridClock after_observing(HybridClock previous, std::uint64_t reading, HybridClock remote) {
  Producer producer = producer_at(previous);
  producer.observe(reading, {remote.physical, remote.logical, 0, two}, {});
  return producer.clock();
}

TEST(Producer, RefusesStationZero) { EXPECT_FALSE(Producer::create(StationId{0})); }

TEST(Producer, NumbersEventsAndCopiesItsKnowledge) {
  Producer sender = *Producer::create(two);
  Producer receiver = producer_at({});
  const auto first = *sender.produce(10, 7, 'a');
  EXPECT_EQ(first, (Event<VersionVector, char>{{10, 0, 7, two}, VersionVector::of({0, 1}), 'a'}));
  receiver.observe(3, first);
  const auto reply = *receiver.produce(4, 0, 'b');
  EXPECT_EQ(reply.stamp, (Stamp{10, 2, 0, one}));
  EXPECT_EQ(reply.dep, VersionVector::of({1, 1}));
}

TEST(Producer, ClockTakesTheLatestOfPreviousReadingAndRemote) {
  EXPECT_EQ(after_observing({5, 3}, 9, {7, 8}), (HybridClock{9, 0}));
  EXPECT_EQ(after_observing({9, 3}, 9, {7, 8}), (HybridClock{9, 4}));
  EXPECT_EQ(after_observing({5, 9}, 7, {7, 2}), (HybridClock{7, 3}));
  EXPECT_EQ(after_observing({7, 3}, 1, {7, 8}), (HybridClock{7, 9}));
  EXPECT_EQ(after_observing({7, 8}, 1, {7, 3}), (HybridClock{7, 9}));
  EXPECT_EQ(after_observing({7, 0}, 1, {7, 65535}), (HybridClock{8, 0}));
}

TEST(Producer, RefusesSkewPastTheBoundUnchanged) {
  Producer producer = producer_at({});
  const Producer before = producer;
  const Event<VersionVector, int> event{{110, 0, 0, two}, VersionVector::of({0, 1}), 0};
  EXPECT_EQ(producer.try_observe(100, event, 9), fail(SkewExceeded{10, 9}));
  EXPECT_EQ(producer, before);
  EXPECT_TRUE(producer.try_observe(100, event, 10));
  EXPECT_EQ(producer.knowledge(), event.dep);
  EXPECT_TRUE(producer.try_observe(500, event, 0));
  EXPECT_TRUE(producer.try_observe(100, event, highest));
}

TEST(Producer, ResumesFromItsParts) {
  Producer producer = producer_at({});
  ASSERT_TRUE(producer.produce(50, 0, 0));
  Producer resumed = *Producer::create(one, producer.knowledge(), producer.clock());
  EXPECT_EQ(*resumed.produce(20, 0, 0), *producer.produce(20, 0, 0));
}

TEST(Producer, NeverWrapsAround) {
  Producer late = producer_at(after_observing({}, 0, {highest, 65535}));
  EXPECT_FALSE(late.produce(0, 0, 0));
  EXPECT_TRUE(late.knowledge().empty());
  Producer prolific = *Producer::create(one, VersionVector::of({highest}));
  EXPECT_FALSE(prolific.produce(5, 0, 0));
  EXPECT_EQ(prolific.clock(), HybridClock{});
}

}  // namespace
}  // namespace derail::gate
