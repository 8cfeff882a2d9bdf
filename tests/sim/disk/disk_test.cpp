#include <derail/sim/engine/input_error.hpp>

#include "sim/disk/runs.hpp"

#include <gmock/gmock.h>

#include <set>

namespace derail::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using Files = std::map<std::string, std::string>;

template <class T>
T ok(DiskResult<T> result) {
  if (!result) throw std::system_error(result.error());
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

template <class T>
std::errc error_of(const DiskResult<T>& result) {
  return result ? std::errc{} : static_cast<std::errc>(result.error().value());
}

Files files_of(const DiskView& view, const std::string& directory = "") {
  Files files;
  for (const DirectoryEntry& entry : view.list(directory)) {
    const std::string path = directory + entry.name;
    if (entry.is_directory) {
      files.merge(files_of(view, path + '/'));
    } else {
      files[path] = *view.contents(path);
    }
  }
  return files;
}

// Has the node `app` work once on a disk that holds "old" in the file `f`, in sectors of two
// bytes. Gives the files at the end.
Files after(const std::function<void(Node&, Disk)>& work, const std::vector<Listed>& listed = {},
            DiskOptions options = {}, const Settings& settings = {}) {
  Files files;
  options.sector_size = 2;
  replay(
      [&](World& world) {
        const Disk disk = world.disk("app", options);
        disk.put("f", "old");
        world.add_node("app", [&](Node& self) {
          if (self.restarts() == 0) work(self, self.disk());
        });
        world.on_heal([&files, disk] { files = files_of(disk.peek()); });
      },
      listed, settings);
  return files;
}

const Listed crash{"fault/crash", "crash app at 1s for 1ms"};
const Listed loses{"disk/app/app/crash", "power cut loses unsynced"};
const Listed keeps{"disk/app/app/crash", "power cut keeps unsynced"};

void append(Node& /*self*/, Disk disk) { ok(ok(disk.open("f")).append("12345")); }

TEST(Disk, FilesAndDirectoriesWorkAsInPosix) {
  const Files files = after([](Node& self, Disk disk) {
    ok(disk.create_directory("d"));
    const File file = ok(disk.create("/d/./a"));
    ok(file.append("hello"));
    ok(file.write(7, "!"));
    EXPECT_EQ(ok(disk.read("d/a")), std::string("hello\0\0!", 8));
    ok(file.truncate(4));
    ok(disk.rename("d/a", "d/../d/b"));
    ok(file.append("o"));
    EXPECT_EQ(ok(file.read(3, 10)), "lo");
    EXPECT_EQ(ok(file.read(99)), "");
    EXPECT_THAT(ok(disk.list()), ElementsAre(DirectoryEntry{"d", 0, true}, DirectoryEntry{"f", 3}));

    const File removed = ok(disk.open_or_create("f"));
    ok(disk.remove("f"));
    EXPECT_EQ(ok(removed.read()), "old");
    EXPECT_GT(self.now(), Time{});
  });
  EXPECT_EQ(files, (Files{{"d/b", "hello"}}));
}

TEST(Disk, MisuseIsAnError) {
  after([](Node&, Disk disk) {
    using enum std::errc;
    disk.put("d/e/g", "");
    EXPECT_EQ(error_of(disk.create("f")), file_exists);
    EXPECT_EQ(error_of(disk.open("none")), no_such_file_or_directory);
    EXPECT_EQ(error_of(disk.create("none/a")), no_such_file_or_directory);
    EXPECT_EQ(error_of(disk.create("f/a")), not_a_directory);
    EXPECT_EQ(error_of(disk.create("")), invalid_argument);
    EXPECT_EQ(error_of(disk.create(std::string(longest_path + 1, 'a'))), filename_too_long);
    EXPECT_EQ(error_of(disk.open("d")), is_a_directory);
    EXPECT_EQ(error_of(disk.list("f")), not_a_directory);
    EXPECT_EQ(error_of(disk.remove("d")), directory_not_empty);
    EXPECT_EQ(error_of(disk.rename("d", "d/e/h")), invalid_argument);
    EXPECT_EQ(error_of(disk.rename("f", "d")), is_a_directory);
    EXPECT_EQ(error_of(ok(disk.open("f")).write(~0ULL, "ab")), file_too_large);
    EXPECT_THROW(disk.put("f/a", ""), std::invalid_argument);
  });
}

TEST(Disk, AFailedWriteHasNonePartOrAllOfItsEffect) {
  const auto left_by = [](const char* fate) {
    const auto work = [](Node&, Disk disk) {
      EXPECT_EQ(error_of(ok(disk.open("f")).append("1234")), std::errc::io_error);
    };
    return after(work, {{"disk/app/app/append/fault", fate}}).at("f");
  };
  EXPECT_EQ(left_by("refused"), "old");
  EXPECT_EQ(left_by("fails part-way"), "old12");
  EXPECT_EQ(left_by("done but reported failed"), "old1234");
}

TEST(Disk, IsFullForAWhile) {
  const auto work = [](Node& self, Disk disk) {
    const File file = ok(disk.open("f"));
    EXPECT_EQ(error_of(file.append("1")), std::errc::no_space_on_device);
    EXPECT_EQ(error_of(file.append("2")), std::errc::no_space_on_device);
    EXPECT_EQ(error_of(disk.create("g")), std::errc::no_space_on_device);
    ok(file.write(0, "O"));
    self.sleep(100ms);
    ok(file.append("3"));
  };
  EXPECT_EQ(after(work, {{"disk/app/app/append/fault", "disk full for 100ms"}}).at("f"), "Old3");
}

TEST(Disk, HoldsNoMoreThanItsCapacity) {
  const auto work = [](Node&, Disk disk) {
    const File file = ok(disk.create("g"));
    EXPECT_EQ(error_of(file.append("12345")), std::errc::no_space_on_device);
    ok(disk.remove("f"));
    ok(file.append("abc"));
  };
  EXPECT_EQ(after(work, {}, {.capacity = 5}), (Files{{"g", "12abc"}}));
}

TEST(PowerCut, LosesKeepsOrTearsAWrite) {
  using namespace std::string_literals;
  const auto left_by = [](const char* fate) {
    return after(append, {crash, loses, {"disk/app/f/write", fate}}).at("f");
  };
  EXPECT_EQ(after(append, {crash}).at("f"), "old12345");
  EXPECT_EQ(after(append, {crash, keeps}).at("f"), "old12345");
  EXPECT_EQ(after(append, {crash, loses}).at("f"), "old");
  EXPECT_EQ(after(append, {crash}, {.power_cuts = PowerCuts::all}).at("f"), "old");
  EXPECT_EQ(left_by("kept"), "old12345");
  EXPECT_EQ(left_by("cut short"), "old12");
  EXPECT_EQ(left_by("zeros"), "old\0\0\0\0\0"s);
  EXPECT_EQ(left_by("head only"), "old1\0\0\0\0"s);
  EXPECT_EQ(left_by("tail only"), "old\0"s + "2345");
  EXPECT_EQ(left_by("holed"), "old1\0\0"s + "45");
  EXPECT_THAT(left_by("garbage"), ::testing::AllOf(::testing::StartsWith("old"),
                                                   ::testing::SizeIs(8), Not(HasSubstr("1"))));
}

TEST(PowerCut, FollowsTheSettingAndThenTheOption) {
  const Files lost{{"f", "old"}}, kept{{"f", "old12345"}};
  EXPECT_EQ(after(append, {crash}, {.power_cuts = PowerCuts::all}), lost);
  EXPECT_EQ(after(append, {crash}, {.power_cuts = PowerCuts::all}, {{"disk.power_cuts", "never"}}),
            kept);
  EXPECT_EQ(after(append, {crash}, {.power_cuts = PowerCuts::never}, {{"disk.power_cuts", "all"}}),
            lost);
}

TEST(PowerCut, CanKeepARenameAndLoseTheBytes) {
  const auto replace = [](Node&, Disk disk) {
    ok(ok(disk.create("new")).append("new"));
    ok(disk.rename("new", "f"));
    EXPECT_EQ(disk.peek().synced_contents("f"), "old");
  };
  EXPECT_EQ(after(replace, {crash, loses}), (Files{{"f", "old"}}));
  EXPECT_EQ(after(replace, {crash, loses, {"disk/app/f/renaming", "kept"}}), (Files{{"f", ""}}));
  EXPECT_EQ(after(replace, {crash, keeps, {"disk/app/f/renaming", "lost"}}),
            (Files{{"f", "old"}, {"new", "new"}}));
}

TEST(PowerCut, UndoesNamesAndSizesThatAreNotSynced) {
  const auto work = [](Node&, Disk disk) {
    const File file = ok(disk.create("g"));
    ok(file.append("synced, but not its name"));
    ok(file.sync());
    ok(ok(disk.open("f")).truncate(1));
    ok(disk.remove("f"));
  };
  EXPECT_EQ(after(work, {crash, loses}), (Files{{"f", "old"}}));
}

TEST(PowerCut, SparesOldChangesThatTheDiskHasWrittenBack) {
  const auto never_syncs = [](Node&, Disk disk) {
    const File file = ok(disk.open("f"));
    for (char letter = 'a'; letter <= 'z'; ++letter)
      ok(file.write(0, std::string(1 << 20, letter)));
    for (int number = 0; number < 600; ++number) ok(disk.create(std::to_string(number)));
  };
  const Files left = after(never_syncs, {crash, loses});
  EXPECT_GT(left.at("f").back(), 'a');
  EXPECT_LT(left.at("f").back(), 'z');
  EXPECT_TRUE(left.contains("0"));
  EXPECT_FALSE(left.contains("599"));
}

TEST(Disk, HasRoomAgainOnceFilesAreRemoved) {
  const auto refill = [](Node& self, Disk disk) {
    ok(disk.remove("f"));
    ok(ok(disk.create("g")).append("abcd"));
    ok(disk.remove("g"));
    ok(ok(disk.create("h")).append("a"));
    disk.put("i", "abc");
    EXPECT_EQ(error_of(ok(self.disk().open("h")).append("b")), std::errc::no_space_on_device);
  };
  EXPECT_EQ(after(refill, {}, {.capacity = 4}), (Files{{"h", "a"}, {"i", "abc"}}));
}

TEST(PowerCut, LosesWhatAnEarlierCrashLeftInTheCache) {
  const Listed again{"fault/crash", "crash app at 2s for 1ms", 1};
  EXPECT_EQ(after(append, {crash, again, {loses.stream, loses.outcome, 1}}).at("f"), "old");
}

TEST(PowerCut, AKeptWriteKeepsEarlierOnesInItsSector) {
  const auto work = [](Node&, Disk disk) {
    const File file = ok(disk.open("f"));
    ok(file.write(1, "LD"));
    ok(file.write(0, "O"));
  };
  const std::string write = "disk/app/f/write";
  EXPECT_EQ(after(work, {crash, loses, {write, "kept", 1}}).at("f"), "OLd");
  EXPECT_EQ(after(work, {crash, keeps, {write, "lost"}}).at("f"), "OLd");
  EXPECT_EQ(after(work, {crash, keeps, {write, "lost", 1}}).at("f"), "oLD");
}

TEST(PowerCut, AFileThatIsCutShortLosesLaterAppends) {
  const auto twice = [](Node& self, Disk disk) {
    append(self, disk);
    append(self, disk);
  };
  EXPECT_EQ(after(twice, {crash, keeps, {"disk/app/f/write", "cut short"}}).at("f"), "old12");
}

TEST(PowerCut, ATornWriteKeepsEarlierOnesInTheSectorsThatLand) {
  const auto work = [](Node&, Disk disk) {
    const File file = ok(disk.open("f"));
    ok(file.write(0, "O"));
    ok(file.write(1, "LD"));
  };
  EXPECT_EQ(after(work, {crash, loses, {"disk/app/f/write", "head only", 1}}).at("f"), "OLd");
  EXPECT_EQ(after(work, {crash, loses, {"disk/app/f/write", "tail only", 1}}).at("f"), "olD");
}

TEST(PowerCut, NeverLeavesAFlagWithoutTheValueBesideIt) {
  const auto flag_at = [](std::uint64_t place) {
    return [=](World& world) {
      const Law law = world.always("a flag follows its value");
      world.disk("app").put("f", std::string(1024, '-'));
      world.add_node("app", [=](Node& self) {
        const std::string bytes(*self.disk().peek().contents("f"));
        if (bytes[place] == 'F') law.check_equal("no value", 'V', bytes[3]);
        const auto file = self.disk().open("f");
        if (file && file->write(3, "V") && file->write(place, "F")) self.serve();
      });
    };
  };
  expect_sound(flag_at(511), 500);
  EXPECT_THAT(first_failure(flag_at(512), 500), HasSubstr("no value"));
}

const Settings ext4{{"disk.names", "ext4"}};

TEST(Ext4Names, AreSavedByAnyLaterSync) {
  const auto work = [](Node&, Disk disk) {
    ok(disk.create_directory("d"));
    const File file = ok(disk.create("d/g"));
    ok(file.append("new"));
    ok(file.sync());
    ok(disk.remove("f"));
  };
  EXPECT_EQ(after(work, {crash, loses}), (Files{{"f", "old"}}));
  EXPECT_EQ(after(work, {crash, loses}, {}, ext4), (Files{{"d/g", "new"}, {"f", "old"}}));
}

TEST(Ext4Names, SurviveInTheirOrder) {
  const auto work = [](Node&, Disk disk) {
    for (const char* name : {"a", "b", "c"}) ok(disk.create(name));
  };
  const std::vector<Listed> only_b{crash, loses, {"disk/app/b/creation", "kept"}};
  EXPECT_EQ(after(work, only_b), (Files{{"b", ""}, {"f", "old"}}));
  EXPECT_EQ(after(work, only_b, {}, ext4), (Files{{"a", ""}, {"b", ""}, {"f", "old"}}));
}

const Listed sync_fails{"disk/app/app/sync/fault", "refused"};
const Listed drops{"disk/app/f/failed sync", "drops its writes"};
const Listed reverts{"disk/app/f/failed sync", "reverts its writes"};

// Gives what `f` shows after a failed sync of its first byte and a good one of `then`, and what a
// power cut would leave of it.
std::string after_failed_sync(std::vector<Listed> listed, std::uint64_t then_at = 3,
                              DiskOptions options = {}, const Settings& settings = {}) {
  std::string seen;
  const auto work = [&](Node&, Disk disk) {
    const File file = ok(disk.open("f"));
    ok(file.write(0, "O"));
    EXPECT_EQ(error_of(file.sync()), std::errc::io_error);
    ok(file.write(then_at, "!"));
    ok(file.sync());
    seen = ok(file.read()) + " " + disk.peek().synced_contents("f").value();
    EXPECT_EQ(disk.peek().all_synced(),
              disk.peek().contents("f") == disk.peek().synced_contents("f"));
  };
  listed.push_back(sync_fails);
  after(work, listed, options, settings);
  return seen;
}

TEST(FailedSync, KeepsDropsOrRevertsItsWrites) {
  EXPECT_EQ(after_failed_sync({}), "Old! Old!");
  EXPECT_EQ(after_failed_sync({drops}), "Old! old!");
  EXPECT_EQ(after_failed_sync({reverts}), "old! old!");
}

TEST(FailedSync, DroppedBytesAreSavedByANewWriteToTheirSector) {
  EXPECT_EQ(after_failed_sync({drops}, 1), "O!d O!d");
}

TEST(FailedSync, FollowsTheSettingAndThenTheOption) {
  const DiskOptions dropping{.failed_sync_drops_writes = true};
  EXPECT_EQ(after_failed_sync({}, 3, dropping), "Old! old!");
  EXPECT_EQ(after_failed_sync({}, 3, {}, {{"disk.failed_sync", "drops"}}), "Old! old!");
  EXPECT_EQ(after_failed_sync({}, 3, dropping, {{"disk.failed_sync", "keeps"}}), "Old! Old!");
  EXPECT_THROW(after(append, {}, {}, {{"disk.failed_sync", "loses"}}), InputError);
}

TEST(FailedSync, RevertsNoTruncation) {
  const auto work = [](Node&, Disk disk) {
    const File file = ok(disk.open("f"));
    ok(file.truncate(2));
    ok(file.append("123"));
    EXPECT_FALSE(file.sync());
  };
  EXPECT_EQ(after(work, {sync_fails, reverts}).at("f"), "ol");
  EXPECT_EQ(after(work, {sync_fails, reverts, crash, loses}).at("f"), "old");
}

TEST(FailedSync, IsReportedOnceToEachFileThatWasOpen) {
  const auto work = [](Node&, Disk disk) {
    const File writer = ok(disk.open("f"));
    const File other = ok(disk.open("f"));
    ok(writer.write(0, "O"));
    EXPECT_FALSE(other.sync());
    EXPECT_TRUE(ok(disk.open("f")).sync());
    EXPECT_FALSE(writer.sync());
    EXPECT_TRUE(writer.sync() && other.sync());
  };
  EXPECT_EQ(after(work, {sync_fails, drops, crash, loses}).at("f"), "old");
}

TEST(FailedSync, CanBeReportedOneSyncLate) {
  const auto work = [](Node&, Disk disk) {
    const File file = ok(disk.open("f"));
    ok(file.write(0, "O"));
    EXPECT_TRUE(file.sync());
    EXPECT_FALSE(ok(disk.open("f")).sync());
    EXPECT_FALSE(file.sync());
  };
  const std::vector<Listed> late{sync_fails, {drops.stream, "reported late"}, crash, loses};
  EXPECT_EQ(after(work, late, {}, {{"disk.failed_sync", "late"}}).at("f"), "old");
}

// `save` is to make "new" the durable contents of the file, and tells whether it has.
Setup saving_with(const std::function<bool(const File&)>& save) {
  return [=](World& world) {
    const Law law = world.always("what is saved stays");
    const auto saved = world.keep<bool>();
    world.disk("app").put("f", "old");
    world.add_node("app", [=](Node& self) {
      const Disk disk = self.disk();
      if (*saved) return law.check_equal("lost", true, disk.peek().contents("f") == "new");
      const auto file = disk.open("f");
      *saved = file && save(*file);
    });
  };
}

TEST(FailedSync, ASearchTellsARetryFromARewrite) {
  const auto retries = saving_with(
      [](const File& file) { return file.write(0, "new") && (file.sync() || file.sync()); });
  const auto rewrites = saving_with([](const File& file) {
    return file.write(0, "new") && (file.sync() || (file.write(0, "new") && file.sync()));
  });
  const auto syncs_twice = saving_with(
      [](const File& file) { return file.write(0, "new") && file.sync() && file.sync(); });
  EXPECT_THAT(first_failure(retries, 3000), HasSubstr("lost"));
  expect_sound(retries, 500, {{"disk.failed_sync", "keeps"}, {"faults.disk", "30%"}});
  expect_sound(rewrites, 500, {{"faults.disk", "30%"}});
  const Settings late{{"disk.failed_sync", "late"}, {"faults.disk", "30%"}};
  EXPECT_THAT(first_failure(rewrites, 500, "", late), HasSubstr("lost"));
  expect_sound(syncs_twice, 500, late);
}

TEST(PowerCut, CrashesEveryNodeOnTheDiskAndSaysWhatWasLost) {
  const auto sharing = [](PowerCuts power_cuts, bool spare) {
    return [=](World& world) {
      const Disk disk = world.disk("shared", {.power_cuts = power_cuts});
      disk.put("f", "old");
      world.add_node("app", append, disk);
      const Address other = world.add_node("other", [=](Node&) { ok(disk.read("f")); });
      if (spare) world.spare(other);
    };
  };
  const auto trace = replay(sharing(PowerCuts::all, false), {crash});
  EXPECT_THAT(trace, Contains("app calls shared.append(f, 5 bytes at 3)"));
  EXPECT_THAT(trace,
              Contains("app loses power to disk shared: the write of 5 bytes at 3 of f is lost"));
  EXPECT_THAT(trace, Contains("other crashes for 1ms"));
  EXPECT_THAT(replay(sharing(PowerCuts::all, true), {crash}), Not(Contains(HasSubstr("power"))));
  EXPECT_THAT(replay(sharing(PowerCuts::never, false), {crash}), Not(Contains(HasSubstr("power"))));
}

// Does anything at all to a few files, and remembers each one that it knows to be wholly synced.
// It writes a file again before it syncs it, since an earlier sync may have failed.
// A file that only grew since then must still start with those bytes.
void churn(Node& self, Kept<Files> promised, Law law) {
  const Disk disk = self.disk();
  const auto verify = [&] {
    for (const auto& [path, bytes] : *promised) {
      const auto now = disk.peek().contents(path).value_or("(no file)");
      law.check_equal("synced bytes harmed", bytes, std::string(now.substr(0, bytes.size())));
    }
  };
  verify();
  const std::array<std::string, 4> paths{"a", "b", "d/a", "d/b"};
  for (const int id : self.operations("change", 60)) {
    const std::string& path = paths[self.choose("path", paths.size())];
    const std::string bytes(1 + self.choose("size", 30), static_cast<char>('a' + id % 26));
    const auto file = disk.open_or_create(path);
    if (!file) continue;
    const std::size_t action = self.choose("action", 10);
    if (action < 4) promised->erase(path);
    if (action == 0) {
      std::ignore = file->write(self.choose("offset", 40), bytes);
    } else if (action == 1) {
      std::ignore = file->truncate(bytes.size());
    } else if (action == 2) {
      std::ignore = disk.remove(path);
    } else if (action == 3) {
      const std::string& target = paths[self.choose("target", paths.size())];
      promised->erase(target);
      std::ignore = disk.rename(path, target);
    } else if (action < 8) {
      std::ignore = file->append(bytes);
    } else if (file->write(0, std::string(*disk.peek().contents(path))) && file->sync() &&
               disk.sync_directory(path + "/..")) {
      (*promised)[path] = *disk.peek().contents(path);
      law.check_equal("not synced", (*promised)[path], disk.peek().synced_contents(path).value());
    }
    verify();
  }
}

void churning(World& world) {
  world.disk("app", {.sector_size = 4}).put("d/a", "");
  world.add_node("app", churn, world.keep<Files>(), world.always("synced bytes stay"));
}

TEST(PowerCut, NeverHarmsWhatIsSynced) {
  expect_sound(churning, 1000);
  expect_sound(churning, 200, ext4);
}

TEST(Disk, RunsReplay) { expect_replays(churning, 100); }

TEST(Disk, ASearchReachesEveryFault) {
  std::set<std::string> missing{"fault: refused",
                                "fault: done but reported failed",
                                "fault: disk full",
                                "fault: fails part-way",
                                "fault: crash after",
                                "fault: crash before",
                                "fault: pause after",
                                "fault: pause before",
                                "write: lost",
                                "crash: power cut loses unsynced",
                                "write: kept",
                                "crash: power cut keeps unsynced",
                                "write: cut short",
                                "write: zeros",
                                "write: garbage",
                                "write: head only",
                                "write: tail only",
                                "write: holed",
                                "truncation: lost",
                                "creation: lost",
                                "renaming: lost",
                                "removal: lost",
                                "failed sync: drops its writes",
                                "failed sync: reverts its writes"};
  const Observers noting{.on_decision = [&](const Decision& taken) {
    missing.erase(taken.stream.substr(taken.stream.rfind('/') + 1) + ": " + taken.outcome.what);
  }};
  for (std::uint64_t seed = 0; seed < 3000 && !missing.empty(); ++seed) {
    run_seed(churning, {}, find_strategy(), seed, noting);
  }
  EXPECT_THAT(missing, IsEmpty());
}

}  // namespace
}  // namespace derail::testing
