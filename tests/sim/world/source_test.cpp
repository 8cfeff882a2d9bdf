// The sources of decisions, and the table of kinds that they share.

#include <derail/assert.hpp>
#include <derail/sim/world/decisions/internal/draw.hpp>

#include "staging.hpp"

namespace derail::staging {
namespace {

void busy_pair(World& world) {
  const auto store = world.store<int>("db");
  const Address server = world.add_node("server", [](Node& self) {
    self.on<Ping>([&self](Ping ping, Address from) { self.send(from, Pong{ping.id}); });
  });
  world.add_node("client", [=](Node& self) {
    for (const int id : self.operations("put", 30)) {
      self.send(server, Ping{id});
      std::ignore = store.write("add", [](int& sum) { ++sum; });
    }
  });
}

/// Gives each decision of a run as "stream#index = outcome", and its digest last.
Lines recording(const auto&... sources) {
  Lines lines;
  const auto record = [&](const Decision& taken) {
    lines.push_back(fmt::format("{}#{} = {}", taken.stream, taken.index, to_string(taken.outcome)));
  };
  const RunResult run = simulate(busy_pair, {}, sources..., {.on_decision = record});
  EXPECT_TRUE(run.unused.empty());
  lines.push_back(std::to_string(run.digest));
  return lines;
}

TEST(Sources, GiveOneRunWhetherOrNotTheyAreWatched) {
  const auto ignore = [](const Decision&) {};
  for (std::uint64_t seed = 0; seed < 50; ++seed) {
    const Plan plan = find_strategy().plan(seed);
    const std::uint64_t digest = simulate(busy_pair, {}, plan).digest;
    EXPECT_EQ(
        simulate(busy_pair, {}, plan, {.on_decision = ignore, .on_fault_site = ignore}).digest,
        digest);
    EXPECT_EQ(simulate(busy_pair, {}, DecisionList{}, plan).digest, digest);
  }
}

TEST(Sources, AListOverDiceChangesOnlyWhatItLists) {
  const Plan calm{.seed = 3};
  Lines expected = recording(calm);
  const auto rolled = std::ranges::find_if(expected, [](const std::string& line) {
    return line.starts_with("net/server>client/Pong/latency#0 ");
  });
  ASSERT_NE(rolled, expected.end());
  *rolled = "net/server>client/Pong/drop#0 = dropped";
  Lines actual = recording(list_of({*rolled}), calm);
  EXPECT_NE(actual.back(), expected.back());
  actual.back() = expected.back();
  EXPECT_EQ(actual, expected);
}

TEST(Kinds, AreKnownByTheNamesOfTheirStreams) {
  constexpr Label one = "a", other = "b";
  for (const detail::KindInfo& info : detail::all_kinds) {
    const detail::Draw draw{info.kind, site_of(info.kind, one, other)};
    EXPECT_TRUE(detail::kinds_of(draw.stream())[place(info.kind)]) << draw.stream();
    EXPECT_EQ(stream_key(draw.stream()), draw.key()) << draw.stream();
  }
}

TEST(AssertionsDeathTest, EndTheProcessAsDerailsOwnFailure) {
  EXPECT_EXIT(DERAIL_ASSERT(1 + 1 == 3), testing::ExitedWithCode(3),
              "derail has a bug.*1 \\+ 1 == 3");
}

}  // namespace
}  // namespace derail::staging
