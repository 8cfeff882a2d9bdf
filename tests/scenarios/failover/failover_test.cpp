#include <derail/scenarios/failover/failover.hpp>
#include <derail/scenarios/failover/feeder.hpp>
#include <derail/scenarios/failover/host.hpp>
#include <derail/scenarios/failover/internal/ledger.hpp>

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

/// The cause that a ledger gives when a node tells it `story`.
std::string cause_of(void (*story)(Ledger&)) {
  const Staged run = stage([=](World& world) {
    const Law law = world.always("law");
    const Interests interests{{router::TypeCode{0}}, {}};
    const auto ledger = world.keep<Ledger>(Ledger::Laws{law, law, law, law, law, law}, interests,
                                           std::size_t{2}, std::size_t{1});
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
