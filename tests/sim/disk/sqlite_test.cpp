#include "sim/disk/runs.hpp"
#include "sim/world/staging.hpp"

#include <gmock/gmock.h>
#include <sqlite3.h>
#include <unistd.h>

#include <set>

namespace derail::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Rows = std::vector<std::string>;

// Plain SQLite, as a user would have it: nothing here knows of the simulator.
class Connection {
 public:
  explicit Connection(const std::string& path,
                      int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE)
      : code(sqlite3_open_v2(path.c_str(), &handle, flags, nullptr)) {}
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() { sqlite3_close(handle); }

  bool run(const std::string& sql) {
    rows.clear();
    const auto add = [](void* to, int, char** values, char**) {
      static_cast<Rows*>(to)->emplace_back(values[0] != nullptr ? values[0] : "NULL");
      return 0;
    };
    code = sqlite3_exec(handle, sql.c_str(), add, &rows, nullptr);
    return code == SQLITE_OK;
  }
  Rows query(const std::string& sql) {
    EXPECT_TRUE(run(sql)) << sql << ": " << sqlite3_errmsg(handle);
    return rows;
  }

  sqlite3* handle = nullptr;
  int code;
  Rows rows;
};

struct Outbox {
  std::string journal_mode;
  std::string synchronous;
  int writers = 1;
  bool always_reconnects = false;
};

struct Committed {
  std::set<std::string> ids;
  int done = 0;
};

void write_rows(Node& self, const Outbox& outbox, Kept<Committed> committed, Law law) {
  std::optional<Connection> db;
  const auto connect = [&] {
    const std::set<std::string> owed = committed->ids;
    const bool faultless = self.healed();
    db.emplace("outbox.db");
    sqlite3_busy_timeout(db->handle, 200);
    if (db->code == SQLITE_OK &&
        db->run(fmt::format("PRAGMA synchronous={}; PRAGMA journal_mode={};"
                            "PRAGMA wal_autocheckpoint=8; PRAGMA cache_size=2;"
                            "CREATE TABLE IF NOT EXISTS outbox(id TEXT PRIMARY KEY, body)",
                            outbox.synchronous, outbox.journal_mode)) &&
        db->run("SELECT id FROM outbox UNION ALL SELECT * FROM pragma_integrity_check")) {
      for (const std::string& id : owed) {
        if (std::ranges::count(db->rows, id) == 0) law.fail("row lost", id, "nothing");
      }
      // The check takes a failed read for damage, and says so.
      const std::string& health = db->rows.back();
      if (faultless) law.check_equal("damage", std::string("ok"), health);
      return true;
    }
    if (db->code == SQLITE_CORRUPT || db->code == SQLITE_NOTADB) {
      law.fail("damage", "a database", sqlite3_errmsg(db->handle));
    }
    return false;
  };
  const auto reconnect = [&] {
    while (!connect()) self.sleep(20ms);
  };
  reconnect();
  for (const int number : self.operations("insert", 8)) {
    const std::string id = fmt::format("{} {}", self.name(), number);
    if (db->run(fmt::format("INSERT INTO outbox VALUES ('{}', randomblob(abs(random() % 6000)))",
                            id))) {
      committed->ids.insert(id);
    } else if (outbox.always_reconnects || self.choose("reconnect", 2) == 1) {
      reconnect();
    }
  }
  while (!self.healed()) self.sleep(200ms);
  reconnect();
  ++committed->done;
}

Setup world_of(const Outbox& outbox) {
  return [=](World& world) {
    world.fault_phase(100ms, 600ms);
    const Disk disk = world.disk("data");
    const auto committed = world.keep<Committed>();
    const Law law = world.always("committed rows stay");
    for (int i = 0; i < outbox.writers; ++i) {
      disk.mount(world.add_node(fmt::format("writer{}", i), write_rows, outbox, committed, law));
    }
    world.eventually("all finish", [=] { return committed->done == outbox.writers; });
  };
}

class JournalMode : public ::testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(Sqlite, JournalMode,
                         ::testing::Values("delete", "truncate", "persist", "wal"));

TEST_P(JournalMode, SyncingOffLosesACommittedRow) {
  const auto setup = world_of({GetParam(), "OFF"});
  for (std::uint64_t seed = 0; seed < 500; ++seed) {
    const RunResult result = run_seed(setup, {}, find_strategy(), seed);
    if (result.failure && result.failure->violation.cause == "row lost") return;
  }
  FAIL() << "no row was lost";
}

// SQLite alone is safe only where names are saved in order and a failed sync loses nothing.
const Settings kind_disk{{"disk.failed_sync", "keeps"}, {"disk.names", "ext4"}};

TEST_P(JournalMode, ExtraSyncingNeverDoes) {
  expect_sound(world_of({GetParam(), "EXTRA"}), 150, kind_disk);
}

TEST_P(JournalMode, NodesShareADatabase) {
  expect_sound(world_of({GetParam(), "EXTRA", 3}), 60, kind_disk);
}

TEST_P(JournalMode, RunsReplay) { expect_replays(world_of({GetParam(), "FULL", 2}), 12); }

TEST(Sqlite, AJournalsRemovalIsSyncedOnlyUnderExtra) {
  EXPECT_THAT(first_failure(world_of({"delete", "FULL"}), 500), HasSubstr("row lost"));
  expect_sound(world_of({"delete", "EXTRA", 1, true}), 150, {{"disk.names", "ext4"}});
}

TEST(Sqlite, ALogLosesRowsOnADiskThatDropsWritesWhoseSyncFailed) {
  const auto rows_left = [](bool drops_writes) {
    Rows rows;
    const auto main = [&](Node& self) {
      Connection db("a.db");
      db.query("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE IF NOT EXISTS t(x)");
      if (self.restarts() == 0) db.run("INSERT INTO t VALUES ('in doubt')");
      if (self.restarts() == 1) db.query("INSERT INTO t VALUES ('committed')");
      rows = db.query("SELECT x FROM t");
      self.serve();
    };
    const auto build = [&](World& world) {
      world.disk("app", {.failed_sync_drops_writes = drops_writes});
      world.add_node("app", main);
    };
    staging::stage(build,
                   {"disk/app/app/sync_wal/fault#2 = refused",
                    "disk/app/app/crash#1 = power cut loses unsynced"},
                   {{"script", "at 100ms restart app; at 200ms restart app"}});
    return rows;
  };
  EXPECT_THAT(rows_left(false), Contains("committed"));
  EXPECT_THAT(rows_left(true), ::testing::Not(Contains("committed")));
}

TEST(Sqlite, NormalSyncingLosesRowsOfALog) {
  EXPECT_THAT(first_failure(world_of({"wal", "NORMAL"}), 500), HasSubstr("row lost"));
}

Setup one_node(const std::function<void(Node&)>& main) {
  return [=](World& world) { world.add_node("app", main); };
}

TEST(Sqlite, ALogWorksWithoutExclusiveLockingAndKeepsWritersApart) {
  replay(one_node([](Node& self) {
    Connection first("/var/lib/app/a.db");
    Connection second("/var/lib/app/a.db");
    EXPECT_THAT(first.query("PRAGMA journal_mode=WAL; CREATE TABLE t(x)"), ElementsAre("wal"));
    first.query("BEGIN; INSERT INTO t VALUES (1)");
    EXPECT_THAT(second.query("SELECT count(*) FROM t"), ElementsAre("0"));

    sqlite3_busy_timeout(second.handle, 300);
    const Time before = self.now();
    second.run("INSERT INTO t VALUES (2)");
    EXPECT_EQ(second.code, SQLITE_BUSY);
    EXPECT_GE(self.now() - before, 300ms);

    first.query("COMMIT");
    EXPECT_THAT(second.query("SELECT x FROM t"), ElementsAre("1"));
    EXPECT_TRUE(self.disk().peek().exists("var/lib/app/a.db-wal"));
  }));
}

TEST(Sqlite, AReaderOfAJournalledDatabaseHoldsACommitBack) {
  replay(one_node([](Node&) {
    Connection reader("a.db");
    Connection writer("a.db");
    writer.query("CREATE TABLE t(x)");
    reader.query("BEGIN; SELECT * FROM t");
    writer.run("INSERT INTO t VALUES (1)");
    EXPECT_EQ(writer.code, SQLITE_BUSY);
    reader.query("COMMIT");
    writer.query("INSERT INTO t VALUES (1); CREATE TEMP TABLE u AS SELECT zeroblob(3e6); VACUUM");
  }));
}

TEST(Sqlite, TimeAndRandomnessAreTheRuns) {
  const auto observe = [](const char* seed) {
    Rows seen;
    replay(one_node([&](Node& self) {
             self.sleep(500ms);
             seen = Connection(":memory:")
                        .query("SELECT strftime('%Y %H:%M:%f', 'now'); SELECT random()");
           }),
           {{"sqlite/randomness", seed}});
    return seen;
  };
  EXPECT_EQ(observe("1").at(0), "1970 01:00:00.500");
  EXPECT_EQ(observe("1"), observe("1"));
  EXPECT_NE(observe("1"), observe("2"));
}

TEST(Sqlite, AFullDiskIsReportedAsOne) {
  replay([](World& world) {
    world.disk("app", {.capacity = 40'000});
    world.add_node("app", [](Node&) {
      Connection db("a.db");
      db.run("CREATE TABLE t AS SELECT zeroblob(50000)");
      EXPECT_EQ(db.code, SQLITE_FULL);
    });
  });
}

TEST(Sqlite, AScenarioFillsADatabaseAndALawReadsACopy) {
  replay([](World& world) {
    const Disk disk = world.disk("app");
    Connection(disk.sqlite_path("a.db")).query("CREATE TABLE t(x); INSERT INTO t VALUES (1)");
    EXPECT_TRUE(disk.peek().all_synced());
    EXPECT_EQ(Connection("stray.db").code, SQLITE_CANTOPEN);
    world.add_node("app", [](Node& self) {
      Connection db("a.db");
      db.query("PRAGMA locking_mode=EXCLUSIVE; INSERT INTO t VALUES (2)");
      db.query("BEGIN; INSERT INTO t VALUES (3)");
      self.serve();
    });
    world.eventually("two rows", [=] {
      return Connection(disk.copy().sqlite_path("a.db")).query("SELECT x FROM t") == Rows{"1", "2"};
    });
  });
}

TEST(Sqlite, ACrashInAStatementLeaksNoConnectionAndFreesItsLocks) {
  const auto careless = one_node([](Node& self) {
    sqlite3* db = nullptr;
    sqlite3_stmt* statement = nullptr;
    sqlite3_open("a.db", &db);
    sqlite3_prepare_v2(db, "CREATE TABLE t(x)", -1, &statement, nullptr);
    self.note("gets {}", sqlite3_step(statement));
  });
  replay(careless);
  const sqlite3_int64 before = sqlite3_memory_used();
  const auto trace = replay(careless, {{"disk/app/app/write_db/fault", "crash after for 1ms"}});
  EXPECT_THAT(trace, Contains(HasSubstr("app gets")).Times(1));
  EXPECT_THAT(trace, Contains(fmt::format("app gets {}", SQLITE_DONE)));
  EXPECT_EQ(sqlite3_memory_used(), before);
}

// SQLite undoes the changes in its cache by reading its journal, which is empty by then.
TEST(Sqlite, AConnectionKeepsAFailedWriteIfTheSyncOfItsJournalReverts) {
  const auto insert = [](Node&) {
    Connection db("a.db");
    db.query("CREATE TABLE t(x)");
    EXPECT_FALSE(db.run("INSERT INTO t VALUES (1)"));
    EXPECT_THAT(db.query("SELECT x FROM t"), ElementsAre("1"));
    EXPECT_EQ(Connection("a.db").query("SELECT x FROM t"), Rows{});
  };
  replay(one_node(insert), {{"disk/app/app/sync_journal/fault", "refused", 2},
                            {"disk/app/a.db-journal/failed sync", "reverts its writes"}});
}

TEST(Sqlite, ATornFirstCommitStaysRolledBackOnlyWhereNamesAreOrdered) {
  const auto last_code = [](const char* names) {
    int code = 0;
    const auto create = [&](Node&) {
      Connection db("a.db");
      db.run("CREATE TABLE t(x)");
      code = db.code;
    };
    staging::stage(
        one_node(create),
        {"disk/app/app/write_db/fault#0 = crash after for 1ms",
         "disk/app/app/crash#0 = power cut keeps unsynced", "disk/app/a.db/write#0 = garbage",
         "disk/app/app/truncate_db/fault#0 = crash after for 1ms",
         "disk/app/app/sync_directory/fault#1 = crash after for 1ms",
         "disk/app/app/crash#2 = power cut loses unsynced"},
        {{"disk.names", names}});
    return code;
  };
  EXPECT_EQ(last_code("ext4"), SQLITE_OK);
  EXPECT_EQ(last_code("posix"), SQLITE_NOTADB);
}

/// Gives what `work` sees on the real disk, once that has proved the same as on the simulated one.
/// It is given a database's path, and functions that look for a file and remove one.
template <class Work>
auto as_on_unix(Work work) {
  const std::string path = fmt::format("{}derail-unix-{}.db", ::testing::TempDir(), getpid());
  const auto real = work(
      path, [](const std::string& file) { return access(file.c_str(), F_OK) == 0; },
      [](const std::string& file) { return std::remove(file.c_str()) == 0; });
  for (const char* suffix : {"", "-wal", "-shm", "-journal"}) std::remove((path + suffix).c_str());
  std::remove_const_t<decltype(real)> simulated{};
  replay(one_node([&](Node& self) {
    simulated = work(
        std::string("a.db"),
        [&](const std::string& file) { return self.disk().peek().exists(file); },
        [&](const std::string& file) { return self.disk().remove(file).has_value(); });
  }));
  EXPECT_EQ(simulated, real);
  return real;
}

TEST(SqliteAsOnUnix, AReadOnlyConnectionThatClosesLastLeavesTheLog) {
  EXPECT_TRUE(as_on_unix([](const std::string& path, auto exists, auto /*remove*/) {
    {
      std::optional<Connection> writer(path);
      writer->query("PRAGMA journal_mode=WAL; CREATE TABLE t(x)");
      Connection reader(path, SQLITE_OPEN_READONLY);
      reader.query("SELECT * FROM t");
      writer.reset();
    }
    return exists(path + "-wal");
  }));
}

TEST(SqliteAsOnUnix, AWriteToARemovedDatabaseIsRefused) {
  const auto code = as_on_unix([](const std::string& path, auto /*exists*/, auto remove) {
    Connection db(path);
    db.query("CREATE TABLE t(x)");
    EXPECT_TRUE(remove(path));
    db.run("INSERT INTO t VALUES (1)");
    return sqlite3_extended_errcode(db.handle);
  });
  EXPECT_EQ(code, SQLITE_READONLY_DBMOVED);
}

TEST(SqliteAsOnUnix, ARemovedDatabaseIsNotCheckpointedOnClosing) {
  EXPECT_TRUE(as_on_unix([](const std::string& path, auto exists, auto remove) {
    {
      Connection db(path);
      db.query("PRAGMA journal_mode=WAL; CREATE TABLE t(x)");
      EXPECT_TRUE(remove(path));
    }
    return exists(path + "-wal");
  }));
}

TEST(SqliteAsOnUnix, AFileGrowsByItsChunkSize) {
  const auto size = as_on_unix([](const std::string& path, auto /*exists*/, auto /*remove*/) {
    Connection db(path);
    int chunk = 1 << 16;
    sqlite3_file_control(db.handle, "main", SQLITE_FCNTL_CHUNK_SIZE, &chunk);
    db.query("CREATE TABLE t(x)");
    sqlite3_file* file = nullptr;
    sqlite3_file_control(db.handle, "main", SQLITE_FCNTL_FILE_POINTER, static_cast<void*>(&file));
    sqlite3_int64 bytes = 0;
    file->pMethods->xFileSize(file, &bytes);
    return bytes;
  });
  EXPECT_EQ(size, 1 << 16);
}

TEST(SqliteAsOnUnix, OnlyTheDirectorySyncOfARemovalCanFailAStatement) {
  const auto code_if_refused = [](std::uint32_t index) {
    int code = -1;
    const auto create = [&](Node&) {
      Connection db("a.db");
      db.run("PRAGMA synchronous=EXTRA; CREATE TABLE t(x)");
      code = sqlite3_extended_errcode(db.handle);
    };
    replay(one_node(create), {{"disk/app/app/sync_directory/fault", "refused", index}});
    return code;
  };
  EXPECT_EQ(code_if_refused(0), SQLITE_OK);
  EXPECT_EQ(code_if_refused(1), SQLITE_IOERR_DIR_FSYNC);
}

TEST(SqliteAsOnUnix, AFileThatFailsToOpenIsOpenedForReading) {
  const auto reopen = [](Node&) {
    Connection("a.db").query("CREATE TABLE t(x)");
    Connection db("a.db");
    EXPECT_EQ(sqlite3_db_readonly(db.handle, "main"), 1);
    EXPECT_THAT(db.query("SELECT count(*) FROM t"), ElementsAre("0"));
  };
  replay(one_node(reopen), {{"disk/app/app/open_db/fault", "refused", 1}});
}

TEST(Sqlite, AHandlerCanUseADatabase) {
  struct Handlers {
    Handlers(Node& self, int* rows) {
      self.every("insert", 100ms, [this, rows] {
        *rows += db.run("CREATE TABLE IF NOT EXISTS t(x); INSERT INTO t VALUES (1)") ? 1 : 0;
      });
    }
    Connection db{"a.db"};
  };
  int rows = 0;
  replay([&](World& world) { world.add_node<Handlers>("app", &rows); },
         {{"disk/app/app/sync_db/fault", "crash before for 1ms", 2}});
  EXPECT_GT(rows, 4);
}

TEST(Sqlite, OutsideARunNothingChanges) {
  const std::string path = fmt::format("{}derail-{}.db", ::testing::TempDir(), getpid());
  const sqlite3_vfs* const usual = sqlite3_vfs_find(nullptr);
  Connection outside(path);
  const auto random_after_a_run = [&] {
    replay([&](World& world) {
      world.allow(Escape::file_write);
      one_node([&](Node&) { outside.query("CREATE TABLE IF NOT EXISTS t AS SELECT random()"); })(
          world);
    });
    return outside.query("SELECT random()");
  };
  EXPECT_NE(random_after_a_run(), random_after_a_run());
  EXPECT_EQ(sqlite3_vfs_find(nullptr), usual);
  EXPECT_THAT(Connection(path).query("SELECT count(*) FROM t WHERE date() > '2020'"),
              ElementsAre("1"));
  EXPECT_EQ(std::remove(path.c_str()), 0);
}

}  // namespace
}  // namespace derail::testing
