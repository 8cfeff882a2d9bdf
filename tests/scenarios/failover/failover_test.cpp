#include <derail/scenarios/failover/failover.hpp>
#include <derail/scenarios/failover/feeder.hpp>
#include <derail/scenarios/failover/host.hpp>
#include <derail/scenarios/failover/internal/ledger.hpp>
#include <derail/scenarios/failover/operator.hpp>

#include "scenarios/first_failure.hpp"
#include "sim/world/staging.hpp"

#include <gmock/gmock.h>

namespace derail::scenarios::routing {
namespace {

using namespace staging;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

void sound(World& world) { failover(world, {}); }

auto noted(const std::string& text) { return Contains(HasSubstr(text)); }

TEST(Failover, RefusesACollidingComputeAndAppliesItUnderAFreshTick) {
  const Staged run = stage(
      sound, {"op/c1/compute#0 = at 2ms", "op/c2/compute#0 = at 3ms", "choice/c2/event#0 = 1"},
      {{"computes", "2"}});
  EXPECT_EQ(broken_law(run), "");
  EXPECT_THAT(run.notes, noted("r1 refuses c2:0: PositionConflict"));
  EXPECT_THAT(run.trace, noted("store.admit(c2:0 at tick 2"));
}

TEST(Failover, EachPolicyReplacesTheActiveRouterOnEachStorage) {
  for (const char* storage : {"memory", "disk"}) {
    for (const char* policy : {"manual", "after_60min", "threshold_hsm", "unknown"}) {
      const Staged run = stage(sound, {"op/c1/compute#0 = at 200ms"},
                               {{"storage", storage},
                                {"policy", policy},
                                {"script", "at 100ms crash the active router"}});
      EXPECT_EQ(broken_law(run), "") << policy;
      EXPECT_THAT(run.notes, ElementsAre(HasSubstr("r1 takes over in term 1"),
                                         HasSubstr("r2 takes over in term 2")))
          << policy << " on " << storage;
    }
  }
}

TEST(Failover, FencesAPausedOwnerThatWakes) {
  const Staged run = stage(sound, {"op/c1/compute#0 = at 10ms",
                                   "store/store/r1/apply/fault#0 = pause before for 500ms"});
  EXPECT_EQ(broken_law(run), "");
  EXPECT_THAT(run.trace, noted("store.apply(2.0 for p1, by r2 in term 2) = done"));
  EXPECT_THAT(run.trace, noted("store.apply(2.0 for p1, by r1 in term 1) = fenced"));
}

TEST(Failover, HoldsWithHundredsOfNodes) {
  const Settings settings{
      {"routers", "100"}, {"computes", "200"}, {"duration", "300ms"}, {"storage", "memory"}};
  EXPECT_EQ(broken_law(run_seed(sound, settings, find_strategy("uniform"), 1)), "");
}

TEST(Failover, HoldsOnDiskWhileOldWritesAreDeleted) {
  const Settings settings{{"storage", "disk"}, {"duration", "5s"}, {"computes", "4"}};
  EXPECT_EQ(first_failure(failover, {}, settings, 20), "");
}

TEST(Failover, TakesOtherSourcesAndEffects) {
  Lines effects;
  const auto build = [&](World& world) {
    static constexpr router::TypeCode type{7};
    Parts parts;
    parts.effect = [&](Node& self, std::uint32_t observer, const router::Event& event) {
      effects.push_back(fmt::format("{} p{} {}", self.name(), observer, event.payload.bytes()));
      return router::Status();
    };
    const Deployment* const deployment = &deploy(world,
                                                 {.prefix = "east.",
                                                  .sources = {world.address("app")},
                                                  .observers = {{type}},
                                                  .types = {type}},
                                                 parts);
    world.add_node("app", [deployment](Node& self) {
      Feeder(self, *deployment, 0)
          .emit(0, {{type, router::Payload("x")}, {type, router::Payload("y")}});
    });
  };
  EXPECT_EQ(broken_law(stage(build)), "");
  EXPECT_THAT(effects, ElementsAre("east.r1 p1 x", "east.r1 p1 y"));
}

TEST(Failover, CatchesARouterThatPromotesTooSoon) {
  struct Hasty : router::RouterWrapper {
    using RouterWrapper::RouterWrapper;
    [[nodiscard]] std::optional<router::Promotion> evaluate_auto_promote(
        std::string_view /*policy*/, const router::Outage& /*outage*/) const override {
      return router::Promotion::promote;
    }
  };
  const auto build = [](World& world) {
    failover(world, {.make_router = [] { return std::make_shared<Hasty>(shipped_router()); }});
  };
  const Staged run = stage(build, {}, {{"script", "at 100ms crash the active router"}});
  ASSERT_EQ(broken_law(run), "the router does as the reference does");
  EXPECT_EQ(run.failure->violation.cause, "wrong advice");
}

TEST(Failover, CatchesStandbysThatNeverTakeOver) {
  struct ClaimsOnlyTheFirstTerm : Host {
    using Host::Host;
    std::optional<Contents> claim(Lease wanted) override {
      return wanted.term == Term{1} ? Host::claim(wanted) : std::nullopt;
    }
  };
  Parts parts;
  parts.host_with<ClaimsOnlyTheFirstTerm>();
  const Staged run = stage([&](World& world) { failover(world, parts); }, {},
                           {{"script", "at 100ms crash the active router"}});
  EXPECT_EQ(broken_law(run), "a router takes over");
}

TEST(Failover, CatchesAStoreThatIsLostFromItsDisk) {
  const auto loses_its_files = [](World& world) {
    failover(world, {});
    world.add_node("thief", [disk = world.disk("store")](Node& self) {
      self.sleep(100ms);
      for (const char* file : {"fenced.db", "fenced.db-wal"}) EXPECT_TRUE(disk.remove(file));
    });
  };
  const Staged run =
      stage(loses_its_files, {},
            {{"storage", "disk"}, {"script", "at 200ms crash r1; at 200ms crash r2"}});
  EXPECT_EQ(broken_law(run), "the fenced store keeps its writes");
}

TEST(Failover, RejectsABatchThatIsTooLargeAndGoesOn) {
  for (const char* storage : {"memory", "disk"}) {
    const Staged run = stage(
        sound,
        {"op/c1/compute#0 = at 50ms", "choice/c1/more events#0 = 1", "op/c1/compute#1 = at 100ms"},
        {{"storage", storage}, {"largest_batch", "1"}});
    EXPECT_EQ(broken_law(run), "") << storage;
    EXPECT_THAT(run.trace, noted("TooLarge")) << storage;
    EXPECT_THAT(run.trace, noted("Applied")) << storage;
  }
}

TEST(Failover, StartsAgedOnEachStorage) {
  for (const char* storage : {"memory", "disk"}) {
    const Staged run = stage(sound, {"op/c1/compute#0 = at 50ms", "op/c1/compute#1 = at 400ms"},
                             {{"storage", storage},
                              {"damage", "some"},
                              {"first_tick", "4294967280"},
                              {"earlier_terms", "4294967294"},
                              {"old_claims", "300"},
                              {"long_compute", "8"},
                              {"script", "at 200ms crash the active router"}});
    EXPECT_EQ(broken_law(run), "") << storage;
    EXPECT_THAT(run.notes, noted("r2 takes over in term 4294967296")) << storage;
  }
}

TEST(Failover, HoldsWhileItsDiskIsDamaged) {
  const Settings settings{
      {"storage", "disk"}, {"damage", "some"}, {"faults.damage", "2"}, {"duration", "300ms"}};
  EXPECT_EQ(first_failure(failover, {}, settings, 10), "");
}

/// The cause of the failure when c1 runs two computes through these parts.
std::string cause_with(const Parts& parts, const Settings& settings = {}, Lines entries = {}) {
  entries.insert(entries.end(), {"op/c1/compute#0 = at 10ms", "op/c1/compute#1 = at 500ms"});
  const Staged run = stage([&](World& world) { failover(world, parts); }, entries, settings);
  return run.failure ? run.failure->violation.cause : "";
}

/// Gives its first offer an answer that it has no cause for.
template <class Reply>
struct TurnsFirstOfferAway : Host {
  using Host::handle;
  using Host::Host;
  void handle(const Offer& offer) override {
    if (std::exchange(has_answered, true)) return Host::handle(offer);
    Reply answer{offer.batch->id};
    if constexpr (std::same_as<Reply, Refused>) answer.fresh = (answer.tick = offer.tick) + 1;
    reply(answer);
  }
  bool has_answered = false;
};

TEST(FailoverLaws, CatchEachRefusalThatHasNoCause) {
  Parts parts;
  parts.host_with<TurnsFirstOfferAway<Refused>>();
  EXPECT_EQ(cause_with(parts), "refusal without cause");
  parts.host_with<TurnsFirstOfferAway<NotHere>>();
  EXPECT_EQ(cause_with(parts), "redirection without cause");
  parts.host_with<TurnsFirstOfferAway<TooLarge>>();
  EXPECT_EQ(cause_with(parts), "rejection without cause");
}

TEST(FailoverLaws, CatchAFeederThatOffersWhatWasAcknowledged) {
  struct MakesSure : Feeder {
    using Feeder::Feeder;
    bool deliver(const std::shared_ptr<const Batch>& batch) override {
      Feeder::deliver(batch);
      return Feeder::deliver(batch);
    }
  };
  Parts parts;
  parts.feed_with<MakesSure>();
  EXPECT_EQ(cause_with(parts), "acknowledged batch offered again");
}

TEST(FailoverLaws, CatchAnObserverThatRepeatsAConfirmedWrite) {
  struct SavesTwice : Observer {
    using Observer::Observer;
    router::Status save(Write::Kind kind, router::Position at, const Errand& errand) override {
      static_cast<void>(Observer::save(kind, at, errand));
      return Observer::save(kind, at, errand);
    }
  };
  Parts parts;
  parts.observe_with<SavesTwice>();
  EXPECT_EQ(cause_with(parts), laws::cause::needless_redelivery);
}

TEST(FailoverLaws, ExcuseADemotionOnlyOnceTheStoreHasLongBeenOutOfReach) {
  struct Timid : Host {
    using Host::Host;
    void stall(const router::Error& error) override {
      if (open_->failures < deployment_.options.tries) return Host::stall(error);
      step_down();
    }
  };
  Parts parts;
  parts.host_with<Timid>();
  Lines refusals;
  for (int call = 0; call < 7; ++call) {
    refusals.push_back(fmt::format("store/store/r1/admit/fault#{} = refused", call));
  }
  EXPECT_EQ(cause_with(parts, {{"tries", "2"}}, refusals), "demotion without cause");
  EXPECT_EQ(cause_with(parts, {{"tries", "6"}}, refusals), "");
}

TEST(FailoverLaws, CatchAnOperatorThatNeverAnswers) {
  struct Asleep : Operator {
    using Operator::Operator;
    void handle(const Alarm& /*alarm*/, Address /*from*/) override {}
  };
  Parts parts;
  parts.operate_with<Asleep>();
  EXPECT_EQ(cause_with(parts, {{"script", "at 100ms crash r1"}, {"settle", "1s"}}),
            "no active router");
}

/// The cause that a ledger gives when a node tells it `story`.
std::string cause_of(void (*story)(Ledger&)) {
  const Staged run = stage([=](World& world) {
    const Law law = world.always("law");
    const Interests interests{{router::TypeCode{0}}, {}};
    const auto ledger =
        world.keep<Ledger>(Ledger::Laws{law, law, law, law, law, law, {law, law}, {law, law}},
                           Ledger::Shape{interests, 2, Contents(2, 1), 100ms, 10});
    world.add_node("node", [=](Node& /*self*/) { story(*ledger); });
  });
  return run.failure ? run.failure->violation.cause : "";
}

Write claim_by(std::uint32_t owner) { return {.lease = {Term{1}, owner}}; }

TEST(FailoverLedger, CatchesAStoreThatForgets) {
  EXPECT_EQ(cause_of([](Ledger& ledger) {
              ledger.found_stored(0, claim_by(0));
              ledger.found_stored(0, claim_by(0));
              ledger.found_at_least(1, 1);
            }),
            "");
  EXPECT_EQ(cause_of([](Ledger& ledger) {
              ledger.found_stored(0, claim_by(0));
              ledger.found_stored(0, claim_by(1));
            }),
            laws::cause::write_lost);
  EXPECT_EQ(cause_of([](Ledger& ledger) {
              ledger.found_stored(0, claim_by(0));
              ledger.found_at_least(1, 0);
            }),
            laws::cause::write_lost);
}

TEST(FailoverLedger, CatchesAReadThatIsBehindTheStore) {
  EXPECT_EQ(cause_of([](Ledger& ledger) { ledger.lease_read({Term{2}, 0}, {Term{1}, 1}); }),
            laws::cause::write_lost);
  EXPECT_EQ(cause_of([](Ledger& ledger) {
              const auto batch = std::make_shared<const Batch>(Batch{{}, {Item{}}});
              ledger.took_effect({Write::Kind::admit, {Term{}, 0}, journal, {1, 0}, batch});
              ledger.contents_read(ledger.contents(), Contents(2, 1));
            }),
            laws::cause::cursor_back);
}

TEST(FailoverLedger, CatchesAnEventForOneWhoDoesNotObserveIt) {
  EXPECT_EQ(cause_of([](Ledger& ledger) {
              const auto batch = std::make_shared<const Batch>(Batch{{}, {Item{}}});
              ledger.took_effect({Write::Kind::admit, {Term{1}, 0}, journal, {1, 0}, batch});
              ledger.took_effect({Write::Kind::apply, {Term{1}, 0}, 1, {1, 0}, batch});
            }),
            laws::cause::invented);
}

}  // namespace
}  // namespace derail::scenarios::routing
