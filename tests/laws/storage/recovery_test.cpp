// The exact faults through which our journal and our SQLite stores could lose what they had
// acknowledged. Each test also shows the loss in code that lacks the defence.

#include <derail/laws/storage/disk_files.hpp>
#include <derail/model/broker/journal.hpp>
#include <derail/model/sqlite/database.hpp>
#include <derail/sim/engine/text.hpp>

#include "sim/world/staging.hpp"

#include <sqlite3.h>

#include <functional>
#include <memory>

namespace derail::recovery_test {
namespace {

using staging::Lines;

/// Runs `main` as the node `app`, and has the power cut at one second. A decision whose index is
/// `?` is about the first such call after the node's first note, and `?+1` about the next.
void run_until_after_a_power_cut(const std::function<void(Node&)>& main, Lines decisions,
                                 int earlier_crashes = 0) {
  const auto build = [&](World& world) {
    world.fault_phase(2s, 2s);
    world.add_node("app", main);
  };
  const staging::Staged rehearsal = staging::stage(build);
  for (std::string& decision : decisions) {
    const auto mark = decision.find('?');
    if (mark == std::string::npos) continue;
    const std::string call = fmt::format(".{}(", split(decision, "/").at(3));
    const auto earlier = std::count_if(
        rehearsal.trace.begin(), std::ranges::find(rehearsal.trace, rehearsal.notes.at(0)),
        [&](const std::string& line) { return line.find(call) != std::string::npos; });
    const bool is_next = decision[mark + 1] == '+';
    decision.replace(mark, is_next ? 3 : 1, std::to_string(earlier + (is_next ? 1 : 0)));
  }
  decisions.emplace_back("fault/crash#0 = crash app at 1s for 1ms");
  decisions.push_back(
      fmt::format("disk/app/app/crash#{} = power cut loses unsynced", earlier_crashes));
  EXPECT_EQ(staging::broken_law(staging::stage(build, decisions)), "");
}

bool is_after_the_cut(Node& self) { return self.now() >= Time(1s); }

struct NeverRewrites : broker::ForwardingFiles {
  using ForwardingFiles::ForwardingFiles;
  broker::FileResult<void> rewrite(std::string_view, std::uint64_t, std::string_view) override {
    return {};
  }
};

auto open_on(broker::Files& files) {
  return broker::open_journal({}, files, [] { return broker::Instant{}; });
}

broker::Event event_named(std::string_view id) { return broker::Event({.id = id, .type = "t"}); }

TEST(JournalRecovery, SavesARecordWhoseSyncFailedJustBeforeACrash) {
  const auto events_left = [](bool rewrites) {
    std::size_t found = 0;
    const auto main = [&](Node& self) {
      laws::DiskFiles sound(self.disk());
      NeverRewrites faulty(sound);
      const auto journal = open_on(rewrites ? static_cast<broker::Files&>(sound) : faulty);
      if (is_after_the_cut(self)) {
        found = journal.value()->replay((*journal)->oldest(), 9, {}).value().events.size();
      } else {
        std::ignore = journal.value()->append(event_named("a"));
      }
    };
    run_until_after_a_power_cut(
        main,
        {"disk/app/app/sync/fault#0 = refused",
         "disk/app/00000000000000000001.journal/failed sync#0 = drops its writes",
         "disk/app/app/remove/fault#0 = crash before for 1ms"},
        1);
    return found;
  };
  EXPECT_EQ(events_left(true), 2U);
  EXPECT_EQ(events_left(false), 1U);
}

TEST(JournalRecovery, KeepsATornFirstSegmentFromComingBack) {
  const auto build = [](World& world) {
    world.disk("app").put("00000000000000000001.journal", "torn");
    world.add_node("app", [](Node& self) {
      laws::DiskFiles files(self.disk());
      EXPECT_FALSE(open_on(files));
      EXPECT_EQ(open_on(files).value()->last().value, 1U);
      EXPECT_TRUE(self.disk().peek().all_synced());
    });
  };
  EXPECT_TRUE(
      staging::stage(build, {"disk/app/app/sync_directory/fault#1 = refused"}).unused.empty());
}

/// A connection in write-ahead-log mode: one of ours, or SQLite's own with its safest settings.
class Link {
 public:
  explicit Link(bool is_ours) {
    if (is_ours) {
      auto opened = sqlite::Database::open("a.db", {"test", 1, tables});
      if (opened) ours_.emplace(std::move(*opened));
      return;
    }
    sqlite3* handle = nullptr;
    sqlite3_open("a.db", &handle);
    plain_.reset(handle);
    run("PRAGMA synchronous = EXTRA; PRAGMA journal_mode = WAL");
    run(tables);
  }

  /// Gives the first value of the statement's last row, or "failed".
  std::string run(const char* sql) {
    std::string value;
    const auto keep = [](void* to, int, char** row, char**) {
      *static_cast<std::string*>(to) = *row;
      return 0;
    };
    const bool done =
        plain_ ? sqlite3_exec(plain_.get(), sql, keep, &value, nullptr) == SQLITE_OK
               : ours_ && ours_->query(sql, {}, [&](const auto& row) { value = row.bytes(0); });
    return done ? value : "failed";
  }

 private:
  static constexpr const char* tables =
      "CREATE TABLE IF NOT EXISTS first (x); CREATE TABLE IF NOT EXISTS second (x)";

  std::optional<sqlite::Database> ours_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> plain_{nullptr, sqlite3_close};
};

constexpr const char* count_rows = "SELECT (SELECT count(*) FROM first) || count(*) FROM second";

/// What the two tables hold after the power cut, where `work` ran before it.
std::string rows_after(bool is_ours, const std::function<void(Node&, Link&)>& work,
                       const Lines& decisions, int earlier_crashes = 0) {
  std::string rows;
  const auto main = [&](Node& self) {
    Link link(is_ours);
    if (is_after_the_cut(self)) {
      rows = link.run(count_rows);
      return;
    }
    work(self, link);
    self.serve();
  };
  run_until_after_a_power_cut(main, decisions, earlier_crashes);
  return rows;
}

TEST(StoreRecovery, SavesACommitWhoseSyncFailedJustBeforeACrash) {
  const auto work = [](Node& self, Link& link) {
    if (self.restarts() > 0) {
      EXPECT_EQ(link.run(count_rows), "10");
      EXPECT_EQ(link.run("INSERT INTO second VALUES (1)"), "");
      return;
    }
    self.note("writes");
    if (link.run("INSERT INTO first VALUES (1)") == "failed") self.restart(1ms);
  };
  const Lines faults{"disk/app/app/sync_wal/fault#? = refused",
                     "disk/app/a.db-wal/failed sync#0 = drops its writes"};
  EXPECT_EQ(rows_after(true, work, faults), "11");
  EXPECT_EQ(rows_after(false, work, faults), "00");
}

// One task is slow to sync the log that it recovers. Another opens the store meanwhile.
TEST(StoreRecovery, ServesNothingWhileAnotherConnectionIsStillSavingIt) {
  const auto seen_and_kept = [](bool is_ours) {
    std::string rows;
    const auto main = [&](Node& self) {
      if (self.restarts() == 0) {
        Link link(is_ours);
        self.note("writes");
        link.run("INSERT INTO first VALUES (1)");
        return;
      }
      if (!is_after_the_cut(self)) {
        self.spawn("checkpointer", [&] { Link(is_ours).run("PRAGMA wal_checkpoint"); });
        self.sleep(100ms);
      }
      Link link(is_ours);
      link.run("PRAGMA wal_checkpoint");
      rows += link.run(count_rows) + " ";
      self.serve();
    };
    run_until_after_a_power_cut(main,
                                {"disk/app/app/sync_wal/fault#? = crash before for 1ms",
                                 "disk/app/app/sync_wal/latency#?+1 = 2s"},
                                1);
    return rows;
  };
  // Ours is still waiting to open when the power goes.
  EXPECT_EQ(seen_and_kept(true), "failed 00 ");
  EXPECT_EQ(seen_and_kept(false), "10 00 ");
}

TEST(StoreRecovery, SurvivesAFailedSyncAfterACheckpointThatAReaderHeldBack) {
  const auto rows = [](bool is_ours) {
    const auto work = [=](Node& self, Link& writer) {
      Link reader(is_ours);
      writer.run("INSERT INTO first VALUES (1)");
      reader.run("BEGIN");
      reader.run(count_rows);
      writer.run("INSERT INTO second VALUES (1)");
      writer.run("PRAGMA wal_checkpoint");
      reader.run("COMMIT");
      self.note("checkpoints");
      writer.run("PRAGMA wal_checkpoint");
      writer.run("PRAGMA wal_checkpoint");
      writer.run("INSERT INTO second VALUES (2)");
      self.serve();
    };
    return rows_after(is_ours, work,
                      {"disk/app/app/sync_db/fault#? = refused",
                       "disk/app/a.db/failed sync#0 = drops its writes"});
  };
  EXPECT_EQ(rows(true), "12");
  EXPECT_NE(rows(false), "12");
}

TEST(StoreRecovery, KeepsATornFirstPageFromComingBack) {
  const auto rows = [](bool is_ours) {
    std::string found;
    const auto build = [&](World& world) {
      world.add_node("app", [&](Node&) { found = Link(is_ours).run(count_rows); });
    };
    staging::stage(build, {"disk/app/app/write_db/fault#0 = crash after for 1ms",
                           "disk/app/app/crash#0 = power cut keeps unsynced",
                           "disk/app/a.db/write#0 = garbage",
                           "disk/app/app/truncate_db/fault#0 = crash after for 1ms",
                           "disk/app/app/sync_directory/fault#1 = crash after for 1ms",
                           "disk/app/app/crash#2 = power cut loses unsynced"});
    return found;
  };
  EXPECT_EQ(rows(true), "00");
  EXPECT_EQ(rows(false), "failed");
}

TEST(StoreRecovery, IsNotLeftReadOnlyByAPassingError) {
  const auto build = [](World& world) {
    world.add_node("app", [](Node&) {
      const sqlite::Schema schema{"test", 1, "CREATE TABLE t (x)"};
      EXPECT_TRUE(sqlite::Database::open("a.db", schema));
      EXPECT_FALSE(sqlite::Database::open("a.db", schema));
      EXPECT_TRUE(sqlite::Database::open("a.db", schema).value().write("INSERT INTO t VALUES (1)"));
    });
  };
  EXPECT_TRUE(staging::stage(build, {"disk/app/app/open_db/fault#1 = refused"}).unused.empty());
}

}  // namespace
}  // namespace derail::recovery_test
