// What becomes of a program's files in crashes and under faults.

#include <derail/sim/world/disk/internal/drive.hpp>
#include <derail/sim/world/internal/simulation.hpp>

#include "sim/program/guest_runs.hpp"

#include <gmock/gmock.h>

#include <string>
#include <vector>

namespace derail::guests {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using Lines = std::vector<std::string>;

Decision decided(const std::string& stream, const std::string& outcome, std::uint32_t index = 0) {
  return {stream, index, parse_outcome(outcome)};
}

const Decision crash_soon = decided("fault/crash", "crash p at 900ms for 1ms");
const Decision power_cut = decided("disk/p/p/crash", "power cut loses unsynced");

/// Runs `first` in Python, on a disk that has the file `f`, and `later` after each restart.
GuestRun two_lives(const std::string& first, const std::string& later,
                   const std::vector<Decision>& decisions, const Settings& settings = {}) {
  const std::string script =
      "import os, mmap\n"
      "def show(*paths): print(*(open(p).read().strip('\\0') or 'empty' if os.path.exists(p) "
      "else 'absent' for p in paths))\n"
      "def attempt(call, *arguments):\n"
      "  try: call(*arguments)\n"
      "  except OSError as error: print(error.strerror)\n"
      "if os.path.exists('begun'): exec(os.environ['LATER'])\n"
      "else:\n"
      "  os.mkdir('begun'); f = os.open('f', os.O_RDWR | os.O_CREAT); os.sync()\n"
      "  exec(os.environ['FIRST'])\n"
      "os.read(os.pipe()[0], 1)\n";
  const GuestRun run = run_of({.command = {"/usr/bin/python3", "-SIu", "-c", script},
                               .env = {{"FIRST", first}, {"LATER", later}}},
                              settings, {.decisions = decisions});
  EXPECT_EQ(run.outcome(), "held");
  EXPECT_TRUE(run.unused.empty());
  return run;
}

TEST(ProgramDisk, APowerCutLosesWhatAKillDoesNot) {
  const std::string work = R"(
os.write(f, b'synced'); os.fsync(f); os.write(f, b'+more')
os.link('f', 'hard'); os.symlink('f', 'soft'); open('/tmp/t', 'w'); open('/dev/shm/s', 'w'))";
  const std::string look = "show('f', 'hard', 'soft', '/tmp/t', '/dev/shm/s')";
  EXPECT_THAT(two_lives(work, look, {crash_soon}).notes(),
              ElementsAre("synced+more synced+more synced+more absent absent"));
  EXPECT_THAT(two_lives(work, look, {crash_soon, power_cut}).notes(),
              ElementsAre("synced absent absent absent absent"));
  EXPECT_THAT(two_lives(work, look, {crash_soon}, {{"disk.power_cuts", "all"}}).notes(),
              ElementsAre("synced absent absent absent absent"));
}

TEST(ProgramDisk, ASyncSavesEarlierNamesUnlessTheyFollowPosix) {
  const std::string work =
      "g = os.open('g', os.O_WRONLY | os.O_CREAT | os.O_DSYNC); os.write(g, b'x')";
  EXPECT_THAT(two_lives(work, "show('g')", {crash_soon}, {{"disk.power_cuts", "all"}}).notes(),
              ElementsAre("x"));
  EXPECT_THAT(
      two_lives(work, "show('g')", {crash_soon, power_cut}, {{"disk.names", "posix"}}).notes(),
      ElementsAre("absent"));
}

TEST(ProgramDisk, AKillCannotPartAWriteWithDsyncFromItsSync) {
  const std::string work = "os.write(os.open('f', os.O_WRONLY | os.O_DSYNC), b'x')";
  const Decision kill = decided("disk/p/p/write f/fault", "crash after for 1ms");
  EXPECT_THAT(two_lives(work, "show('f')", {kill, power_cut}).notes(), ElementsAre("empty"));

  // The second life leaves a change unsynced, so that the second crash can be a power cut.
  const Decision later_cut = decided("disk/p/p/crash", "power cut loses unsynced", 1);
  EXPECT_THAT(two_lives(work, "show('f'); open('g', 'w')", {kill, crash_soon, later_cut}).notes(),
              ElementsAre("x", "x"));
}

TEST(ProgramDisk, OldWritesAreWrittenBack) {
  const std::string work =
      "import time; os.write(f, b'old'); time.sleep(30); os.write(f, b'+young')";
  const Decision crash_late = decided("fault/crash", "crash p at 40s for 1ms");
  EXPECT_THAT(two_lives(work, "show('f')", {crash_late, power_cut}, {{"duration", "41s"}}).notes(),
              ElementsAre("old"));
}

TEST(ProgramDisk, ACrashIsAddressedByTheSyncThatItFollows) {
  const std::string work = R"(
os.mkdir('logs'); log = os.open('logs/000017.wal', os.O_WRONLY | os.O_CREAT)
for digit in b'123456': os.fsync(f); os.write(log, bytes([digit])); os.fdatasync(log))";
  const GuestRun run =
      two_lives(work, "show('logs/000017.wal')",
                {decided("disk/p/p/sync logs-N.wal/fault", "crash after for 1ms", 2)});
  EXPECT_THAT(run.notes(), ElementsAre("123"));
  EXPECT_THAT(run.texts_of(StepKind::call), Contains("calls p.sync(logs/000017.wal)").Times(3));
}

TEST(ProgramDisk, StoresThroughAMapAreWritesLikeAnyOther) {
  const std::string work = R"(
os.ftruncate(f, 8192); pages = mmap.mmap(f, 8192)
pages[4095:4097] = b'AB'; pages.flush(0, 4096); pages[4097:4098] = b'C')";
  EXPECT_THAT(two_lives(work, "show('f')", {crash_soon}).notes(), ElementsAre("ABC"));
  EXPECT_THAT(two_lives(work, "show('f')", {crash_soon, power_cut}).notes(), ElementsAre("A"));
}

TEST(ProgramDisk, StoresCountEvenIfTheirMapIsWritableOnlyForAMoment) {
  const std::string work = R"(
import ctypes
libc = ctypes.CDLL(None); libc.mmap.restype = ctypes.c_void_p
os.write(f, b'old')
page = ctypes.c_void_p(libc.mmap(None, 3, mmap.PROT_READ, mmap.MAP_SHARED, f, 0)); os.fsync(f)
libc.mprotect(page, 3, mmap.PROT_WRITE); ctypes.memmove(page, b'new', 3)
libc.mprotect(page, 3, mmap.PROT_READ); os.fsync(f))";
  EXPECT_THAT(two_lives(work, "show('f')", {crash_soon}, {{"disk.power_cuts", "all"}}).notes(),
              ElementsAre("new"));
}

TEST(ProgramDisk, ASyncThatRevertsShowsThroughAMap) {
  const std::string work = R"(
os.write(f, b'old'); os.fsync(f); pages = mmap.mmap(f, 3)
pages[:] = b'new'; attempt(os.fsync, f); print(pages[:].decode()))";
  const Lines said = two_lives(work, "",
                               {decided("disk/p/p/sync f/fault", "refused", 1),
                                decided("disk/p/f/failed sync", "reverts its writes")})
                         .notes();
  EXPECT_THAT(said, ElementsAre("Input/output error", "old"));
}

TEST(ProgramDisk, FaultsGiveTheErrorsOfLinux) {
  const std::string work = R"(
attempt(os.write, f, b'1234'); print(os.write(f, b'1234'))
attempt(os.write, f, b'1234'); attempt(os.mkdir, 'd'); show('f'))";
  const std::string writes = "disk/p/p/write f/fault";
  const Lines said = two_lives(work, "",
                               {decided(writes, "refused"), decided(writes, "fails part-way", 1),
                                decided(writes, "disk full for 1s", 2)})
                         .notes();
  EXPECT_THAT(said, ElementsAre("Input/output error", "2", "No space left on device",
                                "No space left on device", "12"));
}

TEST(ProgramDisk, DamageAndTheLimitOfAFileShowAsOnLinux) {
  const std::string work =
      "print(os.write(f, b'x' * 2000)); attempt(os.write, f, b'x'); os.fsync(f)";
  const std::string look =
      "f = os.open('f', os.O_RDONLY); print(len(os.read(f, 2000))); attempt(os.read, f, 1)";
  const Lines said =
      two_lives(work, look, {crash_soon, decided("disk/p/f/restart/damage", "unreadable block")},
                {{"disk.damage", "all"}, {"disk.file_size_limit", "1500"}})
          .notes();
  EXPECT_THAT(said, ElementsAre("1500", "File too large", "512", "Input/output error"));
}

TEST(ProgramDisk, AServerMayStopLoudlyOnlyIfItsDiskIsDamaged) {
  const auto run = [](const std::string& server, const std::string& check, bool is_damaged) {
    DecisionList list;
    if (is_damaged) list.decisions = {decided("disk/p/f/read/damage", "flipped bit")};
    const auto setup = [&](World& world) {
      world.disk("p").put("f", is_damaged ? "good\n" : "other\n");
      world.add_program("p", shell("read word <f; [ $word = good ] || " + server + "; sleep 100"));
      world.add_program("check", as_check(shell(check)));
    };
    return run_of(setup, {{"disk.damage", "all"}, {"settle", "8s"}}, list).outcome();
  };
  EXPECT_EQ(run("exit 1", "exit 1", true), "held");
  EXPECT_EQ(run("exit 1", "true", false), "programs stay up once healed: p exits with status 1");
  EXPECT_EQ(run("true", "exit 74", true), "held");
  EXPECT_THAT(run("true", "exit 74", false), ::testing::EndsWith("check exits with status 74"));
  EXPECT_THAT(run("true", "exit 1", true), ::testing::EndsWith("check exits with status 1"));
}

TEST(ProgramDisk, TakesAnyNameIntoAPowerCut) {
  const std::string work = R"(
for name in b' ', b'a>b#c\n\xff', b'n' * 255:
  os.write(os.open(name, os.O_WRONLY | os.O_CREAT), b'x'))";
  const Decision keeps = decided("disk/p/p/crash", "power cut keeps unsynced");
  EXPECT_THAT(two_lives(work, "print(len(os.listdir()))", {crash_soon, keeps}).notes(),
              ElementsAre("5"));
}

TEST(ProgramDisk, IsStruckLessAtTheFirstStartAndWhereItIsBusy) {
  std::vector<int> thinnings;
  run_of([&](World& world) {
    detail::Drive& drive = detail::Simulation::of(world).disks.named("p");
    const auto sync = [&drive](const char* path) {
      return drive.site_for("sync", path, 1).thinning;
    };
    thinnings.push_back(sync("log.10"));
    world.on_heal([&thinnings, sync] {
      for (int call = 0; call < 640; ++call) sync("log.11");
      thinnings.push_back(sync("log.12"));
      thinnings.push_back(sync("other"));
    });
  });
  EXPECT_THAT(thinnings, ElementsAre(16, 11, 1));
}

TEST(ProgramDisk, AFileGoesByTheNameThatWasUsed) {
  const GuestRun run = run_of(as_check(shell("echo >a; ln a b; rm b; sync a")));
  EXPECT_THAT(run.texts_of(StepKind::call), Contains("calls p.sync(a)"));
}

TEST(ProgramDisk, StoresThroughMapsCannotGoOnFillingIt) {
  const std::string script = R"(
import mmap, os
f = os.open('f', os.O_RDWR | os.O_CREAT); os.ftruncate(f, 1 << 40)
for window in range(10):
  try: mmap.mmap(f, 1 << 20, offset=window << 20).write(b'x' * (1 << 20))
  except OSError as error: print(window, error.strerror); break)";
  const GuestRun run = run_of([&](World& world) {
    world.disk("p", {.capacity = 2'500'000});
    world.add_program("p", as_check({.command = {"/usr/bin/python3", "-SIuc", script}}));
  });
  EXPECT_THAT(run.notes(), ElementsAre("3 Cannot allocate memory"));
}

TEST(ProgramDisk, HolesAreFreeAndBytesAreLimited) {
  const std::string line =
      "truncate -s 1T sparse && echo made; head -c 2000000 /dev/zero >big 2>/dev/null || echo full;"
      "rm big; head -c 500000 /dev/zero >small && echo room;"
      "dd if=/dev/zero of=/tmp/big bs=4M count=65 2>/dev/null; stat -c %s /tmp/big";
  const GuestRun run = run_of([&](World& world) {
    world.disk("p", {.capacity = 1'000'000});
    world.add_program("p", as_check(shell(line)));
  });
  ASSERT_THAT(run.notes(), ElementsAre("made", "full", "room", ::testing::_));
  EXPECT_NEAR(std::stod(run.notes().back()), 256 << 20, 4096);
}

}  // namespace
}  // namespace derail::guests
