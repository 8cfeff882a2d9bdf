// Damage to synced data, and the law that a node may stop loudly for it.

#include <derail/sim/engine/input_error.hpp>

#include "sim/disk/runs.hpp"

#include <gmock/gmock.h>

#include <set>
#include <string>
#include <vector>

namespace derail::testing {
namespace {

const Listed app_restarts{"fault/crash", "crash app at 100ms for 1ms"};

// The node `app` appends "head", "body" and "tail" to `log`. Gives what it reads after a restart.
std::string log_after(std::vector<Listed> listed, const DamageOptions& options = {},
                      const Settings& settings = {}) {
  std::string seen;
  listed.push_back(app_restarts);
  replay(
      [&](World& world) {
        world.allow_damage(options);
        world.disk("app", {.sector_size = 4});
        world.add_node("app", [&](Node& self) {
          if (self.restarts() > 0) {
            const auto bytes = self.disk().read("log");
            seen = bytes ? *bytes : bytes.error().message();
            return;
          }
          const File file = self.disk().create("log").value();
          for (const char* record : {"head", "body", "tail"}) EXPECT_TRUE(file.append(record));
          EXPECT_TRUE(file.sync());
        });
      },
      listed, settings);
  return seen;
}

TEST(Damage, EachKindDoesWhatItSays) {
  const std::string stream = "disk/app/log/restart/damage";
  EXPECT_EQ(log_after({}), "headbodytail");
  EXPECT_EQ(log_after({{stream, "flipped bit"}}), "headboeytail");
  EXPECT_EQ(log_after({{stream, "cut file"}}), "headbo");
  EXPECT_EQ(log_after({{stream, "lost file"}}), "No such file or directory");
  EXPECT_EQ(log_after({{stream, "unreadable block"}}), "Input/output error");
  EXPECT_EQ(log_after({{"disk/app/restart/damage", "wiped disk"}}), "No such file or directory");
}

TEST(Damage, StrikesWhileANodeRuns) {
  EXPECT_EQ(log_after({{"disk/app/log/read/damage", "flipped bit"}}), "headboeytail");
  EXPECT_EQ(log_after({{"disk/app/log/sync/damage", "cut file"}}), "headbo");
}

TEST(Damage, IsPlacedFromAPartOfTheFile) {
  const Listed cut{"disk/app/log/restart/damage", "cut file"};
  const std::string part = "disk/app/log/damaged part", byte = "disk/app/log/damaged byte";
  EXPECT_EQ(log_after({cut, {part, "start"}, {byte, "1"}}), "h");
  EXPECT_EQ(log_after({cut, {part, "end"}}), "headbodytai");
  EXPECT_EQ(log_after({cut, {part, "write"}}), "headbody");
  EXPECT_EQ(log_after({cut, {part, "write"}, {"disk/app/log/damaged write", "1"}, {byte, "3"}}),
            "headbod");
  EXPECT_EQ(
      log_after({{cut.stream, "flipped bit"}, {part, "start"}, {"disk/app/log/damaged bit", "5"}}),
      "Headbodytail");
}

TEST(Damage, AnUnreadableBlockOutlastsAWriteButNotATruncation) {
  replay(
      [](World& world) {
        world.allow_damage();
        world.disk("app", {.sector_size = 4}).put("f", "headbodytail");
        world.add_node("app", [](Node& self) {
          const File file = self.disk().open("f").value();
          EXPECT_FALSE(file.read());
          EXPECT_EQ(file.read(0, 4), "head");
          EXPECT_EQ(file.read(8), "tail");
          EXPECT_TRUE(file.write(4, "BODY"));
          EXPECT_FALSE(file.read(7, 1));
          EXPECT_TRUE(file.truncate(4) && file.append("more"));
          EXPECT_EQ(file.read(), "headmore");
        });
      },
      {{"disk/app/f/read/damage", "unreadable block"}});
}

// Three nodes each keep a file, and read it again and again. A node that finds it changed does as
// `on_damage` says, and never gets to be done.
struct Keepers {
  std::function<void(World&)> allow = [](World& world) { world.allow_damage(); };
  std::function<void(Disk)> on_damage = [](Disk disk) { disk.stop_loudly("the file differs"); };
  std::set<std::string>* seen = nullptr;

  void operator()(World& world) const {
    allow(world);
    world.fault_phase(100ms, 200ms);
    const auto done = world.keep<std::set<std::string>>();
    for (const char* name : {"a", "b", "c"}) {
      const Disk disk = world.disk(name);
      disk.put("f", "precious");
      world.add_node(name, [=, *this](Node& self) {
        while (!done->contains(name)) {
          const auto bytes = disk.read("f");
          if (bytes == "precious") {
            if (self.healed()) done->insert(name);
          } else if (!bytes && bytes.error() == std::errc::io_error) {
            disk.report_error(bytes.error().message());
          } else {
            on_damage(disk);
          }
          self.sleep(20ms);
        }
      });
      world.on_heal([=, *this] {
        for (const DamageDone& damage : disk.peek().damage()) {
          if (seen != nullptr) seen->insert(fmt::format("{} {}", name, name_of(damage.kind)));
        }
      });
    }
    world.eventually("all are done", [done] { return done->size() == 3; });
  }
};

std::set<std::string> damage_among(Keepers keepers, Settings settings, std::uint64_t seeds = 150) {
  std::set<std::string> seen;
  keepers.seen = &seen;
  settings.emplace("faults.crash", "4");
  expect_sound(keepers, seeds, settings);
  return seen;
}

RunResult with_a_flipped_bit(const Keepers& keepers) {
  return simulate(keepers, {}, {{{"disk/a/f/read/damage", 0, parse_outcome("flipped bit")}}});
}

TEST(Damage, IsOffUnlessItIsAskedFor) {
  const Keepers unasked{.allow = [](World&) {}};
  EXPECT_THAT(damage_among(unasked, {}, 30), ::testing::IsEmpty());
  EXPECT_THAT(damage_among({}, {{"disk.damage", "off"}}, 30), ::testing::IsEmpty());
  EXPECT_THAT(damage_among(unasked, {{"faults.damage", "2"}}, 10),
              ::testing::Not(::testing::IsEmpty()));
  EXPECT_THAT(damage_among(unasked, {{"disk.damage", "Cut_File"}, {"disk.damage_on", "b"}}, 30),
              ::testing::ElementsAre("b cut file"));
  EXPECT_THROW(damage_among({}, {{"disk.damage", "rust"}}, 1), InputError);
}

TEST(Damage, KeepsToTheKindsAndDisksOfTheScenario) {
  const Keepers choosy{.allow = [](World& world) {
    world.allow_damage({.disks = {"a"}});
    world.allow_damage({.kinds = {Damage::lost_file}, .disks = {"c"}});
  }};
  EXPECT_THAT(damage_among(choosy, {{"faults.damage", "2"}}),
              ::testing::ElementsAre("a cut file", "a flipped bit", "a lost file",
                                     "a unreadable block", "a wiped disk", "c lost file"));
}

TEST(Damage, ALoudStopExcusesGoalsAndEndsTheRunEarly) {
  const RunResult loud = with_a_flipped_bit({});
  EXPECT_EQ(failure_text(loud), "");
  EXPECT_EQ(loud.faults[Fault::damage], 1);
  EXPECT_LT(loud.simulated, 2s);

  EXPECT_EQ(
      failure_text(with_a_flipped_bit({.on_damage = [](Disk disk) { disk.report_damage("no"); }})),
      "");
  EXPECT_THAT(failure_text(with_a_flipped_bit({.on_damage = [](Disk) {}})),
              ::testing::StartsWith("all are done"));
}

TEST(Damage, AStopThatIsNotRepeatedExcusesNothing) {
  bool has_stopped = false;
  const auto only_once = [&](Disk disk) {
    if (!std::exchange(has_stopped, true)) disk.stop_loudly("the file differs");
  };
  EXPECT_THAT(failure_text(with_a_flipped_bit({.on_damage = only_once})),
              ::testing::StartsWith("all are done"));
}

TEST(Damage, ASystemThatSurvivesItHasNoExcuseAndFewDamagedDisks) {
  const Keepers replicated{.allow = [](World& world) {
    world.allow_damage();
    world.survive_damage(1);
  }};
  EXPECT_THAT(failure_text(with_a_flipped_bit(replicated)), ::testing::StartsWith("all are done"));
  const Outcome flip = parse_outcome("flipped bit");
  const RunResult run = simulate(
      replicated, {}, {{{"disk/a/f/read/damage", 0, flip}, {"disk/b/f/read/damage", 1, flip}}});
  EXPECT_EQ(run.faults[Fault::damage], 1);
}

TEST(Damage, ToReportItOnASoundDiskBreaksALaw) {
  const auto hasty = [](World& world) {
    world.add_node("app", [](Node& self) {
      self.disk().report_error("this is never wrong");
      self.disk().stop_loudly("a torn write");
    });
  };
  EXPECT_THAT(failure_text(simulate(hasty, {}, DecisionList{})),
              ::testing::AllOf(::testing::StartsWith(std::string(real_damage_law)),
                               ::testing::HasSubstr("a torn write")));
}

TEST(Damage, IsReplayedByItsDecisions) { expect_replays(Keepers{}, 40); }

TEST(FileSizeLimit, RefusesWholeAndEveryTime) {
  replay([](World& world) {
    world.disk("app", {.file_size_limit = 4});
    world.add_node("app", [](Node& self) {
      const File file = self.disk().create("f").value();
      EXPECT_TRUE(file.append("abc"));
      EXPECT_EQ(file.append("de").error(), std::errc::file_too_large);
      EXPECT_EQ(file.truncate(5).error(), std::errc::file_too_large);
      EXPECT_TRUE(file.append("d"));
      EXPECT_EQ(file.read(), "abcd");
    });
  });
}

}  // namespace
}  // namespace derail::testing
