#include <derail/scenarios/broadcast/broadcast.hpp>

#include "scenarios/first_failure.hpp"
#include "sim/world/staging.hpp"

#include <gmock/gmock.h>

#include <set>

namespace derail::scenarios {
namespace {

using staging::Lines;
using staging::stage;
using staging::Staged;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;

const Lines two_events{"op/s1/produce#0 = at 0s", "op/s1/produce#1 = at 100ms"};

BroadcastParts fifo() { return through_gate<gate::Fifo>({laws::DeliveryOrder::Fifo}); }

Staged run_with(const BroadcastParts& parts, const Lines& entries, const Settings& settings = {}) {
  return stage([&](World& world) { broadcast(world, parts); }, entries, settings);
}

std::string cause_of(const Staged& run) { return run.failure ? run.failure->violation.cause : ""; }

template <class Logic>
std::string cause_with(const Lines& entries, const Settings& settings = {}) {
  BroadcastParts parts = fifo();
  if constexpr (std::derived_from<Logic, Station>) {
    parts.station_with<Logic>();
  } else if constexpr (std::derived_from<Logic, Resender>) {
    parts.resend_with<Logic>();
  } else {
    parts.file_with<Logic>();
  }
  return cause_of(run_with(parts, entries, settings));
}

TEST(Broadcast, EachGateCarriesAHistoryAcrossAPowerOfTwo) {
  const auto shipped = [](World& world) { broadcast(world, through_shipped_gate(world)); };
  for (const char* gate : {"causal", "fifo", "quorum", "epoch", "causal+fifo", "fifo+quorum"}) {
    const Staged run = stage(shipped, two_events,
                             {{"gate", gate},
                              {"earlier_events", "4294967200"},
                              {"history", "200"},
                              {"storage", "disk"},
                              {"script", "at 50ms crash s1 for 10ms"}});
    EXPECT_EQ(cause_of(run), "") << gate;
    EXPECT_THAT(run.notes, Contains(HasSubstr("s3 delivers 1#4294967202"))) << gate;
    EXPECT_THAT(run.notes, Contains(HasSubstr("s3 delivers 1#4294967402"))) << gate;
  }
}

TEST(Broadcast, StartsYoungWithAGateThatCannotSkip) {
  struct Counting : gate::Fifo {
    static void advance(Progress& progress, gate::StationId sender, Dep /*number*/) {
      progress.raise(sender, progress[sender] + 1);
    }
  };
  const Staged run = run_with(through_gate<Counting>({laws::DeliveryOrder::Fifo}), two_events,
                              {{"earlier_events", "1000"}});
  EXPECT_EQ(cause_of(run), "");
  EXPECT_THAT(run.notes, Contains(::testing::EndsWith("s2 delivers 1#2")));
}

TEST(Broadcast, SavesALargeSnapshotInPiecesAndRestartsFromIt) {
  const Staged run =
      run_with(fifo(), {"op/s3/produce#0 = at 0s"},
               {{"history", "8"}, {"largest_save", "2"}, {"script", "at 5ms crash s3 for 5ms"}});
  EXPECT_EQ(cause_of(run), "");
  EXPECT_THAT(run.trace, Contains(HasSubstr("save piece(entries 1 to 2)")));
  EXPECT_THAT(run.notes, Contains(HasSubstr("s3 goes on from 0 delivered and 8 held")));
}

TEST(Broadcast, ShutsOutTheLateSaveOfAnEarlierLife) {
  const Staged run = run_with(fifo(),
                              {"op/s1/produce#0 = at 0s", "op/s1/produce#1 = at 100ms",
                               "store/s1-state/s1/save/fault#0 = lands late by 50ms"},
                              {{"save_tries", "1"}});
  EXPECT_EQ(cause_of(run), "");
  EXPECT_THAT(run.notes, Contains(HasSubstr("s2 delivers 1#1")));
  EXPECT_THAT(run.notes, Not(Contains(HasSubstr("1#2"))));
}

TEST(Broadcast, HoldsWhileOutboxesAreDamaged) {
  EXPECT_EQ(
      first_failure(
          broadcast, fifo(),
          {{"storage", "disk"}, {"faults.damage", "3"}, {"faults.crash", "3"}, {"stations", "3"}},
          20),
      "");
}

TEST(BroadcastLaws, CatchAStationThatWaitsForTheSecondSending) {
  struct Deaf : Station {
    using Station::Station;
    void take(Postings postings) override {
      if (!heard.insert(postings.front()->id).second) Station::take(postings);
    }
    std::set<laws::EventId> heard;
  };
  EXPECT_EQ(cause_with<Deaf>(two_events), "refusal without cause");
}

TEST(BroadcastLaws, CatchAGateThatDropsWhatWasNeverDelivered) {
  struct NewestWins : gate::Fifo {
    static bool deliverable(const Progress& progress, gate::StationId sender, Dep number) {
      return number > progress[sender];
    }
  };
  const Staged run = run_with(
      through_gate<NewestWins>({laws::DeliveryOrder::Any}),
      {"op/s1/produce#0 = at 0s", "op/s1/produce#1 = at 0s", "net/s1>s2/Event/latency#0 = 5ms"});
  EXPECT_EQ(cause_of(run), "stale without cause");
}

TEST(BroadcastLaws, CatchARestartFromLessThanWasSaved) {
  struct Forgetful : Station {
    using Station::Station;
    void restore(const SavedState& saved) override {
      Station::restore(saved);
      intake_ = Intake();
    }
  };
  EXPECT_EQ(cause_with<Forgetful>(two_events, {{"script", "at 50ms crash s2 for 5ms"}}),
            "restart behind the last save");
}

/// Acknowledges the given numbers in turn, and then the last again and again.
template <std::uint64_t First, std::uint64_t Later>
struct Acknowledges : Station {
  using Station::Station;
  void acknowledge(Address peer) override { send(peer, {std::exchange(through, Later)}); }
  std::uint64_t through = First;
};

TEST(BroadcastLaws, CatchAcknowledgementsOfTooMuchOrTooLittle) {
  EXPECT_EQ((cause_with<Acknowledges<1, 2>>(two_events)), "");
  EXPECT_EQ((cause_with<Acknowledges<2, 2>>(two_events)), "unsaved event acknowledged");
  EXPECT_EQ((cause_with<Acknowledges<1, 0>>(two_events)), "acknowledgement went back");
  EXPECT_EQ((cause_with<Acknowledges<1, 1>>(two_events, {{"settle", "1s"}})),
            "event never acknowledged");
}

struct IgnoresAcks : Resender {
  using Resender::Resender;
  void acknowledged(const broadcasting::Ack& /*ack*/, Address /*from*/) override {}
};

TEST(BroadcastLaws, CatchResendingOfWhatWasAcknowledged) {
  EXPECT_EQ(cause_with<IgnoresAcks>(two_events), "acknowledged event sent again");
  BroadcastParts parts = through_gate<gate::EpochGate>({laws::DeliveryOrder::Any, false});
  parts.resend_with<IgnoresAcks>();
  EXPECT_EQ(cause_of(run_with(parts, {})), "acknowledged epoch sent again");
}

TEST(BroadcastLaws, CatchAnEventThatChangedOnTheDisk) {
  struct Garbles : OutboxFile {
    using OutboxFile::OutboxFile;
    bool write(std::size_t place, const Posting& posting) override {
      Posting garbled = posting;
      ++garbled.stamp.logical;
      return OutboxFile::write(place, garbled);
    }
  };
  EXPECT_EQ(cause_with<Garbles>(two_events,
                                {{"storage", "disk"}, {"script", "at 50ms crash s1 for 5ms"}}),
            "event altered");
}

}  // namespace
}  // namespace derail::scenarios
