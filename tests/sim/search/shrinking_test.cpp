// Shrinking where deleting alone gets nowhere: loops, timers and noise. And its budget.

#include <derail/sim/shrink/internal/reroll.hpp>
#include <derail/sim/world/disk/disk.hpp>

#include "sim/search/worlds.hpp"

#include <gmock/gmock.h>
#include <unistd.h>

#include <algorithm>

namespace derail::test {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::IsSubsetOf;
using ::testing::Not;
using ::testing::SizeIs;
using ::testing::StartsWith;

using CaseLines = std::vector<std::string>;

Case case_with(const CaseLines& lines) {
  std::string text = "case_version = 3\nscenario = 'world'\nlaw = 'it holds'\ndecisions = [";
  for (const std::string& line : lines) text += fmt::format("'{}',", line);
  return parse_case(text + "]");
}

CaseLines text_of(const std::vector<Decision>& decisions) {
  CaseLines lines;
  lines.reserve(decisions.size());
  for (const Decision& decision : decisions) lines.push_back(to_string(decision));
  return lines;
}

Finding finding_in(const Setup& setup, const CaseLines& lines, const ShrinkOptions& options) {
  const Catalog one{{{"world", "", setup}}};
  const Case start = case_with(lines);
  return shrink(target_of(one, start), start, options).value();
}

// The result is checked as a user would: by its file.
CaseLines smallest_in(const Setup& setup, const CaseLines& lines) {
  const Case found = parse_case(to_toml(finding_in(setup, lines, {.budget = 5min}).smallest));
  const RunResult again = simulate(setup, {}, found.list());
  EXPECT_TRUE(again.failure && again.unused.empty()) << to_toml(found);
  return text_of(found.decisions);
}

// The simplest command clears the stack, so no iteration can merely be made simple. Only a push
// draws a value, so the two streams have different indexes.
void stack_machine(World& world) {
  const Law law = world.always("it holds");
  world.add_node("app", [=](Node& self) {
    std::vector<std::size_t> stack;
    for (auto steps = self.choose("steps", 100); steps > 0; --steps) {
      const std::size_t command = self.choose("command", 3);
      if (command == 0) stack.clear();
      if (command == 2) stack.push_back(self.choose("value", 10));
    }
    law.check_equal("7 above 3", false,
                    std::ranges::count(std::ranges::find(stack, 3), stack.end(), 7) > 0);
  });
}

TEST(Loops, LoseIterationsFromAllTheirStreamsAndFromTheirCount) {
  CaseLines lines{"choice/app/steps: 60"};
  for (int step = 0, pushes = 0; step < 60; ++step) {
    const bool is_push = step % 3 == 1;
    lines.push_back(fmt::format("choice/app/command #{}: {}", step, is_push ? 2 : 1));
    const int value = step == 16 ? 3 : step == 43 ? 7 : 5;
    if (is_push) lines.push_back(fmt::format("choice/app/value #{}: {}", pushes++, value));
  }
  EXPECT_THAT(
      smallest_in(stack_machine, lines),
      ElementsAre("choice/app/steps #0: 2", "choice/app/command #0: 2", "choice/app/value #0: 3",
                  "choice/app/command #1: 2", "choice/app/value #1: 7"));
}

// Its second start breaks the law.
Setup forgets_on_restart(const std::function<void(World&, Address)>& adjust) {
  return [=](World& world) {
    const Law law = world.always("it holds");
    adjust(world, world.add_node("app", [=](Node& self) {
      law.check_equal("restarted", 0, self.restarts());
      if (!self.disk().create("log")) self.restart(10ms);
    }));
  };
}

TEST(PlainFaults, ACrashTakesThePlaceOfAnErrorThatOnlyRestartsItsNode) {
  const CaseLines error{"disk/app/app/create/fault #0: refused"};
  EXPECT_THAT(smallest_in(forgets_on_restart([](World&, Address) {}), error),
              ElementsAre("disk/app/app/create/fault #0: crash before"));
  const auto spare = [](World& world, Address node) { world.spare(node); };
  EXPECT_EQ(smallest_in(forgets_on_restart(spare), error), error);
  const auto forbid = [](World& world, Address) { world.without({Fault::crash}); };
  EXPECT_EQ(smallest_in(forgets_on_restart(forbid), error), error);
}

TEST(Names, MeanNothingToTheShrinker) {
  const auto setup = [](World& world) {
    const Law law = world.always("it holds");
    for (const auto& [node, table] : {std::pair{"ada", "north"}, {"grace", "south"}}) {
      world.add_node(node, [law, store = world.store<int>(table)](Node& self) {
        for ([[maybe_unused]] const int id : self.operations("work", 5)) {
          law.check_equal("failed", true, store.write("add", [](int& sum) { ++sum; }).has_value());
        }
      });
    }
  };
  EXPECT_THAT(smallest_in(setup, {"op/grace/work: at 0s", "store/south/grace/add/fault: refused"}),
              ElementsAre("op/ada/work #0: at 0s", "store/north/ada/add/fault #0: refused"));
}

// It breaks the law if at least `needed` of its 30 rolls are odd.
Setup odd_rolls(std::size_t needed) {
  return [=](World& world) {
    const Law law = world.always("it holds");
    world.add_node("app", [=](Node& self) {
      std::size_t odd = 0;
      for (int roll = 0; roll < 30; ++roll) odd += self.choose("die", 6) % 2;
      law.check_equal("odd", false, odd >= needed);
    });
  };
}

TEST(Noise, StandsInOneLineForDrawsOfWhichManyAreNeeded) {
  CaseLines lines;
  for (int roll = 0; roll < 30; ++roll) lines.push_back(fmt::format("choice/app/die #{}: 3", roll));
  EXPECT_THAT(smallest_in(odd_rolls(15), lines), ElementsAre(StartsWith("noise/choice/die: ")));
}

TEST(Noise, IsSpeltOutWhereFewDrawsAreNeeded) {
  EXPECT_THAT(smallest_in(odd_rolls(2), {"noise/choice/die: 17"}),
              ElementsAre("choice/app/die #0: 1", "choice/app/die #1: 1"));
}

TEST(Noise, RollsWhatIsNotListedAndAlwaysTheSame) {
  struct Ping {};
  std::vector<std::string> seen;
  const auto setup = [&](World& world) {
    const Address b = world.add_node("b", [&](Node& self) {
      self.on<Ping>([&](Ping) { seen.push_back(to_string(self.now())); });
    });
    world.add_node("a", [&, b](Node& self) {
      for (int roll = 0; roll < 3; ++roll) seen.push_back(std::to_string(self.choose("die", 100)));
      seen.push_back(std::to_string(self.choose("other", 100)));
      self.send(b, Ping{});
    });
  };
  const CaseLines lines{"noise/choice/die: 17", "choice/a/die #1: 0", "noise/net/latency: 17"};
  std::vector<Decision> recorded;
  const auto record = [&](const Decision& taken) { recorded.push_back(taken); };
  EXPECT_THAT(simulate(setup, {}, case_with(lines).list(), {.on_decision = record}).unused,
              SizeIs(0));
  EXPECT_THAT(seen, ElementsAre("79", "0", "44", "0", "1.098ms")) << "saved cases depend on these";
  EXPECT_EQ(text_of(recorded), lines);
  EXPECT_THAT(simulate(setup, {}, case_with({"noise/choice/dice: 1"}).list()).unused, SizeIs(1));
}

TEST(Noise, NeedsTheThirdVersionAndAKindThatCanBeNoise) {
  EXPECT_THAT(to_toml(case_with({"noise/net/latency: 1"})), StartsWith("case_version = 3"));
  EXPECT_THAT(to_toml(case_with({"choice/a/die: 1"})), StartsWith("case_version = 1"));
  for (const char* line : {"noise/net/drop: 1", "noise/latency: 1", "noise/net/a>b/Put/latency: 1",
                           "noise/nte/latency: 1", "noise/net/latency #1: 1"}) {
    EXPECT_THAT(refusal([&] { case_with({line}); }), HasSubstr("noise/net/latency, ")) << line;
  }
  EXPECT_THAT(refusal([] { case_with({"noise/net/latency: 5ms"}); }), HasSubstr("a number"));
}

/// Elections whose times and winners depend on all the cuts before them.
struct Elections {
  std::uint64_t state = 1;

  /// Gives the wait before the next one, and its winner.
  std::pair<Duration, std::size_t> next(bool was_cut_off) {
    state = scramble(state + (was_cut_off ? 1 : 0));
    return {100ms + 1ms * (state % 100), state / 100 % 3};
  }
};

// The law breaks once four winners in a row are cut off before they can say so.
void elections(World& world) {
  struct Win {};
  const Law law = world.always("it holds");
  const auto heard = world.keep<bool>();
  const Address clerk = world.add_node("clerk", [=](Node& self) {
    self.on<Win>([=](Win) { *heard = true; });
    Elections elections;
    for (int silent = 0, round = 0; round < 70; ++round) {
      const auto [wait, winner] = elections.next(silent > 0);
      self.sleep(wait - 20ms);
      *heard = false;
      self.send(Address(winner + 1), Win{});
      self.sleep(20ms);
      silent = *heard ? 0 : silent + 1;
      law.check_equal("no leader", false, silent == 4);
    }
  });
  for (const char* name : {"n1", "n2", "n3"}) {
    world.add_node(name,
                   [=](Node& self) { self.on<Win>([=, &self](Win) { self.send(clerk, Win{}); }); });
  }
}

CaseLines long_way_to_no_leader() {
  CaseLines lines;
  Elections elections;
  Duration now{};
  for (int round = 0, cuts = 0, was_cut = 0; round < 60; ++round) {
    const auto [wait, winner] = elections.next(was_cut != 0);
    now += wait;
    was_cut = round % 4 != 3 || round == 59 ? 1 : 0;
    if (was_cut == 0) continue;
    lines.push_back(fmt::format("fault/partition #{}: cut n{} from clerk at {} for 5ms", cuts++,
                                winner + 1, to_string(now - 18500us)));
  }
  return lines;
}

TEST(Timers, FaultsFollowTheStepsThatTheyCameAfter) {
  const CaseLines lines = long_way_to_no_leader();
  ASSERT_THAT(lines, SizeIs(46));
  EXPECT_THAT(smallest_in(elections, lines), SizeIs(::testing::Le(4)));
}

// The law breaks once each of so many digits is 1.
Setup lock_of(int digits, const std::function<void(Node&, const Law&)>& otherwise) {
  return [=](World& world) {
    const Law law = world.always("it holds");
    world.add_node("app", [=](Node& self) {
      int right = 0;
      for (int digit = 0; digit < digits; ++digit) right += self.choose("digit", 1000) == 1 ? 1 : 0;
      self.sleep(1ms);
      law.check_equal("opened", false, right == digits);
      otherwise(self, law);
    });
  };
}

CaseLines combination_of(int digits) {
  CaseLines lines;
  for (int digit = 0; digit < digits; ++digit)
    lines.push_back(fmt::format("choice/app/digit #{}: 1", digit));
  return lines;
}

TEST(Restarts, FindAShortWayThatIsNotNearTheCase) {
  const auto setup = lock_of(30, [](Node& self, const Law& law) {
    for ([[maybe_unused]] const int id : self.operations("force", 3))
      law.check_equal("opened", false, true);
  });
  EXPECT_THAT(smallest_in(setup, combination_of(30)), ElementsAre("op/app/force #0: at 0s"));
}

CaseLines rerolled(const detail::Reroll& reroll, const CaseLines& listed = {}) {
  const auto setup = [](World& world) {
    world.add_node("app", [](Node& self) {
      for ([[maybe_unused]] const int id : self.operations("work", 200)) self.choose("die", 1000);
    });
    world.add_node("idle", [](Node& self) { self.sleep(1h); });
  };
  std::vector<Decision> taken;
  detail::run_reroll(setup, {{"crash", "off"}, {"pause", "off"}}, find_strategy("uniform"), reroll,
                     case_with(listed).list(),
                     {.on_decision = [&](const Decision& one) { taken.push_back(one); }});
  return text_of(taken);
}

TEST(Restarts, RollLessOfTheSameRun) {
  const auto only = [](std::string_view family, CaseLines lines) {
    std::erase_if(lines, [&](const std::string& line) { return !line.starts_with(family); });
    return lines;
  };
  detail::Reroll reroll{.plan_seed = 1, .dice_seed = 1};
  const CaseLines whole = rerolled(reroll);
  for (const char* family : {"op/", "fault/", "choice/"})
    ASSERT_THAT(only(family, whole), Not(IsEmpty())) << family;

  reroll.operations = percent(50);
  reroll.timed_faults = {};
  reroll.unrolled.set(detail::place(detail::Kind::chosen_number));
  const CaseLines thinned = rerolled(reroll);
  EXPECT_THAT(only("op/", thinned), AllOf(Not(IsEmpty()), IsSubsetOf(only("op/", whole))));
  EXPECT_LT(only("op/", thinned).size(), only("op/", whole).size());
  EXPECT_THAT(only("fault/", thinned), IsEmpty());
  EXPECT_THAT(only("choice/", thinned), IsEmpty());
  EXPECT_THAT(rerolled(reroll, {"noise/choice/die: 17"}), Contains("noise/choice/die: 17"));
}

TEST(Budget, IsNotSpentOnRunsThatGoOnLongAfterTheFailureWasDue) {
  const auto setup = lock_of(12, [](Node& self, const Law&) {
    for (int tick = 0; tick < 200'000; ++tick) self.sleep(1us);
  });
  EXPECT_GT(finding_in(setup, combination_of(12), {.budget = 25ms, .cpu_time = 1h}).reruns, 20U);
}

TEST(Budget, EndsAtTheSameRerunHoweverLongRunsTake) {
  const auto slow = [](World& world) {
    usleep(2000);
    elections(world);
  };
  const ShrinkOptions options{.budget = 60ms, .cpu_time = 1h};
  const Finding quick = finding_in(elections, long_way_to_no_leader(), options);
  const Finding slowed = finding_in(slow, long_way_to_no_leader(), options);
  EXPECT_TRUE(quick.verified && !quick.minimal && !quick.timed_out);
  EXPECT_GT(quick.reruns, 10U);
  EXPECT_EQ(slowed.reruns, quick.reruns);
  EXPECT_EQ(to_toml(slowed.smallest), to_toml(quick.smallest));
}

TEST(Budget, SaysWhenAClockEndedTheWork) {
  for (const ShrinkOptions& options : {ShrinkOptions{.cpu_time = 1us}, {.real_time = 1us}}) {
    const Finding finding = finding_in(elections, long_way_to_no_leader(), options);
    EXPECT_TRUE(finding.verified && !finding.minimal && finding.timed_out);
  }
}

TEST(Budget, CountsTheSearchAroundACaseButNeverCutsAVerdictShort) {
  const auto setup = [](World& world) {
    const Law law = world.always("it holds");
    world.add_node("app", [=](Node& self) {
      for (int roll = 0; roll < 8; ++roll)
        law.check_equal("late", false, self.choose("die", 2) == 1 && roll == 7);
    });
  };
  const CaseLines moved{"choice/app/die #1: 1"};
  const ShrinkOptions little{.budget = 1ms, .cpu_time = 1h};
  const Finding unfinished = finding_in(setup, moved, little);
  EXPECT_TRUE(unfinished.undecided && !unfinished.moved);
  EXPECT_TRUE(finding_in(setup, moved, {}).moved);
  const Catalog one{{{"world", "", setup}}};
  EXPECT_TRUE(search_around(target_of(one, case_with(moved)), case_with(moved), little));
}

}  // namespace
}  // namespace derail::test
