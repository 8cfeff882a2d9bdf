#include <derail/model/gate/and.hpp>
#include <derail/model/gate/gates.hpp>
#include <derail/model/gate/ideal.hpp>
#include <derail/model/gate/reference.hpp>

#include "stations.hpp"

#include <gtest/gtest.h>

#include <memory>
#include <vector>

namespace derail::gate {
namespace {

using Ids = std::vector<int>;

Stamp at(std::uint64_t physical, StationId sender = one) { return {physical, 0, 0, sender}; }

Ids drain(auto& backlog) {
  Ids ids;
  while (const auto event = backlog.pop_ready()) ids.push_back(event->payload);
  return ids;
}

Ids frontier_of(const auto& backlog) {
  Ids ids;
  for (const auto* event : backlog.frontier()) ids.push_back(event->payload);
  return ids;
}

struct Component {
  template <class G>
  using With = Ideal<G, int>;
};
struct Reference {
  template <class G>
  using With = ReferenceIdeal<G, int>;
};

template <class>
class Backlog : public testing::Test {};
using Implementations = testing::Types<Component, Reference>;
TYPED_TEST_SUITE(Backlog, Implementations, );

TYPED_TEST(Backlog, ReleasesByStampThenArrival) {
  typename TypeParam::template With<Quorum> backlog;
  backlog.insert({at(5), 0, 1});
  backlog.insert({at(3), 0, 2});
  backlog.insert({at(5), 0, 3});
  backlog.insert({at(1), 1, 4});
  EXPECT_EQ(frontier_of(backlog), (Ids{2, 1, 3}));
  EXPECT_EQ(backlog.progress(), VersionVector{});
  EXPECT_EQ(drain(backlog), (Ids{2, 4, 1, 3}));
}

TYPED_TEST(Backlog, HoldsDuplicatesUntilOneIsReleased) {
  typename TypeParam::template With<Fifo> backlog;
  backlog.insert({at(1), 1, 1});
  backlog.insert({at(1), 1, 2});
  EXPECT_EQ(backlog.pending_len(), 2);
  EXPECT_EQ(drain(backlog), Ids{1});
  backlog.insert({at(1), 1, 3});
  EXPECT_EQ(backlog.pending_len(), 0);
}

TYPED_TEST(Backlog, WhenFullRefusesEvenADeliverableEventButNotAStaleOne) {
  typename TypeParam::template With<Fifo> backlog;
  EXPECT_TRUE(backlog.try_insert({at(2), 2, 2}, 1));
  EXPECT_TRUE(backlog.try_insert({at(0), 0, 0}, 1));
  const auto refused = backlog.try_insert({at(1), 1, 1}, 1);
  ASSERT_FALSE(refused);
  EXPECT_EQ(refused.error().capacity, 1);
  EXPECT_TRUE(backlog.is_deliverable(refused.error().event));
  backlog.insert(refused.error().event);
  EXPECT_EQ(drain(backlog), (Ids{1, 2}));
}

TYPED_TEST(Backlog, AdoptsOnlyLaterEpochs) {
  typename TypeParam::template With<EpochGate> backlog;
  const EpochAddress first{1, one, 1};
  const EpochAddress second{2, one, 1};
  const EpochAddress rival{2, two, 1};
  backlog.insert({at(1), first, 1});
  backlog.insert({at(2), second, 2});
  backlog.insert({at(3), rival, 3});
  EXPECT_TRUE(backlog.adopt_epoch(first));
  EXPECT_EQ(frontier_of(backlog), Ids{1});
  EXPECT_TRUE(backlog.adopt_epoch(second));
  EXPECT_TRUE(backlog.adopt_epoch(second));
  EXPECT_EQ(backlog.adopt_epoch(rival), fail(EpochConflict{second, rival}));
  EXPECT_EQ(backlog.adopt_epoch(first), fail(EpochConflict{second, first}));
  EXPECT_EQ(backlog.pending_len(), 1);
  EXPECT_EQ(drain(backlog), Ids{2});
}

TYPED_TEST(Backlog, ResumesFromItsParts) {
  typename TypeParam::template With<Fifo> backlog;
  backlog.insert({at(1), 1, 1});
  backlog.insert({at(3), 3, 3});
  backlog.insert({at(3), 3, 4});
  EXPECT_EQ(drain(backlog), Ids{1});
  decltype(backlog) resumed(backlog.progress(), backlog.held());
  resumed.insert({at(2), 2, 2});
  EXPECT_EQ(drain(resumed), (Ids{2, 3}));
}

TEST(Ideal, CarriesPayloadsThatOnlyMove) {
  Ideal<Fifo, std::unique_ptr<int>> ideal;
  EXPECT_TRUE(ideal.try_insert({at(1), 1, std::make_unique<int>(7)}, 1));
  EXPECT_EQ(*ideal.pop_ready()->payload, 7);
}

TEST(Ideal, DestroysEventsAsTheyTurnStale) {
  const auto shared = std::make_shared<int>();
  Ideal<Causal, std::shared_ptr<int>> ideal;
  for (int copy = 0; copy < 100; ++copy) {
    ideal.insert({at(9), VersionVector::of({1, 5}), shared});  // waits for station 2
    ideal.insert({at(9), VersionVector::of({7}), nullptr});
  }
  ideal.insert({at(1), VersionVector::of({1}), nullptr});
  ASSERT_TRUE(ideal.pop_ready());
  EXPECT_EQ(shared.use_count(), 1);
  EXPECT_EQ(ideal.pending_len(), 100);
}

/// Counts how often Ideal asks about an event.
template <class Inner>
struct Counted : Inner {
  static inline std::uint64_t questions = 0;

  static bool stale(const typename Inner::Progress& progress, StationId sender,
                    const typename Inner::Dep& dep) {
    ++questions;
    return Inner::stale(progress, sender, dep);
  }
};

}  // namespace

template <class Inner>
struct Wakeups<Counted<Inner>> : Wakeups<Inner> {};

namespace {

constexpr int many = 2000;

/// Inserts events `many` down to 1, polling after each, and expects them back from 1 up.
template <class G>
void expect_no_rescans(const auto& sender_of, const auto& dep_of) {
  Ideal<Counted<G>, int> ideal;
  Counted<G>::questions = 0;
  int released = 0;
  for (int id = many; id > 0; --id) {
    ideal.insert({at(id, sender_of(id)), dep_of(id), id});
    while (const auto event = ideal.pop_ready()) ASSERT_EQ(event->payload, ++released);
  }
  EXPECT_EQ(released, many);
  EXPECT_LT(Counted<G>::questions, 15 * many);
}

TEST(Ideal, NeverRescansAReversedBacklog) {
  const auto in_turns = [](int id) { return id % 2 == 1 ? one : two; };
  const auto vector = [](std::uint64_t id) { return VersionVector::of({(id + 1) / 2, id / 2}); };
  const auto own_station = [](std::uint32_t id) { return StationId{id}; };
  expect_no_rescans<Fifo>([](int) { return one; }, [](std::uint64_t id) { return id; });
  expect_no_rescans<Causal>(in_turns, vector);
  expect_no_rescans<And<Causal, Fifo>>(
      in_turns, [&](std::uint64_t id) { return std::pair{vector(id), (id + 1) / 2}; });
  expect_no_rescans<Quorum>(own_station, [](std::uint64_t id) { return id - 1; });
}

TEST(Ideal, NeverRescansOnAdoptingAnEpoch) {
  Ideal<Counted<EpochGate>, int> ideal;
  const auto address = [](std::uint64_t generation) { return EpochAddress{generation, one, 1}; };
  for (int id = many; id > 0; --id) ideal.insert({at(1), address(id), id});
  for (int id = 1; id <= many; ++id) {
    ASSERT_TRUE(ideal.adopt_epoch(address(id)));
    ASSERT_EQ(ideal.pending_len(), many + 1 - id);
  }
  EXPECT_EQ(drain(ideal), Ids{many});
  EXPECT_LT(Counted<EpochGate>::questions, 15 * many);
}

}  // namespace
}  // namespace derail::gate
