// The values that a search gives to choices, generators, aged counters and knobs.

#include <derail/sim/engine/input_error.hpp>

#include "staging.hpp"

#include <rapidcheck/gen/Arbitrary.h>
#include <rapidcheck/gen/Container.h>
#include <rapidcheck/gen/Numeric.h>
#include <rapidcheck/gen/Predicate.h>
#include <rapidcheck/gen/Text.h>
#include <rapidcheck/gen/Tuple.h>

#include <algorithm>
#include <bit>
#include <set>

namespace derail::staging {
namespace {

/// Gives what `take(world, node)` comes to in each of 1,000 runs.
template <class T>
std::multiset<T> over_seeds(const std::function<T(World&, Node&)>& take,
                            const Settings& settings = {}) {
  std::multiset<T> values;
  const auto build = [&](World& world) {
    world.without({Fault::crash});
    world.add_node("app", [&](Node& self) { values.insert(take(world, self)); });
  };
  for (std::uint64_t seed = 0; seed < 1000; ++seed) simulate(build, settings, Plan{.seed = seed});
  return values;
}

template <class T>
std::ptrdiff_t count_between(const std::multiset<T>& values, T least, T most) {
  return std::distance(values.lower_bound(least), values.upper_bound(most));
}

TEST(Choose, FavoursEdgesAndPowersOfTwoButIsMostlyEven) {
  constexpr std::size_t bound = 1'000'000'000;
  const auto values =
      over_seeds<std::size_t>([](World&, Node& self) { return self.choose("n", bound); });
  EXPECT_GE(values.count(0), 10U);
  EXPECT_GE(values.count(bound - 1), 10U);
  EXPECT_EQ(*values.rbegin(), bound - 1);
  EXPECT_GE(std::ranges::count_if(values, [](auto n) { return n > 64 && std::has_single_bit(n); }),
            5);
  EXPECT_GE(count_between(values, bound / 10, bound - 3), 600);
}

TEST(Choose, RepeatsAnEarlierValue) {
  const auto repeats = over_seeds<bool>([](World&, Node& self) {
    const std::size_t first = self.choose("put", 1'000'000'000);
    const std::size_t second = self.choose("get", 1'000'000'000);
    return first == second && first > 1000 && first < 999'999'000;
  });
  EXPECT_GE(repeats.count(true), 10U);
}

TEST(Choose, GivesBothEndsOfADuration) {
  const auto values =
      over_seeds<Duration>([](World&, Node& self) { return self.choose("wait", 1s, 1h); });
  EXPECT_EQ(*values.begin(), 1s);
  EXPECT_EQ(*values.rbegin(), 1h);
}

TEST(Aged, StartsSomeRunsJustBelowTheWidthsOfIntegers) {
  constexpr std::uint64_t one = 1;
  const auto ages = over_seeds<std::uint64_t>(
      [](World& world, Node&) { return world.aged("first", 1, one << 63, ""); });
  EXPECT_GE(ages.count(1), 700U);
  EXPECT_EQ(*ages.begin(), 1U);
  for (const int width : {16, 31, 32, 53, 63}) {
    EXPECT_GT(count_between(ages, (one << width) - 20, (one << width) - 1), 0) << width;
  }
  EXPECT_LT(*ages.rbegin(), one << 63);
}

TEST(Aged, SizesAreRareAndReachTheirMost) {
  const auto sizes =
      over_seeds<int>([](World& world, Node&) { return world.aged_size("rows", 4096, ""); });
  EXPECT_GE(sizes.count(0), 940U);
  EXPECT_GT(count_between(sizes, 1000, 4096), 0);
  EXPECT_LE(*sizes.rbegin(), 4096);
}

TEST(Aged, ASettingFixesItWithinItsRange) {
  std::uint64_t first = 0;
  const auto build = [&](World& world) { first = world.aged("first", 1, 1ULL << 40, ""); };
  stage(build, {}, {{"first", "4,294,967,276"}});
  EXPECT_EQ(first, 4'294'967'276U);
  EXPECT_THROW(outline(build).check("first", "0"), InputError);
}

TEST(Knob, IsUsualOrFarLowerAndHoldsForTheWholeRun) {
  const auto limits = over_seeds<int>([](World&, Node& self) {
    const int limit = self.knob("batch", 10'000, 2);
    EXPECT_EQ(self.knob("batch", 10'000, 2), limit);
    return limit;
  });
  EXPECT_GE(limits.count(10'000), 400U);
  EXPECT_GE(count_between(limits, 2, 9), 200);
  EXPECT_EQ(*limits.begin(), 2);

  int simplest = 0;
  stage([&](World& world) { simplest = world.knob("batch", 10'000, 2, ""); });
  EXPECT_EQ(simplest, 10'000);
}

template <class T>
Build drawing(const rc::Gen<T>& generator) {
  return [=](World& world) {
    world.add_node("app", [=](Node& self) { self.draw("items", generator); });
  };
}

/// Runs `build` with that outcome for its first draw. Gives the note, or else the misfit.
std::string drawn_for(const Build& build, const std::string& outcome) {
  std::string note;
  const auto keep = [&](const Step& step) {
    if (step.kind == StepKind::note) note = step.text;
  };
  const DecisionList list{{{"draw/app/items", 0, {.what = outcome}}}};
  const RunResult run = simulate(build, {}, list, {.on_step = keep});
  return run.unused.empty() ? note : run.unused.front().misfit;
}

TEST(Draw, RecordsAValueThatReplays) {
  const Build build = drawing(rc::gen::arbitrary<std::pair<std::string, int>>());
  std::set<std::string> values;
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    std::string outcome;
    const auto record = [&](const Decision& taken) {
      if (taken.stream == "draw/app/items") outcome = taken.outcome.what;
    };
    simulate(build, {}, Plan{.seed = seed}, {.on_decision = record});
    const std::string value = outcome.substr(0, outcome.rfind(" from seed "));
    EXPECT_EQ(drawn_for(build, outcome), "draws items: " + value);
    values.insert(value);
  }
  EXPECT_GT(values.size(), 25U);
}

TEST(Draw, IsSimplestAtAFullyShrunkValueThatMeetsItsFilter) {
  EXPECT_EQ(stage(drawing(rc::gen::arbitrary<std::vector<int>>())).notes,
            Lines{"0s app draws items: []"});
  EXPECT_EQ(stage(drawing(rc::gen::nonEmpty<std::vector<bool>>())).notes,
            Lines{"0s app draws items: [false]"});
}

TEST(Draw, TakesAValueThatAPersonTyped) {
  const Build build = drawing(rc::gen::arbitrary<std::vector<int>>());
  EXPECT_EQ(drawn_for(build, "[3,  -1]"), "draws items: [3, -1]");
  EXPECT_EQ(drawn_for(build, "[3] FROM  Seed 1 size 0"), "draws items: [3]");
  EXPECT_EQ(drawn_for(build, "[3, \"x\"]"),
            "a value of its generator's type, or `from seed N size N`");
  EXPECT_EQ(drawn_for(drawing(rc::gen::string<std::string>()), "\"at 3 from seed 1 size 2\""),
            "draws items: \"at 3 from seed 1 size 2\"");
}

TEST(Draw, SaysWhenARecipeGivesAnotherValue) {
  const Build build = drawing(rc::gen::arbitrary<std::pair<int, int>>());
  EXPECT_EQ(drawn_for(build, "(5, 6) from seed 1 size 0"),
            "what its generator now gives for that seed, which is (0, 0)");
  EXPECT_EQ(drawn_for(build, "from seed 1 size 0 shrunk 0"), "a shrink that its generator has");
}

TEST(Draw, FailsTheRunIfTheGeneratorGivesUp) {
  const Staged run = stage(drawing(rc::gen::suchThat<int>([](int) { return false; })));
  EXPECT_EQ(broken_law(run), no_exception_law);
}

}  // namespace
}  // namespace derail::staging
