// The examples of docs/disk.md and docs/cases.md.

#include <derail/laws/storage/disk_files.hpp>
#include <derail/model/broker/journal.hpp>
#include <derail/model/projector/sqlite.hpp>
#include <derail/sim/testing/gtest.hpp>

#include "pages.hpp"
#include "sim/world/staging.hpp"

#include <set>

namespace derail::manual {
namespace {

void save(Node& self, Kept<int> saved, Law law) {
  const Disk disk = self.disk();
  if (*saved > 0) law.check_equal("lost", false, disk.peek().contents("state")->empty());
  for (int id : self.operations("save", 5)) {
    const auto file = disk.open_or_create("state.new");
    if (file && file->write(0, std::to_string(id)) &&  // The bug: no file->sync().
        disk.rename("state.new", "state") && disk.sync_directory()) {
      ++*saved;
    }
  }
}

TEST(Disk, LosesTheUnsyncedFileAsShown) {
  const auto build = [](World& world) {
    world.add_node("app", save, world.keep<int>(0), world.always("a saved state survives"));
  };
  const DecisionList listed =
      staging::list_of({"op/app/save#0 = at 0s", "fault/crash/app#0 = crash app at 1ms",
                        "disk/app/app/crash#0 = power cut loses unsynced"});
  std::string steps;
  const auto print = [&](const Step& step) {
    if (step.time > Time(1ms)) return;
    steps += fmt::format("{:>7} {} {}\n", to_string(step.time), step.node, step.text);
  };
  const RunResult run = simulate(build, {}, listed, {.on_step = print});
  EXPECT_EQ(staging::broken_law(run), "a saved state survives");
  EXPECT_TRUE(shows("disk.md", steps));
}

void open_components(Node& self) {
  const broker::JournalConfig config;
  const auto clock = [] { return broker::Instant(); };
  laws::DiskFiles files(self.disk(), "journal");  // <derail/laws/storage/disk_files.hpp>
  const auto journal = broker::open_journal(config, files, clock);
  const auto hot_store = projector::SqliteHotStore::open("hot.db");
  if (journal && hot_store && self.disk().peek().exists("hot.db")) self.note("opened both");
}

TEST(Disk, HoldsOurComponents) {
  const auto run = staging::stage([](World& world) { world.add_node("a", open_components); });
  ASSERT_EQ(run.notes.size(), 1);
  EXPECT_TRUE(run.notes[0].ends_with("opened both"));
}

struct Put {
  int id;
};
struct Ack {};

// The counter of docs/writing-scenarios.md, once its server knows a retry from a new put.
DERAIL_SCENARIO(counter, world) {
  using Ledger = std::multiset<int>;
  const auto ledger = world.store<Ledger>("ledger");
  const Address server = world.add_node("server", [=](Node& self) {
    const auto add = [](Ledger& ids, int id) {
      if (!ids.contains(id)) ids.insert(id);
    };
    for (;;) {
      const auto [put, from] = self.receive<Put>();
      if (ledger.write("add", add, put.id)) self.send(from, Ack{});
    }
  });
  world.add_node("client", [=](Node& self) {
    for (const int id : self.operations("put", 20)) {
      do self.send(server, Put{id});
      while (!self.receive<Ack>(50ms));
    }
  });
  world.always("each put counts once",
               [=] { return std::ranges::adjacent_find(ledger.peek()) == ledger.peek().end(); });
}

TEST(Counter, Holds) { EXPECT_TRUE(derail::holds("counter", {.seeds = 5000})); }
TEST(Counter, OldBugsStayFixed) { EXPECT_TRUE(derail::cases_hold(CASES_FOLDER)); }

}  // namespace
}  // namespace derail::manual
