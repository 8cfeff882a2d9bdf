#include <derail/model/gate/and.hpp>
#include <derail/model/gate/check_laws.hpp>
#include <derail/model/gate/epoch.hpp>
#include <derail/model/gate/gates.hpp>

#include "model/gate/faulty_gates.hpp"
#include "stations.hpp"

#include <gtest/gtest.h>

#include <limits>

namespace derail::gate {
namespace {

using enum Status;
using enum LawError;
constexpr auto counts = VersionVector::of;

template <class Left, class Right>
concept Combinable = requires { typename And<Left, Right>; };

struct AdvancesACopy : Fifo {
  static void advance(Progress progress, StationId sender, Dep dep) { progress.raise(sender, dep); }
};

static_assert(!Gate<int> && !Gate<AdvancesACopy>);
static_assert(Gate<EpochGate> && !ReleaseDrivenGate<EpochGate>);
static_assert(Combinable<And<Causal, Fifo>, Quorum> && !Combinable<Fifo, EpochGate>);
static_assert(IndexedGate<And<Causal, Quorum>> && IndexedGate<EpochGate>);
static_assert(!IndexedGate<faulty::ForgetsStale> && !IndexedGate<And<Fifo, faulty::ForgetsStale>>);

TEST(Causal, WantsTheSendersNextAndAllElseItKnew) {
  const VersionVector progress = counts({2, 1});
  EXPECT_EQ(status<Causal>(progress, one, counts({3, 1})), Deliverable);
  EXPECT_EQ(status<Causal>(progress, one, counts({3, 2})), Waiting);
  EXPECT_EQ(status<Causal>(progress, one, counts({3, 1, 1})), Waiting);
  EXPECT_EQ(status<Causal>(progress, one, counts({4})), Waiting);
  EXPECT_EQ(status<Causal>(progress, one, counts({2, 9})), Stale);
  EXPECT_EQ(status<Causal>({}, one, {}), Stale);
}

TEST(Fifo, WantsTheSendersNext) {
  const VersionVector progress = counts({2});
  EXPECT_EQ(status<Fifo>(progress, one, 2), Stale);
  EXPECT_EQ(status<Fifo>(progress, one, 3), Deliverable);
  EXPECT_EQ(status<Fifo>(progress, one, 4), Waiting);
  EXPECT_EQ(status<Fifo>(progress, two, 1), Deliverable);
}

TEST(Fifo, DeliversNothingPastTheHighestCount) {
  constexpr std::uint64_t highest = std::numeric_limits<std::uint64_t>::max();
  for (const std::uint64_t number : {std::uint64_t{0}, highest}) {
    EXPECT_FALSE(Fifo::deliverable(counts({highest}), one, number));
    EXPECT_FALSE(Causal::deliverable(counts({highest}), one, counts({number})));
  }
}

TEST(Quorum, CountsDifferentStations) {
  VersionVector progress;
  EXPECT_EQ(status<Quorum>(progress, one, 0), Deliverable);
  Quorum::advance(progress, one, 0);
  Quorum::advance(progress, one, 0);
  EXPECT_EQ(status<Quorum>(progress, one, 2), Waiting);
  Quorum::advance(progress, two, 1);
  EXPECT_EQ(status<Quorum>(progress, one, 2), Deliverable);
  EXPECT_EQ(progress, counts({1, 1}));
}

TEST(And, DeliversOnBothAndDropsOnEither) {
  using Both = And<Fifo, Quorum>;
  Both::Progress progress;
  EXPECT_EQ(status<Both>(progress, one, {1, 0}), Deliverable);
  EXPECT_EQ(status<Both>(progress, one, {1, 1}), Waiting);
  EXPECT_EQ(status<Both>(progress, one, {2, 0}), Waiting);
  Both::advance(progress, one, {2, 0});
  EXPECT_EQ(progress, (Both::Progress{counts({2}), counts({1})}));
  EXPECT_EQ(status<Both>(progress, one, {1, 5}), Stale);
}

TEST(And, OrdersProgressComponentwise) {
  using Pair = AndProgress<int, int>;
  EXPECT_LT((Pair{1, 1}), (Pair{1, 2}));
  EXPECT_GT((Pair{2, 2}), (Pair{1, 1}));
  EXPECT_EQ((Pair{1, 2} <=> Pair{2, 1}), std::partial_ordering::unordered);
}

TEST(EpochGate, DeliversOnlyTheAdoptedAddress) {
  const EpochAddress address{2, one, 1};
  EXPECT_EQ(status<EpochGate>({}, one, address), Waiting);
  EXPECT_EQ(status<EpochGate>({address}, two, address), Deliverable);
  EXPECT_EQ(status<EpochGate>({address}, one, {2, one, 2}), Stale);
  EXPECT_EQ(status<EpochGate>({address}, one, {1, one, 1}), Stale);
  EXPECT_EQ(status<EpochGate>({address}, one, {3, one, 1}), Waiting);
}

template <Gate G>
std::optional<LawBreak> law_broken(const typename G::Progress& lower,
                                   const typename G::Progress& upper, const typename G::Dep& dep) {
  const auto checked = check_gate_laws<G>(lower, upper, one, dep);
  return checked ? std::nullopt : std::optional(checked.error());
}

TEST(CheckGateLaws, NeedsARisingPair) {
  EXPECT_EQ(law_broken<Fifo>(counts({1}), counts({1}), 2), std::nullopt);
  EXPECT_EQ(law_broken<Fifo>(counts({2}), counts({1}), 1), LawBreak{ProgressDescends});
  EXPECT_EQ(law_broken<Fifo>(counts({1}), counts({0, 1}), 1), LawBreak{ProgressIncomparable});
  EXPECT_EQ(law_broken<EpochGate>({{{1, one, 1}}}, {{{1, two, 1}}}, {}),
            LawBreak{ProgressIncomparable});
}

TEST(CheckGateLaws, NamesTheLawAndTheLowerEndpointFirst) {
  using enum Endpoint;
  EXPECT_EQ(law_broken<faulty::Overwrites>(counts({2}), counts({3}), counts({1})),
            (LawBreak{AdvanceNotMonotone, Lower}));
  EXPECT_EQ(law_broken<faulty::Overwrites>({}, counts({0, 1}), counts({1})),
            (LawBreak{AdvanceNotMonotone, Upper}));
  EXPECT_EQ(law_broken<faulty::DeliversRepeats>(counts({1}), counts({1}), 1),
            (LawBreak{DeliverableAndStale, Lower}));
  EXPECT_EQ(law_broken<faulty::DeliversRepeats>({}, counts({1}), 1),
            (LawBreak{DeliverableAndStale, Upper}));
  EXPECT_EQ(law_broken<faulty::ForgetsStale>(counts({1}), counts({2}), 1),
            LawBreak{StaleNotTerminal});
  EXPECT_EQ(law_broken<faulty::OnlyAtBottom>({}, counts({1}), 0), LawBreak{StableNotUpClosed});
}

}  // namespace
}  // namespace derail::gate
